"""What an x86_64 instruction may write, for those whose meaning is not followed."""

import re
from functools import cache
from typing import NamedTuple

from .operations import FRAME, STACK
from .x86_64_operands import R11, RAX, RBX, RCX, RDI, RDX, RSI

_ONLY_READ = re.compile(
    r"bt|i?div|mul|out(s[bwd])?|cmps[bwdq]|scas[bwdq]|prefetch.*|clflush.*|clwb|v?ldmxcsr|f?xrstor.*"
    r"|f(?!i?st|nst|bstp|nsave|xsave).*"
)
_WRITE_TWO = ("xchg", "xadd", "mulx")
_STRING = re.compile(r"(movs|stos|lods|cmps|scas|ins|outs)[bwdq]")
_STRING_POINTERS = {"stos": (RDI,), "scas": (RDI,), "ins": (RDI,), "lods": (RSI,), "outs": (RSI,)}
# The registers that an instruction writes without naming them.
_UNNAMED = {
    "mul div idiv cmpxchg8b cmpxchg16b rdtsc xgetbv rdpkru rdmsr rdpmc": (RAX, RDX),
    "cbw cwde cdqe lahf cmpxchg xlatb xbegin xabort": (RAX,),
    "cwd cdq cqo": (RDX,),
    "cpuid rdtscp": (RAX, RBX, RCX, RDX),
    "pcmpestri pcmpistri vpcmpestri vpcmpistri loop loope loopne": (RCX,),
    "enter leave": (STACK, FRAME),
    "push pop pushf pushfq popf popfq": (STACK,),
    # The kernel answers in rax and rdx.
    "syscall int": (RAX, RDX, RCX, R11),
}
_WRITTEN = {name: written for names, written in _UNNAMED.items() for name in names.split()}
_WRITE_NO_REGISTER = re.compile(r"f.*|.fence|pause|wait|emms|vzero.*|c[lm][cd]|st[cd]|sahf|xtest")
_ANY = (RAX, RBX, RCX, RDX, RSI, RDI, R11, STACK)
_VECTORS_WITH_FLAGS = re.compile(r"v?u?comis.|v?ptest|vtestp.|v?pcmp.str.|fu?comp?ip?|k(or)?test.")
_KEEP_FLAGS = re.compile(
    r"not|bswap|xchg|set.*|mov.*|lea|c[bw]w|cwde?|cdqe?|cqo|s[ah][lr]x|rorx|mulx|pdep|pext|crc32"
    r"|stos.|lods.|.fence|pause|prefetch.*|vzero.*|f.*|wait|cvt.*|loop.*"
)


class Effects(NamedTuple):
    """How many of its leading `operands` it writes, which other `registers`, and the `flags`."""

    operands: int
    registers: tuple[int, ...]
    flags: bool


@cache
def effects_of(mnemonic: str, operand_count: int, has_vector: bool, repeats: bool) -> Effects:
    """What an instruction may write: too much, never too little. `repeats` is for `rep`."""
    if mnemonic == "imul" and operand_count == 1:
        mnemonic = "mul"
    registers = _WRITTEN.get(mnemonic, ())
    if not has_vector and (string := _STRING.fullmatch(mnemonic)):
        registers = _STRING_POINTERS.get(string[1], (RDI, RSI)) + ((RCX,) if repeats else ())
    elif not (registers or operand_count or _WRITE_NO_REGISTER.fullmatch(mnemonic)):
        registers = _ANY
    operands = 2 if mnemonic in _WRITE_TWO else 0 if _ONLY_READ.fullmatch(mnemonic) else 1
    flags = bool(_VECTORS_WITH_FLAGS.fullmatch(mnemonic))
    keeps_flags = has_vector or _KEEP_FLAGS.fullmatch(mnemonic)
    return Effects(operands, registers, flags or not keeps_flags)
