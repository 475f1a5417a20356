"""Tars, and archives inside archives."""

import gzip
import io
import os
import random
import shutil
import tarfile
from pathlib import Path

import pytest

import machoscope
from support import APP, SUITE, TYPES, refusal, run, saved

NOISE = random.Random(1).randbytes(300_000)


def tar_of(*members):
    buffer = io.BytesIO()
    with tarfile.open(fileobj=buffer, mode="w", format=tarfile.GNU_FORMAT) as archive:
        for name, content in members:
            entry = tarfile.TarInfo(name)
            entry.size = len(content)
            archive.addfile(entry, io.BytesIO(content))
    return buffer.getvalue()


def header(size, kind=tarfile.REGTYPE):
    entry = tarfile.TarInfo("odd")
    entry.size, entry.type = size, kind
    return entry.tobuf(tarfile.GNU_FORMAT)


FIRST = tar_of(("first", APP.read_bytes()))[: 512 + -(-APP.stat().st_size // 512) * 512]
WHOLE = FIRST + tar_of(("noise", NOISE), ("last", TYPES.read_bytes()))
PACKED = gzip.compress(WHOLE)
DAMAGED = {
    "cut in a member": WHOLE[: len(FIRST) + 2000],
    "cut in a header": WHOLE[: len(FIRST) + 100],
    "cut between members": FIRST,
    "bad header": FIRST + b"x" * 512 + WHOLE,
    "zeroed header": FIRST + bytes(512) + WHOLE,
    "negative size": FIRST + header(-1024) + WHOLE,
    "endless name": FIRST + header(1 << 40, tarfile.GNUTYPE_LONGNAME) + WHOLE,
    "endless headers": FIRST + header(0, tarfile.XHDTYPE) * 2000,
    "cut gzip": PACKED[: len(PACKED) // 2],
    "wrong checksum": PACKED[:-8] + bytes(8),
}


def names_in(path):
    return [image.name for image in machoscope.load(path).images]


@pytest.mark.parametrize("kind", ["tar", "gztar", "bztar", "xztar"])
def test_a_tar_reads_like_its_folder(kind):
    os.rename(shutil.make_archive("packed", kind, SUITE.parent, SUITE.name), "packed")
    from_folder = run("dump", SUITE).out.replace(str(SUITE.parent), "packed")
    assert run("dump", "packed").out == from_folder


@pytest.mark.parametrize("damage", DAMAGED)
def test_a_damaged_tar_is_partial(damage):
    ran = run("classes", saved("a.tar", DAMAGED[damage]))
    assert (ran.code, "LGPerson" in ran.out) == (3, True)
    assert "a.tar: a damaged or cut tar" in ran.err


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (PACKED[:3], "a damaged or cut tar"),
        (WHOLE[:2000], "a damaged or cut tar"),
        (b"\xfd7zXZ\0" + NOISE, "a damaged or cut tar"),
        (gzip.compress(APP.read_bytes()), "it holds no tar"),
        (tar_of(("text", b"words")), "no Mach-O file in it"),
    ],
    ids=range(5),
)
def test_a_tar_with_nothing_to_read_is_refused(content, cause):
    assert f"a.tgz: {cause}" in refusal("classes", saved("a.tgz", content))


def test_seeded_damage_never_passes_for_whole():
    rng = random.Random(2)
    for _ in range(40):
        content = bytearray(PACKED)
        content[rng.randrange(10, len(content))] ^= 0xFF
        assert run("classes", saved("a.tgz", content)).code in (2, 3)


def test_a_member_never_becomes_a_path():
    names = ["../escaped", str(Path("absolute").absolute()), os.fsdecode(b"caf\xe9")]
    path = saved("in/a.tar", tar_of(*((name, APP.read_bytes()) for name in names)))
    found = [Path(image["path"]).name for image in run("classes", path, "--json").json["images"]]
    assert sorted(found) == ["absolute", "caf\\xe9", "escaped"]
    assert (sorted(os.listdir()), os.listdir("in")) == ([".git", "in"], ["a.tar"])


def test_the_last_member_of_a_name_counts():
    path = saved("a.tar", tar_of(("a", APP.read_bytes()), ("./a", TYPES.read_bytes())))
    assert "LGPerson" not in run("classes", path).out
    assert names_in(path) == ["a"]


@pytest.mark.parametrize("start", [APP.read_bytes(), b"text"], ids=["binary", "other"])
def test_a_bomb_is_refused(start, monkeypatch):
    monkeypatch.setattr("machoscope.formats.containers.packed.ZIP_RATIO_ALLOWANCE", 0)
    path = saved("a.tgz", gzip.compress(tar_of(("a", start + bytes(8 << 20)))))
    assert "zip bomb" in refusal("classes", path)


@pytest.mark.parametrize(("limit", "value"), [("MAX_FILES", 2), ("MAX_ZIP_BYTES", 1000)])
def test_the_limits_of_a_zip_hold(limit, value, monkeypatch):
    monkeypatch.setattr(f"machoscope.formats.containers.packed.{limit}", value)
    assert "the limit of" in refusal("classes", saved("a.tgz", PACKED))


@pytest.mark.parametrize("kind", ["zip", "gztar"])
def test_inner_archives_are_named(kind):
    saved("tree/inner.tar.gz", PACKED)
    saved("tree/library.jar", b"PK\3\4")
    for path in ("tree", shutil.make_archive("packed", kind, "tree")):
        message = refusal("classes", path)
        assert "no Mach-O file in it; did not open 1 inner archive" in message
        assert message.endswith("/inner.tar.gz\n")
    saved("tree/app", APP.read_bytes())
    ran = run("classes", shutil.make_archive("packed", kind, "tree"))
    assert (ran.code, "note: did not open 1 inner archive" in ran.err) == (0, True)
    assert run("classes", "tree").err == ""
