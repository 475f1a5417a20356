"""The translation of capstone's text, against iced-x86, which is another decoder altogether."""

import random

import capstone
import pytest

from machoscope.analysis.decode import operations as op
from machoscope.analysis.decode import x86_64
from machoscope.analysis.decode.x86_64_translation import translate
from support import bytes_of, form, need

try:
    import iced_x86 as iced
except ImportError:  # it has no wheels for arm64
    iced = None

decode = x86_64.PROCESSOR.decode
RDI, RSI, RDX, RCX, RAX, RBX = 0, 1, 2, 3, 8, 19
NUMBERS = {"RDI": RDI, "RSI": RSI, "RDX": RDX, "RCX": RCX, "RAX": RAX, "RBX": RBX}
NUMBERS |= {"RBP": op.FRAME, "RSP": op.STACK, "R8": 4, "R9": 5, "R10": 9, "R11": 10}
NUMBERS |= {"R12": 20, "R13": 21, "R14": 22, "R15": 23}
ASSIGNING = {op.MOVE, op.LOAD, op.RELATIVE, op.ADD, op.CONSTANT, op.FORGET, op.SUM, op.SELECT}
ASSIGNING |= {op.NEGATE, op.SET_IF, op.OR}
NO_FLAGS = (op.FORGET, op.FLAGS)


def oracle(code, address):
    return need(iced, "iced-x86").Decoder(64, code, ip=address)


def check(theirs, operations):
    """All that the instruction writes is covered, and its targets are the same."""
    text, kinds = f"{theirs}: {operations}", [operation[0] for operation in operations]
    assert all(kind < op.JUMP for kind in kinds[:-1]), text
    info, access = iced.InstructionInfoFactory().info(theirs), iced.OpAccess
    writes = (access.WRITE, access.COND_WRITE, access.READ_WRITE, access.READ_COND_WRITE)
    numbers = {getattr(iced.Register, name): number for name, number in NUMBERS.items()}
    written = (used.register for used in info.used_registers() if used.access in writes)
    expected = {numbers.get(iced.RegisterExt.full_register(r)) for r in written} - {None}
    assigned = {a for kind, a, *_ in operations if kind in ASSIGNING}
    if not {op.CALL, op.CALL_REGISTER, op.RETURN} & set(kinds):
        assert expected <= assigned, text
        stored = [used for used in info.used_memory() if used.access in writes]
        if stored and not theirs.is_stack_instruction:
            size = iced.MemorySizeExt.size(stored[0].memory_size)
            assert any(k == op.STORE and d >= min(size, 64) for k, *_, d in operations), text
        if theirs.rflags_modified & iced.RflagsBits.ZF:
            assert op.FLAGS in assigned or op.COMPARE in kinds, text
    targets = [theirs.ip + a for k, a, *_ in operations if k in (op.CALL, op.JUMP, op.BRANCH)]
    is_near = theirs.op0_kind == iced.OpKind.NEAR_BRANCH64
    assert targets == ([theirs.near_branch_target] if is_near else []), text
    for kind, _, offset, *_ in operations:
        if kind == op.RELATIVE:
            assert theirs.ip + offset == theirs.ip_rel_memory_address, text


def test_compiled_code_agrees_with_iced():
    space = bytes_of(form("x86_64"))
    [section] = space.macho.sections_named("__text")
    code = space.read(section.address, section.size)
    expected = list(oracle(code, section.address))
    decoded = decode(code, section.address)
    assert list(decoded.addresses) == [theirs.ip for theirs in expected]
    assert len(expected) > 100
    for theirs, operations in zip(expected, decoded.instructions, strict=True):
        check(theirs, operations)


PREFIXES = [
    "",
    "",
    "48",
    "45",
    "0f",
    "480f",
    "660f",
    "f30f",
    "660f38",
    "660f3a",
    "c5",
    "c4e2",
    "62f1",
]


def test_random_bytes_agree_with_iced():
    generator, checked = random.Random(1), 0
    for _ in range(40_000):
        code = bytes.fromhex(generator.choice(PREFIXES)) + generator.randbytes(15)
        theirs = oracle(code, 1 << 32).decode()
        if theirs.is_invalid or theirs.is_privileged:
            continue
        decoded = decode(code[: theirs.len], 1 << 32)
        if len(decoded.instructions) == 1 and decoded.instructions[0] != ((op.TRAP, 0, 0, 0, 0),):
            check(theirs, decoded.instructions[0])
            checked += 1
    assert checked > 15_000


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
    assert list(decode(bytes.fromhex(encoding), 0x4000)) == [(0x4000, expected)]


def test_decoding_resumes_one_byte_after_damage():
    decoded = decode(bytes.fromhex("06c3e8"), 16)
    assert decoded.addresses == [16, 17, 18]
    assert [only[0] for (only,) in decoded.instructions] == [op.TRAP, op.RETURN, op.TRAP]


@pytest.mark.parametrize("seed", range(4))
def test_instructions_that_were_met_before_are_cut_as_capstone_cuts_them(seed):
    # With few distinct bytes the same beginnings recur, before other ends.
    alphabet = bytes.fromhex("0f 48 41 66 f3 f0 9b 8b 89 e8 ff 05 24 04 c3 74 df e0 c7 06")
    code = bytes(random.Random(seed).choices(alphabet, k=30_000))
    sweep = capstone.Cs(capstone.CS_ARCH_X86, capstone.CS_MODE_64)
    sweep.skipdata = True
    listed = list(sweep.disasm_lite(code, 1 << 40))
    decoded = decode(code, 1 << 40)
    assert list(decoded) == [(each[0], translate(*each)) for each in listed]
    lasts = [each[-1][0] if each else op.MOVE for each in decoded.instructions]
    assert decoded.controls == [
        n for n, k in enumerate(lasts) if k == op.CALL or k >= op.CALL_REGISTER
    ]


def test_the_cache_is_bounded_and_changes_nothing(monkeypatch):
    code = random.Random(2).randbytes(20_000)
    expected = decode(code, 0).instructions
    monkeypatch.setattr(x86_64, "_met", x86_64._Met())
    monkeypatch.setattr(x86_64, "_MOST_KEPT", 8)
    assert decode(code, 2**64 - 100).instructions == expected
    assert 0 < len(x86_64._met.tree) <= 8


@pytest.mark.parametrize(
    "pattern", ["e8{}", "e9{}", "0f85{}", "488b35{}", "ff15{}", "c705{}10000000", "803d{}00"]
)
def test_instructions_that_differ_only_in_distance(pattern):
    code = bytes.fromhex("".join(pattern.format(d) for d in ("10000000", "f0ffffff", "00000080")))
    decoded = decode(code, 1 << 32)
    for theirs, operations in zip(oracle(code, 1 << 32), decoded.instructions, strict=True):
        check(theirs, operations)
