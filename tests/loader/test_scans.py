"""A scan reads every binary, and tells of each one that it cannot reach."""

import os
import shutil
import struct
import zipfile
from pathlib import Path

import pytest

import machoscope
from machoscope.formats.containers.sources import Source
from machoscope.formats.containers.xcframework import choose_platform
from support import APP, SAMPLES, SUITE, TYPES, form, run, saved

CODE_PLACES = [
    "Frameworks/Kit.framework/Kit",
    "Frameworks/Kit.framework/Versions/Current",
    "Frameworks/Kit.framework/Versions/A/Kit",
    "Frameworks/Kit.framework",
    "Frameworks/libkit.dylib",
    "Frameworks",
    "PlugIns/Share.appex",
    "Watch/B.app",
    "B.app/Contents/MacOS/Other",
    "libkit.a",
]


@pytest.fixture(autouse=True)
def app(away_from_any_config):
    saved("A.app/A", TYPES.read_bytes())


def place(name):
    path = Path("A.app", name)
    path.parent.mkdir(parents=True, exist_ok=True)
    return path


def as_folder():
    return "A.app"


def as_tar():
    return shutil.make_archive("packed", "gztar", ".", "A.app")


def as_zip():
    with zipfile.ZipFile("packed.zip", "w") as archive:
        for path in Path("A.app").rglob("*"):
            if path.is_symlink():
                entry = zipfile.ZipInfo(str(path))
                entry.external_attr = path.lstat().st_mode << 16
                archive.writestr(entry, os.readlink(path))
            else:
                archive.write(path)
    return "packed.zip"


each_wrapping = pytest.mark.parametrize("wrapped", [as_folder, as_tar, as_zip])


def unreadable(path):
    return [entry.image.partition("A.app/")[2] for entry in machoscope.load(path).diagnostics]


@each_wrapping
@pytest.mark.parametrize("name", CODE_PLACES)
@pytest.mark.parametrize("loops", [False, True])
def test_a_broken_link_to_code_is_a_diagnostic(wrapped, name, loops):
    place(name).symlink_to(Path(name).name if loops else "nowhere")
    assert unreadable(wrapped()) == [name]


@each_wrapping
def test_sound_links_and_unrelated_ones_are_not(wrapped):
    saved("A.app/Kit.framework/Versions/A/Kit", form("dylib").read_bytes())
    place("Kit.framework/Versions/Current").symlink_to("A")
    place("Kit.framework/Kit").symlink_to("Versions/Current/Kit")
    place("lib/libkit.dylib").symlink_to("../Kit.framework/Kit")
    place("Kit.framework/Headers").symlink_to("Versions/Current/Headers")
    place("README").symlink_to("README")
    assert unreadable(wrapped()) == []


@each_wrapping
def test_the_executable_that_the_plist_names(wrapped):
    plist = "<plist><dict><key>CFBundleExecutable</key><string>Run</string></dict></plist>"
    saved("A.app/Info.plist", plist)
    place("Run").symlink_to("nowhere")
    assert unreadable(wrapped()) == ["Run"]


@each_wrapping
@pytest.mark.parametrize("name", ["libkit.dylib", "libkit.a", "B.app/Contents/MacOS/B"])
def test_an_empty_binary_does_not_pass(wrapped, name):
    place(name).touch()
    assert unreadable(wrapped()) == [name]
    assert run("check", wrapped()).code != 0


@pytest.mark.parametrize("wrapped", [as_folder, as_tar])
def test_a_pipe_in_the_place_of_a_binary(wrapped):
    os.mkfifo(place("Kit.framework/Kit"))
    os.mkfifo(place("unrelated"))
    assert unreadable(wrapped()) == ["Kit.framework/Kit"]


def test_a_link_from_the_place_of_a_binary_to_something_else():
    place("Kit.framework/Kit").symlink_to(saved("A.app/notes", "text").absolute())
    assert unreadable("A.app") == ["Kit.framework/Kit"]


def test_a_file_system_that_numbers_no_files(monkeypatch):
    real_stat = os.stat

    def unnumbered(*arguments, **options):
        mode, _, *rest = real_stat(*arguments, **options)
        return os.stat_result((mode, 0, *rest))

    expected = run("classes", SUITE)
    monkeypatch.setattr(os, "stat", unnumbered)
    assert run("classes", SUITE) == expected
    assert run("synth", SAMPLES / "person.toml", "-o", saved("old", "")).code == 0


def test_an_xcframework_is_named_as_it_was_given_on_windows():
    folders, notes = ("ios-arm64", "macos-arm64"), []
    sources = [
        Source(rf"v\A.xcframework\{f}\a", f"C:/v/A.xcframework/{f}/a", open) for f in folders
    ]
    assert choose_platform(sources, None, None, notes) == sources[:1]
    assert notes[0].startswith(r"v\A.xcframework has")


@pytest.mark.parametrize(("subtype", "arch"), [(0, "arm64"), (2, "x86_64")])
def test_an_arm64_slice_past_the_count_of_a_fat_header(subtype, arch):
    intel, arm = form("x86_64").read_bytes(), APP.read_bytes()
    header = struct.pack(">2I", 0xCAFEBABE, 1)
    header += struct.pack(">5I", 0x01000007, 3, 1 << 14, len(intel), 14)
    header += struct.pack(">5I", 0x0100000C, subtype, 1 << 18, len(arm), 14)
    fat = (header.ljust(1 << 14, b"\0") + intel).ljust(1 << 18, b"\0") + arm
    assert machoscope.load(fat).images[0].arch == arch
