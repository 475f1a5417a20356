import os
import shutil
import struct
import zipfile
from pathlib import Path

import pytest

import machoscope
import toolchain
from support import (
    APP,
    SAMPLES,
    SUITE,
    TYPES,
    bytes_of,
    form,
    output_of,
    patched,
    refusal,
    run,
    saved,
    tool,
)

ARCHIVE = SAMPLES / "forms/libschool.a"


def listed(*arguments):
    ran = run("classes", *arguments, "--json")
    assert ran.code == 0
    return sorted(Path(image["path"]).name for image in ran.json["images"])


@pytest.mark.parametrize("container", ["Suite.ipa", "a.zip", "a.whl", "a.xcarchive", "folder"])
def test_an_app_reads_the_same_in_any_wrapping(container):
    shutil.copytree(SUITE, "tree/Payload/Suite.app")
    if container.endswith(("ipa", "zip", "whl")):
        os.rename(shutil.make_archive("packed", "zip", "tree"), container)
    else:
        os.rename("tree", container)
    assert listed(container) == ["Base", "Kit", "Share", "Suite"]
    assert "-[Shape(Kit) draw]" in run("resolve", container, "Circle", "draw").out


def test_a_file_counts_once_and_litter_is_passed_over():
    real = saved("A.framework/Versions/A/A", TYPES.read_bytes())
    os.symlink("A", "A.framework/Versions/Current")
    os.symlink("Versions/Current/A", "A.framework/A")
    os.symlink(".", "A.framework/loop")
    os.link(real, "A.framework/Versions/A/hard")
    saved("A.framework/._A", APP.read_bytes())
    saved("A.framework/A.dSYM/Contents/Resources/DWARF/A", APP.read_bytes())
    assert listed("A.framework") == ["A"]


def test_an_xcframework_gives_one_platform_and_names_it():
    saved("A.xcframework/ios-arm64/A.framework/A", TYPES.read_bytes())
    saved("A.xcframework/ios-arm64_x86_64-simulator/A.framework/A", form("dylib").read_bytes())
    ran = run("classes", "A.xcframework")
    assert "Types" in ran.out
    assert "LGPerson" not in ran.out
    assert "read ios (--platform chooses)" in ran.err
    assert "LGPerson" in run("classes", "A.xcframework", "--platform", "ios-simulator").out
    assert "it has ios, ios-simulator" in refusal("classes", "A.xcframework", "--platform", "tvos")


@pytest.mark.parametrize("arch", ["arm64", "arm64e", "x86_64", "armv7", "i386"])
def test_each_class_of_an_archive_names_its_member(arch):
    program = machoscope.load(ARCHIVE, arch=arch)
    members = {cls.name: image.member for image in program.images for cls in image.classes}
    assert (members["LGPerson"], members["LGStudent"]) == ("LGPerson.o", "school.o")
    code = machoscope.Runtime(program).resolve("LGStudent", "nickName").implementation
    assert code.image.endswith("libschool.a(LGPerson.o)")
    assert program.diagnostics == []


def test_a_bitcode_member_is_reported():
    tool("clang")
    source = SAMPLES / "src/app/LGPerson.m"
    plain = toolchain.compile_object(source, Path("plain.o"), toolchain.Target())
    bitcode = toolchain.compile_object(source, Path("lto.o"), toolchain.Target(), "-flto")
    output_of("llvm-ar", "--format=darwin", "rcs", "lib.a", bitcode, plain)
    ran = run("classes", "lib.a")
    assert (ran.code, "LGPerson" in ran.out) == (3, True)
    assert "lib.a(lto.o): only LLVM bitcode" in ran.err


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"", "empty"),
        (b"\x7fELF" + bytes(60), "an ELF file"),
        (b"\xca\xfe\xba\xbe\0\0\0\x3d" + bytes(60), "Java class"),
        (b"dyld_v1  arm64e\0" + bytes(60), "dyld shared cache"),
        (b"version https://git-lfs.github.com/spec/v1\n", "git lfs pull"),
        (b"\xfe\xed\xfa\xce\0\0\0\x12" + bytes(60), "PowerPC"),
        (patched(APP, 12, b"\x0a"), "a dSYM"),
        (patched(TYPES, 27, b"\x80"), "cut from a dyld shared cache"),
        (b"PK\3\4 cut", "damaged or cut zip"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_other_files_are_told_apart(content, cause):
    message = refusal("classes", saved("given.bin", content))
    assert message.startswith("error: given.bin: ")
    assert cause in message


def test_a_missing_file_and_an_empty_folder():
    assert "nothing.bin: No such file" in refusal("classes", "nothing.bin")
    assert "no Mach-O file" in refusal("classes", ".")


def test_an_encrypted_file_shows_what_is_readable():
    macho = bytes_of(SUITE / "Suite").macho
    command = next(command for command in macho.commands if command.code == 0x2C)
    path = saved("enc.bin", patched(SUITE / "Suite", command.file_offset + 16, b"\1"))
    ran = run("classes", path)
    assert (ran.code, "FairPlay" in ran.err, "Circle" in ran.out) == (3, True, True)
    assert run("resolve", path, "Circle", "area", "--json").json["verdict"] == "external"


def test_a_zip_member_never_becomes_a_path():
    with zipfile.ZipFile(saved("in/a.zip", b""), "w") as archive:
        archive.writestr("../escaped", APP.read_bytes())
    assert listed("in/a.zip") == ["escaped"]
    assert not Path("escaped").exists()


def test_a_zip_bomb_is_refused_whatever_size_it_states():
    with zipfile.ZipFile("bomb.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("a", APP.read_bytes() + bytes(96 << 20))
    assert "zip bomb" in refusal("classes", "bomb.zip")
    size_field = Path("bomb.zip").read_bytes().rindex(b"PK\1\2") + 24
    saved("liar.zip", patched("bomb.zip", size_field, struct.pack("<I", 60_000)))
    assert "damaged inside the zip" in refusal("classes", "liar.zip")


def test_a_platform_chooses_among_the_slices_of_an_old_fat_file():
    assert "(i386)" in run("classes", ARCHIVE, "--platform", "ios-simulator").out


def test_a_name_that_is_not_utf8():
    assert listed(saved(os.fsdecode(b"caf\xe9.bin"), APP.read_bytes())) == ["caf\\xe9.bin"]
