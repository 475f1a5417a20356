"""Odd files that dyld-1378 or the runtime takes, beside their damaged twins."""

import struct

import pytest

import machoscope
import toolchain
from support import bytes_of, compiled, implemented, patched, run, saved, tool, with_commands

LAMP = implemented("Lamp", "- (void)glow {}")
ROOMY = ("-dylib", "-headerpad", "0x4000")


def methods_of_lamp(path):
    ran = run("dump", path)
    assert (ran.code, ran.err) == (0, "")
    return [m["selector"] for m in ran.json["images"][0]["classes"][0]["instance_methods"]]


def test_a_fixup_table_may_list_a_dropped_segment_that_has_no_chains():
    extra = '__attribute__((used, section("__SPARE,__bytes"))) static const char spare[] = "x";'
    path = compiled("a.dylib", LAMP + extra)
    whole = path.read_bytes()
    assert methods_of_lamp(
        with_commands(path, lambda cs: [c for c in cs if b"__SPARE" not in c])
    ) == ["glow"]
    with_commands(
        saved(path, whole), lambda cs: [c for c in cs if c[:1] != b"\x19" or b"__TEXT" in c]
    )
    assert "chains in" in run("dump", path).err


@pytest.mark.parametrize(
    "command",
    [
        struct.pack("<4I", 0x37, 16, 1 << 30, 64),
        struct.pack("<4I", 0x26, 16, 1 << 30, 64),
        struct.pack("<4I", 0x5, 16, 99, 1 << 20),
        struct.pack("<2I", 0x7F, 8),
        struct.pack("<2I16s2Q", 0x31, 40, b"note", 1 << 40, 1 << 40),
    ],
    ids=["variants", "function starts", "thread", "unknown", "note"],
)
def test_commands_that_dyld_passes_over_may_repeat_and_be_wrong(command):
    path = with_commands(compiled("a.dylib", LAMP, link=ROOMY), lambda cs: cs + [command] * 40)
    assert methods_of_lamp(path) == ["glow"]
    listed = run("info", path, "--load-commands", "--json").json["images"][0]["load_commands"]
    assert listed[-1]["fields"][0]["raw"] == command[:4].hex()


def test_a_dropped_command_may_stay_behind_the_last_unless_the_image_needs_it():
    path = compiled("a.dylib", LAMP)
    count = len(bytes_of(path).macho.commands)
    assert methods_of_lamp(saved("b.dylib", patched(path, 16, struct.pack("<I", count - 1)))) == [
        "glow"
    ]
    assert (
        "more follow" in run("dump", saved("c.dylib", patched(path, 16, struct.pack("<I", 2)))).err
    )


def test_a_linked_image_may_state_relocations_anywhere():
    path = compiled("a.dylib", LAMP)
    section = path.read_bytes().index(b"__text\0")
    assert methods_of_lamp(saved(path, patched(path, section + 56, struct.pack("<II", 0, 9)))) == [
        "glow"
    ]


def test_an_empty_list_may_have_a_small_entry_size():
    path = compiled("a.dylib", LAMP, toolchain.Target(link_flags=toolchain.OPCODES))
    program = machoscope.load(path)
    header = bytes_of(program).file_offset(program.classes[0].instance_methods[0].address - 8)
    assert methods_of_lamp(saved(path, patched(path, header, struct.pack("<II", 4, 0)))) == []


def test_a_zippered_file_is_for_both_platforms():
    tool("clang")
    source = saved("a.m", '#import "runtime.h"\n' + LAMP)
    variant = "-darwin-target-variant", "arm64-apple-ios16-macabi"
    path = toolchain.compile_object(source, source.with_suffix(".o"), toolchain.Target(), *variant)
    codes = [run("classes", path, "--platform", p).code for p in ("macos", "maccatalyst", "ios")]
    assert codes == [0, 0, 2]
    assert "macos, ios-maccatalyst" in run("info", path).out


@pytest.mark.parametrize(
    "flags", [toolchain.OPCODES, toolchain.CHAINED], ids=["opcodes", "chained"]
)
def test_a_symbol_may_be_as_long_as_the_stated_limit(flags):
    name = "x" * 70_000
    source = f"{LAMP} extern int {name}; int *pointer = &{name};"
    link = ("-dylib", "-undefined", "dynamic_lookup")
    path = compiled("a.dylib", source, toolchain.Target(link_flags=flags), link)
    assert methods_of_lamp(path) == ["glow"]
    assert run("find", path, "xxxx*", "--json").json["matches"][0]["name"] == name
