"""Apple's linker may end a name with an empty edge. lld never does, so these tries are patched."""

import re
import zipfile

import pytest

from corpus import wheel
from support import SAMPLES, bytes_of, compiled, output_of, patched, run, saved
from toolchain import dylib

KIT = "int open_disc(void) { return 1; } int open_it(void) { return 2; }"
APP = "int open_(void); int open_it(void); int main(void) { return open_() + open_it(); }"
TERMINAL = b"\x02\x00\x40\x00"


def node(*edges):
    return bytes([0, len(edges)]) + b"".join(label + b"\0" + bytes([at]) for label, at in edges)


def listed_by_llvm(path):
    listing = output_of("llvm-objdump", "--macho", "--exports-trie", path)
    return {name: int(at, 16) for at, name in re.findall(r"^(0x\w+)\s+(\S+)", listing, re.M)}


def app_and_kit_with(trie):
    source = KIT + "int open_(void) { return 3; }"
    kit = compiled("libkit.dylib", source, link=dylib("@executable_path/libkit.dylib"))
    app = compiled("app", APP, link=[kit])
    start, size = bytes_of(kit).macho.tables["export"]
    assert len(trie) <= size
    return app, saved(kit, patched(kit, start, trie.ljust(size, b"\0")))


def test_a_name_that_ends_with_an_empty_edge_is_not_missing():
    trie = node((b"_open_", 10)) + node((b"it", 18), (b"", 22)) + TERMINAL * 2
    app, kit = app_and_kit_with(trie)
    assert set(listed_by_llvm(kit)) == {"_open_", "_open_it"}
    assert run("check", app, kit).code == 0
    assert not bytes_of(kit).symbols.is_exported("_open_disc")


def test_a_name_that_only_starts_others_is_missing():
    app, kit = app_and_kit_with(node((b"_open_", 10)) + node((b"it", 16)) + TERMINAL)
    assert set(listed_by_llvm(kit)) == {"_open_it"}
    ran = run("check", app, kit)
    assert ran.code == 1
    assert "imports _open_, which libkit.dylib does not export" in ran.out


@pytest.mark.parametrize("name", ["releases/v1.dylib", "swift/release/Kit", "app.bin"])
def test_the_exported_addresses_are_those_that_llvm_lists(name):
    expected = set(listed_by_llvm(SAMPLES / name).values())
    assert bytes_of(SAMPLES / name).symbols.exported_addresses == expected


def test_a_loop_among_the_exported_addresses_is_damage():
    space = bytes_of(app_and_kit_with(node((b"_open_", 10)) + node((b"a", 10), (b"b", 10)))[1])
    assert space.symbols.exported_addresses == set()
    assert "its branches loop" in str(*space.log.entries)


def test_an_empty_edge_that_loops_is_damage():
    app, kit = app_and_kit_with(node((b"_open_", 10)) + node((b"", 10)))
    ran = run("check", app, kit)
    assert "its branches loop" in ran.out + ran.err
    assert "does not export" not in ran.out


@pytest.mark.corpus
@pytest.mark.parametrize(
    ("package", "member"),
    [
        ("sdl2", "sdl2dll/dll/SDL2_gfx.framework/Versions/A/SDL2_gfx"),
        ("pyobjc-old", "objc/_objc.so"),
    ],
)
def test_every_export_of_a_real_library_is_found_by_name(package, member):
    with zipfile.ZipFile(wheel(package)) as archive:
        fat = saved("fat", archive.read(member))
    output_of("llvm-lipo", fat, "-thin", "x86_64", "-output", "thin")
    exports, symbols = listed_by_llvm("thin"), bytes_of("thin").symbols
    assert len(exports) > 100
    assert {name: symbols.exported_address(name) for name in exports} == exports
