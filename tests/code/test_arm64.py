import random
import struct
from array import array

import capstone

from machoscope.analysis.decode import operations as op
from machoscope.analysis.decode.arm64 import PROCESSOR, decode_word
from support import bytes_of, form

ASSIGNING = {op.MOVE, op.LOAD, op.RELATIVE, op.ADD, op.CONSTANT, op.FORGET, op.SUM, op.SELECT}
ASSIGNING |= {op.NEGATE, op.SET_IF, op.OR}
NUMBERS = {f"{width}{n}": n for width in "wx" for n in range(31)}
NUMBERS |= {"fp": 29, "lr": 30, "sp": op.STACK, "wsp": op.STACK}
# These leave their first operand as it is, or only sign it.
READERS = ("cmp", "cmn", "tst", "ccm", "st", "b", "cb", "tb", "ret", "prf", "pac", "aut", "xpac")
READERS += ("msr", "sys", "dc", "ic", "at", "tlbi", "rmif", "setf", "cpy", "set", "wf")


def iter_instructions(words):
    disassembler = capstone.Cs(capstone.CS_ARCH_ARM64, capstone.CS_MODE_ARM)
    disassembler.detail = True
    for word in words:
        for theirs in disassembler.disasm(struct.pack("<I", word), 1 << 32):
            yield theirs, decode_word(word)


def faults_of(words):
    for theirs, operations in iter_instructions(words):
        text = f"{theirs.mnemonic} {theirs.op_str}"
        if operations and operations[-1][0] == op.TRAP:
            continue
        written = {a for kind, a, *_ in operations if kind in ASSIGNING}
        first = theirs.op_str.partition(",")[0]
        is_reader = theirs.mnemonic.startswith(READERS) and theirs.mnemonic[:2] not in ("bi", "bf")
        if theirs.mnemonic.startswith(("cas", "swp", "ld")):
            is_reader = theirs.mnemonic.startswith("swp") or not first_is_loaded(theirs)
        if first in NUMBERS and not is_reader and NUMBERS[first] not in written:
            yield text
        for kind, distance, *_ in operations:
            is_direct = kind in (op.CALL, op.JUMP, op.BRANCH)
            if is_direct and theirs.address + distance != theirs.operands[-1].imm:
                yield text


def first_is_loaded(theirs):
    atomics = ("ldadd", "ldclr", "ldeor", "ldset", "ldsmax", "ldsmin", "ldumax", "ldumin")
    return not theirs.mnemonic.startswith(atomics)


def test_random_words_agree_with_capstone():
    rng = random.Random(0)
    assert list(faults_of(rng.getrandbits(32) for _ in range(30_000))) == []


def test_compiled_code_agrees_with_capstone():
    space = bytes_of(form("arm64e"))
    [section] = space.macho.sections_named("__text")
    words = [
        word for (word,) in struct.iter_unpack("<I", space.read(section.address, section.size))
    ]
    assert list(faults_of(words)) == []
    for theirs, operations in iter_instructions(words):
        assert (operations[-1:] == ((op.TRAP, 0, 0, 0, 0),)) == (theirs.mnemonic == "brk")
        accesses = [o for o in operations if o[0] in (op.LOAD, op.STORE)]
        if (
            theirs.mnemonic in ("ldr", "str", "ldur", "stur")
            and len(operations) == len(accesses) == 1
        ):
            assert accesses[0][3] == theirs.operands[1].mem.disp


def test_a_small_bitmask_is_the_number_that_capstone_shows():
    words = [start | fields << 10 for start in (0x320003E0, 0xB24003E0) for fields in range(4096)]
    numbers = set()
    for theirs, ((kind, _, number, *_),) in iter_instructions(words):
        if kind == op.CONSTANT:
            assert number == theirs.operands[-1].imm
            numbers.add(number)
    assert numbers >= {1, 2, 3, 4, 8, 24, 31, 1024}


def test_code_is_decoded_as_its_words_are_and_lists_all_that_may_leave_a_block():
    code = random.Random(1).randbytes(120_002)
    decoded = PROCESSOR.decode(code, 0)
    assert decoded.instructions == [decode_word(word) for word in array("I", code[:-2])]
    lasts = {index: each[-1][0] for index, each in enumerate(decoded.instructions) if each}
    leaving = {
        index for index, kind in lasts.items() if kind == op.CALL or kind >= op.CALL_REGISTER
    }
    assert leaving <= set(decoded.controls)
