"""Classes that Swift builds at run time, laid out by hand as swiftc writes them."""

import machoscope
from support import compiled, implemented, run, runtime_of, saved
from toolchain import dylib

STUB = r"""
.text
_code: ret
.section __DATA,__data
.p2align 3
.quad 0
.globl _OBJC_CLASS_$_Lamp
_OBJC_CLASS_$_Lamp: .quad 1, _code
.section __DATA,__objc_stublist,regular,no_dead_strip
.p2align 3
.quad _OBJC_CLASS_$_Lamp
"""
DESCRIPTOR = r"""
.section __TEXT,__cstring
name: .asciz "Lamp"
glow: .asciz "glow"
types: .asciz "v16@0:8"
.section __DATA,__data
.p2align 3
parent: .quad _OBJC_CLASS_$_NSObject
metaclass: .quad _OBJC_METACLASS_$_NSObject, 0, 0, 0, meta_ro
meta_ro: .long 0x81, 40, 40, 0
  .quad 0, name, 0, 0, 0, 0, 0
ro: .long 0x80, 0, 0, 0
  .quad 0, name, methods, 0, 0, 0, 0
methods: .long 24, 1
  .quad glow, types, _code
.section __TEXT,__const
.p2align 2
pattern: .long 0, 0, 0, 2
to_ro: .long ro - to_ro
to_meta: .long metaclass - to_meta
descriptor: .long 0xe6010050, 0, 0, 0, 0, 0, 0, 1, 0, 0, 0
to_parent: .long parent - to_parent
  .long 0
to_pattern: .long pattern - to_pattern
  .long 0
  .long 0, 1, 0, 0
  .long 1, 0, 0, 0
to_stub: .long _OBJC_CLASS_$_Lamp - to_stub
.section __TEXT,__swift5_types,regular,no_dead_strip
.p2align 2
entry: .long descriptor - entry
"""


def library(path, assembly):
    lines = "".join(f'"{line}\\n"' for line in assembly.replace('"', '\\"').splitlines())
    return compiled(path, f"__asm__({lines});", link=dylib("@rpath/Kit"))


def test_the_descriptor_gives_the_methods_and_the_superclass():
    kit = library("Kit", STUB + DESCRIPTOR)
    client = "@interface Lamp : NSObject @end @implementation Lamp (Dim) - (void)dim {} @end"
    app = compiled("app", client + " int main(void) { return 0; }", link=[kit])
    dump = saved("dump.json", run("dump", app, "--with", kit).out)
    for runtime in (runtime_of(app, kit), runtime_of(dump)):
        verdicts = [runtime.resolve("Lamp", s).verdict for s in ("glow", "dim", "init", "other")]
        assert verdicts == ["found", "found", "found", "unrecognized"]
    (image,) = run("classes", kit, "--json").json["images"]
    assert (image["classes"], [c["name"] for c in image["stub_classes"]]) == ([], ["Lamp"])
    assert "Lamp   NSObject" in run("classes", kit).out
    assert "swift_class_stub" in run("show", kit, "Lamp", "--raw").out
    assert "@interface Lamp : NSObject" in machoscope.headers(kit).text


def test_without_a_descriptor_the_class_exists_and_nothing_is_claimed_of_it():
    new = library("new/Kit", STUB)
    assert runtime_of(new).resolve("Lamp", "glow").verdict == "external"
    assert run("show", new, "Lamp").code == 0
    old = compiled("old/Kit", implemented("Lamp", "- (void)glow {}"), link=dylib("@rpath/Kit"))
    report = machoscope.diff(old, new)
    assert (report.breaking, [c.selector for c in report.undetermined]) == ([], ["glow"])
