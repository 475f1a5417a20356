"""Code as Xcode's compilers and linker write it, which those at hand do not."""

import struct

import pytest

import corpus
import machoscope
import toolchain
from machoscope.analysis.decode import operations as op
from machoscope.analysis.decode.arm64 import PROCESSOR
from support import assembled, bytes_of, compiled, form, output_of, patched, run, saved

UNDEFINED = ["-dylib", "-undefined", "dynamic_lookup"]
INTEL = toolchain.Target("x86_64", link_flags=toolchain.OPCODES)
ENTER, LEAVE = "stp x29, x30, [sp, #-16]!\nmov x29, sp", "ldp x29, x30, [sp], #16\nret"


def linked(text, source="", target=toolchain.Target()):  # noqa: B008
    return compiled("lib", source, target, [assembled("part.o", text, target), *UNDEFINED])


def strings_used(path):
    return [caller.what for caller in machoscope.callers(path, "https://*").callers]


STRINGS = """
.cstring
idle: .asciz "https://never.example/xxxxxxxxx"
used: .asciz "https://used.example/abc"
"""
LITERALS = {
    "subtracted": """adrp x8, used@PAGE; add x8, x8, used@PAGEOFF; sub x8, x8, #32
        orr x1, x8, #0x8000000000000000""",
    "folded": """adrp x8, idle@PAGE; add x8, x8, idle@PAGEOFF
        orr x1, x8, #0x8000000000000000""",
    "bit in a register": """mov x9, #0x8000000000000000; adrp x8, idle@PAGE
        add x8, x8, idle@PAGEOFF; orr x1, x8, x9""",
}


@pytest.mark.parametrize("name", LITERALS)
def test_a_swift_literal_is_not_its_neighbour(name):
    body = LITERALS[name].replace(";", "\n")
    path = linked(f".globl _f\n_f: {ENTER}\n{body}\nbl _keep\n{LEAVE}\n{STRINGS}")
    assert strings_used(path) == ["https://used.example/abc"]


@pytest.mark.parametrize(
    "tagging", ["movabsq $0x8000000000000000, %rax\norq %rax, %rsi", "btsq $63, %rsi"]
)
def test_on_intel_the_neighbour_may_be_used_as_a_c_string_too(tagging):
    code = f""".globl _f\n_f: pushq %rbp\nleaq idle(%rip), %rdi\ncallq _puts
        leaq idle(%rip), %rsi\n{tagging}
        callq _keep\npopq %rbp\nretq"""
    expected = ["https://never.example/xxxxxxxxx", "https://used.example/abc"]
    assert strings_used(linked(code + STRINGS, target=INTEL)) == expected


GUARDED = """
@interface NSObject (New) - (void)novel; @end
int TEST(long, long, long, long, long, long) __asm__("%s");
void use(id x) { if (TEST(%s)) [x novel]; }
"""


@pytest.mark.parametrize(
    ("symbol", "numbers", "guarded"),
    [
        ("_$ss26_stdlib_isOSVersionAtLeastyBi1_Bw_BwBwtF", "14, 0, 0", True),
        ("_$ss33_stdlib_isVariantOSVersionAtLeastyBi1_Bw_BwBwtF", "17, 0, 0", True),
        (
            "_$ss042_stdlib_isOSVersionAtLeastOrVariantVersiondE0yBi1_Bw_BwBwBwBwBwtF",
            "14, 0, 0",
            True,
        ),
        ("___isPlatformOrVariantPlatformVersionAtLeast", "1, 14, 0", True),
        ("_$ss5other", "14, 0, 0", False),
    ],
)
def test_the_version_tests_of_swift_and_of_a_zippered_library(symbol, numbers, guarded):
    path = compiled("lib", GUARDED % (symbol, f"{numbers}, 17, 0, 0"), link=UNDEFINED)
    assert [send.guarded for send in machoscope.sends(path, selector="novel").sends] == [guarded]


@pytest.mark.parametrize(("called", "guarded"), [("_dispatch_once_f", True), ("_puts", False)])
def test_a_stripped_version_test_with_cold_and_outlined_parts(called, guarded):
    helper = f""".private_extern _test\n.globl _test\n_test: {ENTER}\ncbz x9, 1f\nbl _cold
        1: bl _other\n{LEAVE}\n_cold: mov x0, #0\nb _outlined\n_outlined: mov x3, #0\nb {called}"""
    path = linked(helper, GUARDED % ("_test", "2, 17, 0, 0, 0, 0"))
    output_of("llvm-strip", "-x", path)
    assert [send.guarded for send in machoscope.sends(path, selector="novel").sends] == [guarded]


@pytest.mark.corpus
def test_sentry_has_the_same_guards_when_stripped():
    whole = corpus.sentry() / "Sentry"
    output_of("llvm-strip", "-x", whole, "-o", "Sentry")
    named, stripped = (
        [send.address for send in machoscope.sends(path, guarded=True).sends]
        for path in (whole, "Sentry")
    )
    assert stripped == named != []


def test_class_stubs_in_an_object_file():
    source = f""".globl _f\n_f: {ENTER}
        bl "_objc_msgSendClass$standardUserDefaults$_OBJC_CLASS_$_NSUserDefaults"
        bl "_objc_msgSend$synchronize"\n{LEAVE}"""
    path = assembled("a.o", source)
    assert [send.message for send in machoscope.sends(path).sends] == [
        "+[NSUserDefaults standardUserDefaults]",
        "-[NSUserDefaults synchronize]",
    ]
    (image,) = machoscope.load(path).images
    assert sorted(image.selector_refs) == ["standardUserDefaults", "synchronize"]
    assert [reference.name for reference in image.class_refs] == ["NSUserDefaults"]
    saved("machoscope.toml", '[check]\ndeny-classes = ["NSUser*"]\ndeny-selectors = ["sync*"]')
    assert len(machoscope.check(path, config="machoscope.toml").failing) == 2


def test_a_class_stub_that_the_linker_has_written():
    source = f""".globl _f\n_f: {ENTER}\nbl stub\n{LEAVE}
        .section __TEXT,__objc_stubs,regular,pure_instructions
        stub: adrp x0, _OBJC_CLASS_$_NSTimer@GOTPAGE\nldr x0, [x0, _OBJC_CLASS_$_NSTimer@GOTPAGEOFF]
        adrp x1, selector@PAGE\nldr x1, [x1, selector@PAGEOFF]\nb _objc_msgSend
        .section __TEXT,__objc_methname,cstring_literals\nname: .asciz "new"
        .section __DATA,__objc_selrefs,literal_pointers\n.p2align 3\nselector: .quad name"""
    sends = machoscope.sends(linked(source)).sends
    assert [(send.function, send.message) for send in sends] == [("_f", "+[NSTimer new]")]


@pytest.mark.parametrize("name", ["arm64_32", "arm64_32-chained"])
def test_a_watch_has_the_sends_of_a_mac(name):
    def sent(path):
        return [(send.function, send.message) for send in machoscope.sends(path).sends]

    on_a_watch = sent(form(name))
    assert on_a_watch == sent(form("chained2")) != []


@pytest.mark.parametrize(
    ("subtype", "name"),
    [(12, "arm64e.x1"), (0x8000000C, "arm64e.x1"), (0x80000063, "arm64e.99"), (1, "arm64")],
)
def test_newer_kinds_of_arm64e(subtype, name):
    path = saved("a", patched(form("arm64e"), 8, struct.pack("<I", subtype)))
    assert machoscope.load(path).images[0].arch == name
    expected = [outcome_of(send) for send in machoscope.sends(form("arm64e")).sends]
    assert [outcome_of(send) for send in machoscope.sends(path).sends] == expected != []


def outcome_of(send):
    return send.address, send.message, send.verdict


def test_instructions_of_the_newest_processors():
    source = """.globl _f\n_f: pacibsppc\ncbz x0, 1f\nretabsppc -8\n1: addpt x8, x0, x1\nretab"""
    target = toolchain.Target(compile_flags=["-march=armv9.5-a+pauth-lr+cpa"])
    space = bytes_of(assembled("a.o", source, target))
    decoded = PROCESSOR.decode(space.read(0, 20), 0).instructions
    assert [each[-1][0] for each in decoded[1:]] == [op.BRANCH, op.RETURN, op.SUM, op.RETURN]


def knot(ending):
    """Each round of the loop carries an unknown value one slot further."""
    slots = range(0, 3200, 8)
    fill = "".join(f"str x0, [sp, #{n}]\\n" for n in slots)
    shift = "".join(f"ldr x8, [sp, #{n + 8}]\\nstr x8, [sp, #{n}]\\n" for n in slots)
    return f"""@interface NSObject (Knot) - (void)absent; @end
        int main(int n) {{ id held = [NSObject new];
        __asm__ volatile("{fill} 1: {shift} cbz x9, 1b" ::: "x8"); {ending}; return 0; }}"""


def test_a_function_that_does_not_converge_is_widened():
    path = compiled("knot", knot("[held absent]"), link=())
    ran = run("sends", path, "--selector", "absent")
    assert (ran.code, "-[NSObject absent]  unrecognized" in ran.out) == (0, True)
    report = machoscope.check(path)
    assert ([finding.selector for finding in report.failing], report.unchecked) == (["absent"], [])


def test_one_that_widening_does_not_settle_is_unchecked(monkeypatch):
    monkeypatch.setattr("machoscope.analysis.dataflow.function._WIDENED_FACTOR", 0)
    path = compiled("knot", knot("[held absent]"), link=())
    ran = run("check", path, "--no-cache")
    assert (ran.code, "did not converge" in ran.out) == (3, True)
    assert run("sends", path, "--no-cache").code == 3
