"""One random hierarchy, run on GNU libobjc and resolved from a Mach-O build."""

import random
import shutil
import subprocess
from pathlib import Path

import pytest

import toolchain
from support import need, runtime_of, saved, tool

SELECTORS = [sign + f"m{n}" for sign in "-+" for n in range(6)]
CLASS_COUNT = 14
PROBE = """
#include <objc/runtime.h>
#include <objc/message.h>
#include <stdio.h>
int main(void) {
    char name[16];
    for (int c = 0; c < %d; c++) for (int meta = 0; meta < 2; meta++) for (int m = 0; m < 6; m++) {
        sprintf(name, "C%%d", c);
        Class cls = objc_getClass(name);
        id receiver = meta ? (id)cls : class_createInstance(cls, 0);
        sprintf(name, "m%%d", m);
        SEL sel = sel_registerName(name);
        int responds = class_respondsToSelector(object_getClass(receiver), sel);
        const char *(*imp)(id, SEL) = responds ? (void *)objc_msg_lookup(receiver, sel) : 0;
        printf("%%c[C%%d m%%d]=%%s\\n", meta ? '+' : '-', c, m, imp ? imp(receiver, sel) : "None");
    }
}
"""


def hierarchy(rng):
    def implementation(title, selectors):
        methods = (
            f'{s[0]} (const char *){s[1:]} {{ return "{s[0]}[{title} {s[1:]}]"; }}'
            for s in selectors
        )
        return f"@implementation {title}\n" + "\n".join(methods) + "\n@end"

    parts = []
    for n in range(CLASS_COUNT):
        root = n == 0 or rng.random() < 0.1
        parts.append(
            f"@interface C{n} " + ("{ Class isa; }" if root else f": C{rng.randrange(n)}") + " @end"
        )
        own = rng.sample(SELECTORS, rng.randrange(4))
        parts.append(implementation(f"C{n}", own))
        # Between two categories GNU's first wins and Apple's last, so they share no selector.
        extra = rng.sample(SELECTORS, 4)
        # GNU copies a root's instance methods to its metaclass before categories can replace them.
        extra = [s for s in extra if not (root and s in own and s[0] == "-")]
        for k in range(rng.randrange(3)):
            parts.append(f"@interface C{n} (K{k}) @end")
            parts.append(implementation(f"C{n}(K{k})", extra[k::2]))
    return "\n".join(parts)


@pytest.mark.parametrize("seed", range(12))
def test_no_disagreement(seed):
    need(shutil.which("gcc") and any(Path("/usr/lib/gcc").glob("*/*/cc1obj")), "gobjc")
    tool("clang"), tool("lld")
    source = hierarchy(random.Random(seed))
    saved("gnu.m", source + PROBE % CLASS_COUNT)
    subprocess.run(["gcc", "-std=gnu11", "-w", "gnu.m", "-lobjc", "-o", "gnu"], check=True)
    lines = subprocess.run(
        ["./gnu"], check=True, capture_output=True, text=True
    ).stdout.splitlines()
    live = dict(line.split("=") for line in lines)
    target = toolchain.Target(link_flags=(toolchain.CHAINED, toolchain.OPCODES)[seed % 2])
    runtime = runtime_of(
        toolchain.build(Path("apple"), [saved("apple.m", source)], target, ["-dylib"])
    )
    assert len(live) == CLASS_COUNT * len(SELECTORS)
    assert {message: str(runtime.resolve(message).implementation) for message in live} == live
