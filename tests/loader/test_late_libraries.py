"""Libraries that are weak, upward or loaded on first use, laid out as dyld's source says."""

import re
import struct

import pytest

import machoscope
import toolchain
from support import assembled, compiled, implemented, output_of, run, saved, with_commands

KIT = "@rpath/Kit.framework/Kit"
LINK = ["-rpath", "@executable_path/Frameworks", "-headerpad", "0x400"]
MAIN = "int main(void) { return 0; }"
WEAK, UPWARD = 1, 4


def reported():
    return [(f.rule, f.severity) for f in machoscope.check("My.app").findings]


@pytest.mark.parametrize(("flags", "expected"), [(WEAK | UPWARD, []), (UPWARD, ["error"])])
def test_an_upward_library_may_be_weak_too(flags, expected):
    use = struct.pack("<7I", 0xC, 56, 28, 0x1A741800, 0, 0, flags) + KIT.encode().ljust(28, b"\0")
    with_commands(compiled("My.app/My", MAIN, link=LINK), lambda commands: [*commands, use])
    assert reported() == [("missing-library", severity) for severity in expected]
    saved("dump.json", run("dump", "My.app").out)
    assert run("check", "dump.json").code == len(expected)
    assert ("(upward, weak)" in run("info", "My.app").out) == (not expected)


@pytest.mark.parametrize(("loaded_first", "expected"), [(True, []), (False, ["error"])])
def test_an_absolute_name_finds_an_image_that_is_loaded(loaded_first, expected):
    ios, name = toolchain.Target(platform="ios", version="16.0"), "/opt/build/libcore.dylib"
    core = compiled("My.app/Frameworks/libcore.dylib", "", ios, toolchain.dylib(name))
    kit = compiled("My.app/Frameworks/Kit.framework/Kit", "", ios, [*toolchain.dylib(KIT), core])
    app = compiled("My.app/My", MAIN, ios, [*LINK, *[core] * loaded_first, kit])
    output_of("llvm-install-name-tool", "-change", name, "@rpath/libcore.dylib", app)
    assert reported() == [("missing-library", severity) for severity in expected]


SLOW_PATH = "stp x29, x30, [sp, #-16]!\nbl _getenv\nldp x29, x30, [sp], #16"
LAZY_CODE = {
    "arm64": f"""
        .globl _main\n_main: stp x29, x30, [sp, #-16]!\nmov x29, sp\nbl call
        bl load\nldr x0, [x8, class@PAGEOFF]\nbl _objc_opt_new
        b leaf\nback: ldr x0, [x8, class@PAGEOFF]\nbl _objc_alloc\nldp x29, x30, [sp], #16\nret
        .section __TEXT,__lazy_helpers,regular,pure_instructions
        call: adrp x16, flag@PAGE\nldr w16, [x16, flag@PAGEOFF]\ncbz w16, 2f
        1: adrp x16, function@PAGE\nldr x16, [x16, function@PAGEOFF]\nbr x16\n2: {SLOW_PATH}\nb 1b
        load: adrp x8, flag@PAGE\nldr w8, [x8, flag@PAGEOFF]\ncbnz w8, 1f\n{SLOW_PATH}
        1: adrp x8, class@PAGE\nret
        leaf: adrp x8, flag@PAGE\nldr w8, [x8, flag@PAGEOFF]\ncbnz w8, 1f\n{SLOW_PATH}
        1: adrp x8, class@PAGE\nb back""".replace("\nback:", "\n.alt_entry back\nback:"),
    "x86_64": """
        .globl _main\n_main: pushq %rbp\nmovq %rsp, %rbp\ncallq call
        callq load\ncallq _objc_opt_new\ncallq load\ncallq _objc_alloc\npopq %rbp\nretq
        .section __TEXT,__lazy_helpers,regular,pure_instructions
        call: cmpl $0, flag(%rip)\nje 2f\n1: jmpq *function(%rip)\n2: callq _getenv\njmp 1b
        load: cmpl $0, flag(%rip)\njne 1f\ncallq _getenv\n1: movq class(%rip), %rdi\nretq""",
}
# Two binds, the first of which leads on to the second.
LAZY_DATA = """
.section __DATA,__lazy_load_got\n.p2align 3
function: .quad 0x8010000000000000\n.alt_entry class\nclass: .quad 0x8000000000000001
.data\nflag: .long 0"""


def lazy_app(arch="arm64", flags=0):
    target = toolchain.Target(arch, link_flags=["-fixup_chains"])
    code = assembled("lazy.o", LAZY_CODE[arch] + LAZY_DATA, target)
    path = compiled("My.app/My", "", target, [*LINK, code, "-no_function_starts"])
    slot = int(re.search(r"(\w+) s function", output_of("llvm-nm", path))[1], 16) - (1 << 32)
    output_of("llvm-strip", path)
    names = f"{KIT}\0_glow\0_OBJC_CLASS_$_Lamp\0".encode()
    offsets = [32 + names.index(name) for name in (b"_glow", b"_OBJC")]
    record = struct.pack("<2I2H5I", 32, 0, flags, 6, slot, 2, 24, *offsets) + names
    command = struct.pack("<4I", 0x3A, 16, path.stat().st_size, len(record))
    saved(path, path.read_bytes() + record)
    return with_commands(path, lambda commands: [*commands, command])


def kit(source):
    compiled("My.app/Frameworks/Kit.framework/Kit", source, link=toolchain.dylib(KIT))


@pytest.mark.parametrize("arch", LAZY_CODE)
def test_code_reaches_a_lazy_library_through_its_helpers(arch):
    path = lazy_app(arch)
    assert [send.message for send in machoscope.sends(path).sends] == [
        "+[Lamp new]",
        "+[Lamp alloc]",
    ]
    assert {caller.what for caller in machoscope.callers(path, "glow").callers} == {"_glow"}
    assert machoscope.callers(path, "getenv").callers == []
    (image,) = machoscope.load(path).images
    assert [(ref.name, ref.library) for ref in image.class_refs] == [("Lamp", KIT)]
    assert f"{KIT} (lazy)" in run("info", path).out


def test_a_lazy_library_has_to_be_there_unless_it_is_weak():
    lazy_app(flags=WEAK)
    assert ("missing-library", "warning") not in reported()
    lazy_app()
    assert ("missing-library", "warning") in reported()
    kit(implemented("Lamp"))
    assert reported() == [("missing-symbol", "warning")]
    kit(implemented("Lamp") + "void glow(void) {}")
    assert reported() == []


def test_a_damaged_record_loses_only_its_library():
    path = compiled("a.dylib", implemented("Lamp"), link=["-dylib", "-headerpad", "0x400"])
    with_commands(path, lambda commands: [*commands, struct.pack("<4I", 0x3A, 16, 1 << 30, 64)])
    ran = run("classes", path)
    assert (ran.code, "Lamp" in ran.out, "lazily loaded library" in ran.err) == (3, True, True)
