import json
import shutil
import sys
from pathlib import Path
from types import SimpleNamespace

import pytest

import toolchain
from machoscope.base.errors import InputError, RequestError
from machoscope.formats.dsym import nearby
from machoscope.formats.dsym.finder import DebugFiles
from machoscope.formats.macho.container import parse_container
from machoscope.model.source import Frame, Source
from support import output_of, saved, tool

SOURCE = """volatile int sink;
static inline __attribute__((always_inline)) void inner(int n) {
    sink = n * 3;
}
void outer(int n) {
    inner(n);
    sink += 7;
}
int main(int count, char **words) { outer(count); return sink; }
"""
DWARF = "Contents/Resources/DWARF"


def build(binary, link=("-dylib",), arch="arm64", debug="-g"):
    """The object file has to outlive the link, for dsymutil to read."""
    tool("clang"), tool("lld")
    target = toolchain.Target(arch=arch)
    source = saved(binary.with_suffix(".c"), SOURCE)
    compiled = toolchain.compile_object(source, binary.with_suffix(".o"), target, debug)
    stubs = toolchain.write_stubs(binary.parent, target)
    platform = ["-arch", arch, "-platform_version", "macos", "13.0", "13.0"]
    toolchain.run("lld", *platform, *link, compiled, *stubs, "-o", binary)
    output_of("dsymutil", binary)


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    folder = tmp_path_factory.mktemp("built")
    build(folder / "Kit")
    build(folder / "Tool", link=())
    build(folder / "Intel", arch="x86_64")
    build(folder / "Bare", debug="-g0")
    return folder


def macho_of(binary):
    return parse_container(Path(binary).read_bytes())


def code_addresses(binary):
    (text,) = macho_of(binary).sections_named("__text")
    return range(text.address, text.address + text.size)


def ask(files, binary):
    return files.lines_for(str(binary), macho_of(binary).uuid)


def copied(source, target):
    Path(target).parent.mkdir(parents=True, exist_ok=True)
    (shutil.copytree if source.is_dir() else shutil.copy)(source, target)
    return Path(target)


def symbolized(dwarf, addresses):
    output = output_of(
        "llvm-symbolizer", f"--obj={dwarf}", "--output-style=JSON", *map(hex, addresses)
    )
    for answer in json.loads(output):
        frames = [
            Frame(frame["FunctionName"], frame["FileName"], frame["Line"])
            for frame in answer["Symbol"]
            if frame["Line"]
        ]
        if frames:
            yield Source(frames[0].file, frames[0].line, frames[0].function, tuple(frames[1:]))
        else:
            yield None


@pytest.mark.parametrize("name", ["Kit", "Tool", "Intel"])
def test_lines_are_those_of_llvm_symbolizer(built, name):
    lines, addresses = ask(DebugFiles([]), built / name), code_addresses(built / name)
    ours = [lines.at(address) for address in addresses]
    assert ours == list(symbolized(built / f"{name}.dSYM" / DWARF / name, addresses))
    file = str(built / f"{name}.c")
    assert Source(file, 3, "inner", (Frame("outer", file, 6),)) in ours
    assert not any(map(lines.at, [-1, 0, addresses.stop, addresses.start + (1 << 32), 1 << 70]))


@pytest.mark.parametrize(
    "given", ["A.xcarchive", "A.xcarchive/dSYMs", "A.xcarchive/dSYMs/X.dSYM", "file"]
)
def test_the_ways_to_give_one(built, given):
    bundle = copied(built / "Kit.dSYM", "A.xcarchive/dSYMs/X.dSYM")
    saved(bundle / DWARF / "._Kit", "left by the Finder")
    copied(bundle / DWARF / "Kit", "file")
    files = DebugFiles([given])
    assert files.lines_for("a.ipa/Payload/Kit", macho_of(built / "Kit").uuid)
    files.refuse_unused()
    assert files.notes == []


def test_a_fat_dsym(built):
    names = ["Kit", "Intel"]
    thin = [built / f"{name}.dSYM" / DWARF / name for name in names]
    output_of("llvm-lipo", "-create", *thin, "-output", "fat")
    files = DebugFiles(["fat"])
    for name in names:
        source = ask(files, copied(built / name, name)).at(code_addresses(name).start)
        assert source.file == str(built / f"{name}.c")


@pytest.mark.parametrize(
    ("binary", "bundle"),
    [
        ("Kit", "Renamed.dSYM"),
        ("Kit.framework/Versions/A/Kit", "Kit.framework.dSYM"),
        ("A.app/PlugIns/Kit.appex/Kit", "Kit.appex.dSYM"),
        ("Kit.xctest/Kit", "Kit.xctest.dSYM"),
        ("A.xcarchive/Products/Applications/Kit.app/Kit", "A.xcarchive/dSYMs/Kit.app.dSYM"),
        ("K.xcframework/ios/Kit.framework/Kit", "K.xcframework/ios/dSYMs/Kit.framework.dSYM"),
    ],
)
def test_where_one_is_found(built, binary, bundle):
    copied(built / "Kit.dSYM", bundle)
    files = DebugFiles([])
    assert ask(files, copied(built / "Kit", binary))
    assert files.notes == []


def test_nothing_is_found_for_a_member_of_a_zip_or_without_a_uuid(built):
    files = DebugFiles([])
    assert files.lines_for(str(built / "a.zip!Kit"), macho_of(built / "Kit").uuid) is None
    assert files.lines_for(str(built / "Kit"), None) is None
    assert files.notes == []


def test_the_likely_name_comes_first_and_no_bundle_is_read_twice(built, monkeypatch):
    read, read_bundle = [], nearby.read_bundle
    monkeypatch.setattr(
        nearby, "read_bundle", lambda path, _: read.append(path) or read_bundle(path, _)
    )
    files = DebugFiles([])
    ask(files, built / "Kit")
    assert read == [built / "Kit.dSYM"]
    for uuid in ("A", "B"):
        files.lines_for(str(built / "Tool"), uuid)
    assert sorted(read) == sorted(built.glob("*.dSYM"))


def test_the_dsym_of_another_build(built):
    bundle, binary = copied(built / "Tool.dSYM", "Kit.dSYM"), copied(built / "Kit", "Kit")
    files = DebugFiles([bundle])
    assert ask(files, binary) is None
    with pytest.raises(InputError, match="matches no image") as refused:
        files.refuse_unused()
    for text in (str(refused.value), files.notes[0]):
        assert macho_of(binary).uuid in text
        assert macho_of(built / "Tool").uuid in text


def test_a_dsym_without_lines_still_names_functions(built):
    files = DebugFiles([built / "Bare.dSYM"])
    lines = ask(files, built / "Bare")
    symbols = output_of("llvm-nm", "-U", next(built.glob("Bare.dSYM/**/DWARF/*")))
    address, _, name = next(line for line in symbols.splitlines() if " T " in line).split()
    assert lines.function_at(int(address, 16)) == (int(address, 16), name[1:])
    assert lines.at(int(address, 16)) is None
    files.refuse_unused()
    assert "no line information" in files.notes[0]


def test_what_is_no_dsym(built):
    Path("empty").mkdir(), Path("Empty.dSYM").mkdir()
    for path in ("missing", "empty", "Empty.dSYM", built / "Kit", built / "Kit.c"):
        with pytest.raises(InputError) as refused:
            DebugFiles([path])
        assert refused.value.path == str(path)


def with_bad_dwarf(data):
    (info,) = parse_container(data).sections_named("__debug_info")
    return data[: info.file_offset + 4] + b"\xff" * 40 + data[info.file_offset + 44 :]


@pytest.mark.parametrize(
    "damage",
    [
        lambda data: b"",
        lambda data: data[:100],
        lambda data: data[:-50],
        lambda data: b"\xca\xfe\xba\xbe\0\0\0\2",
        lambda data: b"\xca\xfe\xba\xbe\0\0\0\1" + b"\xff" * 20,
        with_bad_dwarf,
    ],
)
def test_damage_is_an_error_if_given_and_a_note_if_found(built, damage):
    dwarf = copied(built / "Kit.dSYM", "Kit.dSYM") / DWARF / "Kit"
    dwarf.write_bytes(damage(dwarf.read_bytes()))
    binary = copied(built / "Kit", "Kit")
    with pytest.raises(InputError, match="not a readable dSYM"):
        ask(DebugFiles(["Kit.dSYM"]), binary)
    files = DebugFiles([])
    assert ask(files, binary) is None
    (note,) = files.notes
    assert "is not used: not a readable dSYM" in note


def test_without_the_extra(built, monkeypatch):
    for name in ("symbolic", "symbolic.debuginfo"):
        monkeypatch.setitem(sys.modules, name, None)
    given = DebugFiles([built / "Kit.dSYM"])
    with pytest.raises(RequestError, match=r"\[dsym\]"):
        ask(given, built / "Kit")
    files = DebugFiles([])
    assert ask(files, built / "Kit") is None
    (note,) = files.notes
    assert "[dsym]" in note


def test_on_windows_the_message_names_no_extra(built, monkeypatch):
    given, found = DebugFiles([built / "Kit.dSYM"]), DebugFiles([])
    monkeypatch.setattr("machoscope.formats.dsym.lines.sys", SimpleNamespace(platform="win32"))
    with pytest.raises(RequestError, match=r"cannot be read on Windows.*use WSL"):
        ask(given, built / "Kit")
    assert ask(found, built / "Kit") is None
    assert ["cannot be read on Windows" in note for note in found.notes] == [True]
