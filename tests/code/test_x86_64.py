import random

import capstone
import pytest

from machoscope.code import operations as op
from machoscope.code import x86_64
from support import bytes_of, form

decode = x86_64.PROCESSOR.decode
RDI, RSI, RDX, RCX, RAX, RBX = 0, 1, 2, 3, 8, 19
NAMES = {
    RDI: "rdi edi di dil",
    RSI: "rsi esi si sil",
    RDX: "rdx edx dx dl dh",
    RCX: "rcx ecx cx cl ch",
    RAX: "rax eax ax al ah",
    RBX: "rbx ebx bx bl bh",
    op.FRAME: "rbp ebp bp bpl",
    op.STACK: "rsp esp sp spl",
}
for n, number in zip(range(8, 16), (4, 5, 9, 10, 20, 21, 22, 23), strict=True):
    NAMES[number] = f"r{n} r{n}d r{n}w r{n}b"
NUMBERS = {name: number for number, names in NAMES.items() for name in names.split()}
ASSIGNING = {op.MOVE, op.LOAD, op.RELATIVE, op.ADD, op.CONSTANT, op.FORGET, op.SUM, op.SELECT}
ASSIGNING |= {op.NEGATE, op.SET_IF}
NO_FLAGS = (op.FORGET, op.FLAGS)


def oracle():
    disassembler = capstone.Cs(capstone.CS_ARCH_X86, capstone.CS_MODE_64)
    disassembler.detail = True
    return disassembler


def check(theirs, operations):
    text = f"{theirs.bytes.hex()} {theirs.mnemonic} {theirs.op_str}"
    kinds = [operation[0] for operation in operations]
    assert all(kind < op.JUMP for kind in kinds[:-1]), text
    expected = {NUMBERS.get(theirs.reg_name(r)) for r in theirs.regs_access()[1]} - {None}
    if {op.CALL, op.CALL_REGISTER, op.RETURN} & set(kinds):
        expected.discard(op.STACK)
    assert expected <= {a for kind, a, *_ in operations if kind in ASSIGNING}, text
    targets = [theirs.address + a for k, a, *_ in operations if k in (op.CALL, op.JUMP, op.BRANCH)]
    relative = theirs.group(capstone.CS_GRP_BRANCH_RELATIVE)
    assert targets == ([theirs.operands[0].imm] if relative else []), text
    for kind, _, offset, *_ in operations:
        if kind == op.RELATIVE:
            memory = next(o.mem for o in theirs.operands if o.type == capstone.x86.X86_OP_MEM)
            assert offset == theirs.size + memory.disp, text


def test_compiled_code_agrees_with_capstone():
    space = bytes_of(form("x86_64"))
    [section] = space.macho.sections_named("__text")
    code = space.read(section.address, section.size)
    expected = list(oracle().disasm(code, section.address))
    decoded = decode(code, section.address)
    assert list(decoded.addresses) == [theirs.address for theirs in expected]
    assert len(expected) > 100
    for theirs, operations in zip(expected, decoded.instructions, strict=True):
        check(theirs, operations)


def capstone_errs(theirs):
    """It has these write a register that they only read, or that only a kernel's use writes."""
    if theirs.mnemonic == "test":
        return theirs.opcode[0] == 0xA9
    return theirs.mnemonic in ("cwd", "cdq", "cqo", "stosq", "vmwrite", "getsec")


def test_random_bytes_agree_with_capstone():
    generator, disassembler, checked = random.Random(1), oracle(), 0
    for _ in range(30_000):
        code = generator.choice([b"", b"", b"\x48", b"\x45", b"\x0f"]) + generator.randbytes(15)
        theirs = next(disassembler.disasm(code, 1 << 32, 1), None)
        operations = decode(code, 1 << 32).instructions[0]
        if theirs and operations != ((op.TRAP, 0, 0, 0, 0),) and not capstone_errs(theirs):
            check(theirs, operations)
            checked += 1
    assert checked > 20_000


EXACT = {
    "0f1f440000": [],
    "f30f1efa": [],
    "0f0b": [(op.TRAP,)],
    "c3": [(op.RETURN,)],
    "488b35f0ffffff": [(op.RELATIVE, op.SCRATCH, -9, -1), (op.LOAD, RSI, op.SCRATCH, 0, 8)],
    "488d3d10000000": [(op.RELATIVE, RDI, 23, -1)],
    "488d7df0": [(op.ADD, RDI, op.FRAME, -16)],
    "48634491fc": [(op.SUM, op.SCRATCH, RCX, RDX, 2), (op.LOAD, RAX, op.SCRATCH, -4, 4)],
    "ff5010": [(op.LOAD, op.SCRATCH, RAX, 16, 8), (op.CALL_REGISTER, op.SCRATCH)],
    "41ffe6": [(op.JUMP_REGISTER, 22)],
    "55": [(op.ADD, op.STACK, op.STACK, -8), (op.STORE, op.FRAME, op.STACK, 0, 8)],
    "5b": [(op.LOAD, RBX, op.STACK, 0, 8), (op.ADD, op.STACK, op.STACK, 8)],
    "4883c480": [(op.ADD, op.STACK, op.STACK, -128), NO_FLAGS],
    "ffc8": [(op.ADD, RAX, RAX, -1), NO_FLAGS],
    "480338": [(op.LOAD, op.SCRATCH, RAX, 0, 8), (op.SUM, RDI, RDI, op.SCRATCH), NO_FLAGS],
    "0fb6d0": [(op.MOVE, RDX, RAX)],
    "0fb6d4": [(op.FORGET, RDX)],
    "88c4": [(op.FORGET, RAX)],
    "30e0": [(op.FORGET, RAX), NO_FLAGS],
    "31c0": [(op.CONSTANT, RAX, 0), NO_FLAGS],
    "b8ffffffff": [(op.CONSTANT, RAX, 0xFFFFFFFF)],
    "c645ff07": [(op.CONSTANT, op.SCRATCH_2, 7), (op.STORE, op.SCRATCH_2, op.FRAME, -1, 1)],
    "2401": [(op.MOVE, RAX, RAX), NO_FLAGS],
    "3401": [(op.NEGATE, RAX, RAX), NO_FLAGS],
    "84c0": [(op.COMPARE, RAX, 0)],
    "a801": [(op.COMPARE, RAX, 0)],
    "a802": [NO_FLAGS],
    "83ff05": [(op.COMPARE, RDI, 5)],
    "0f95c3": [(op.SET_IF, RBX, op.NOT_EQUAL)],
    "480f44f8": [(op.SELECT, RDI, RDI, RAX)],
    "74fc": [(op.BRANCH, -2, op.FLAGS, op.EQUAL)],
    "7f00": [(op.BRANCH, 2, op.FLAGS, op.OTHER)],
    "0f1145e0": [(op.STORE, op.UNKNOWN, op.FRAME, -32, 16)],
    "f348ab": [(op.STORE, op.UNKNOWN, RDI, 0, 256), (op.FORGET, RDI), (op.FORGET, RCX)],
    "65488b00": [(op.LOAD, RAX, op.UNKNOWN, 0, 8)],
    "99": [(op.FORGET, RDX)],
}


@pytest.mark.parametrize("encoding", EXACT)
def test_exact_operations(encoding):
    expected = tuple((*operation, 0, 0, 0, 0)[:5] for operation in EXACT[encoding])
    assert decode(bytes.fromhex(encoding), 0x4000) == ([0x4000], [expected])


def test_decoding_resumes_one_byte_after_damage():
    decoded = decode(bytes.fromhex("06c3e8"), 16)
    assert decoded.addresses == [16, 17, 18]
    assert [only[0] for (only,) in decoded.instructions] == [op.TRAP, op.RETURN, op.TRAP]


def test_the_cache_is_bounded_and_changes_nothing(monkeypatch):
    code = random.Random(2).randbytes(20_000)
    expected = decode(code, 0).instructions
    monkeypatch.setattr(x86_64, "_cache", {})
    monkeypatch.setattr(x86_64, "_templates", {})
    monkeypatch.setattr(x86_64, "_CACHE_LIMIT", 8)
    assert decode(code, 2**64 - 100).instructions == expected
    assert len(x86_64._cache) <= 8


@pytest.mark.parametrize(
    "pattern", ["e8{}", "e9{}", "0f85{}", "488b35{}", "ff15{}", "c705{}01000000", "803d{}00"]
)
def test_instructions_that_differ_only_in_distance(pattern):
    code = bytes.fromhex("".join(pattern.format(d) for d in ("10000000", "f0ffffff", "00000080")))
    decoded = decode(code, 1 << 32)
    for theirs, operations in zip(oracle().disasm(code, 1 << 32), decoded[1], strict=True):
        check(theirs, operations)
