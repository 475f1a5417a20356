"""Decode arm64 and its kin, by the encoding groups of the Arm Architecture Reference Manual."""

from array import array
from itertools import compress, count

from .operations import (
    ADD,
    BRANCH,
    CALL,
    CALL_REGISTER,
    COMPARE,
    CONSTANT,
    EQUAL,
    FLAGS,
    FORGET,
    JUMP,
    JUMP_REGISTER,
    LOAD,
    MOVE,
    NEGATE,
    NOT_EQUAL,
    OR,
    OTHER,
    RELATIVE,
    RETURN,
    SCRATCH,
    SCRATCH_2,
    SELECT,
    SET_IF,
    STORE,
    SUM,
    TRAP,
    UNKNOWN,
    ZERO,
    Decoded,
    Instruction,
    Operation,
    Processor,
)

_CONDITIONS = {0: EQUAL, 1: NOT_EQUAL}
_POST_INDEX, _PRE_INDEX = 1, 3
# The `immr` and `imms` fields of the masks 1 and 0xff, which keep a BOOL as it is.
_ONE, _LOW_BYTE = 0, 7
# With the `N` field too: the mask that widens a pointer of arm64_32, and the top bit alone.
_LOW_HALF, _TOP_BIT = 0x101F, 0x1040
_FIRST_CALL, _LAST_CALL = 0x94000000, 0x97FFFFFF
_MOST_KEPT = 1 << 17


def _op(kind: int, a: int = 0, b: int = 0, c: int = 0, d: int = 0) -> Operation:
    return kind, a, b, c, d


def _signed(word: int, low: int, width: int) -> int:
    field = word >> low & (1 << width) - 1
    return field - (field >> width - 1 << width)


def _source(number: int) -> int:
    """A register that is read where 31 means zero, not the stack pointer."""
    return ZERO if number & 31 == 31 else number & 31


def _target(number: int) -> int:
    """A register that is written where 31 discards the result."""
    return SCRATCH_2 if number & 31 == 31 else number & 31


def _forget(*registers: int) -> Instruction:
    return tuple(_op(FORGET, register) for register in registers)


def _with_immediate(word: int) -> Instruction:
    group, variant, base = word >> 23 & 7, word >> 29 & 3, word >> 5 & 31
    target = _target(word)
    if group < 2:
        distance = _signed(word, 5, 19) << 2 | variant
        if word >> 31:
            return (_op(RELATIVE, target, distance << 12, ~0xFFF),)
        return (_op(RELATIVE, target, distance, -1),)
    if group == 2:
        amount = (word >> 10 & 0xFFF) << (12 if word >> 22 & 1 else 0)
        if variant & 2:
            amount = -amount
        if variant & 1:
            return _op(COMPARE, base, -amount), _op(ADD, target, base, amount)
        return (_op(ADD, word & 31, base, amount) if amount else _op(MOVE, word & 31, base),)
    if group == 3:
        return _forget(word & 31)
    if group == 4:
        return _logical_immediate(word, variant)
    if group == 5 and variant == 2:
        return (_op(CONSTANT, target, (word >> 5 & 0xFFFF) << 16 * (word >> 21 & 3)),)
    if group == 6 and variant != 1 and not word >> 16 & 63:  # sxtw, uxtb and their kin
        return (_op(MOVE, target, _source(base)),)
    return _forget(target)


def _logical_immediate(word: int, variant: int) -> Instruction:
    source, mask = _source(word >> 5), word >> 10 & 0xFFF
    keeps_truth = mask in (_ONE, _LOW_BYTE) and word >> 22 & 1 == word >> 31
    if variant == 3:
        if keeps_truth:
            return _op(COMPARE, source, 0), _op(MOVE, _target(word), source)
        return _forget(FLAGS, _target(word))
    if variant == 0 and (keeps_truth or word >> 10 & 0x1FFF == _LOW_HALF):
        return (_op(MOVE, word & 31, source),)
    if variant == 1 and word >> 10 & 0x1FFF == _TOP_BIT and source != ZERO:
        return _op(CONSTANT, SCRATCH, 1 << 63), _op(OR, word & 31, source, SCRATCH)
    if keeps_truth and variant == 2 and mask == _ONE:
        return (_op(NEGATE, word & 31, source),)
    if variant == 1 and source == ZERO and (number := _bitmask(word)) is not None:
        return (_op(CONSTANT, word & 31, number),)
    return _forget(word & 31)


def _bitmask(word: int) -> int | None:
    """One run of ones in a register, which is how older compilers write 2, 4 or 24."""
    width, ones, turn = 64 if word >> 31 else 32, (word >> 10 & 63) + 1, word >> 16 & 63
    if word >> 22 & 1 != word >> 31 or ones >= width or turn >= width:
        return None
    number = ((1 << ones) - 1) << (-turn % width)
    return number if number < 1 << 31 else None


def _with_registers(word: int) -> Instruction:
    target, first, second = _target(word), _source(word >> 5), _source(word >> 16)
    variant, shift = word >> 29 & 3, word >> 10 & 63
    if word & 0x1F000000 == 0x0A000000:
        if word & 0x7FE0FFE0 == 0x2A0003E0:
            return (_op(MOVE, target, second),)
        if word & 0xFFE0FC00 == 0xAA000000:
            return (_op(OR, target, first, second),)
        return _forget(target, FLAGS) if variant == 3 else _forget(target)
    if word & 0x1F000000 == 0x0B000000:
        is_extended = word >> 21 & 1
        if variant & 1:
            return _forget(target, FLAGS)
        if is_extended and variant == 0:
            return (_op(SUM, word & 31, word >> 5 & 31, second, shift & 7),)
        if variant == 0 and not word >> 22 & 3:
            return (_op(SUM, target, first, second, shift),)
        return _forget(word & 31 if is_extended else target)
    if word & 0xFFE0E000 == 0x9A002000:  # addpt
        return (_op(SUM, word & 31, word >> 5 & 31, second, shift & 7),)
    if word & 0x7FE00C00 == 0x1A800000:
        return (_op(SELECT, target, second, first, _CONDITIONS.get(word >> 12 & 15, OTHER)),)
    if word & 0x7FFF0FE0 == 0x1A9F07E0:  # cset holds the opposite condition
        return (_op(SET_IF, target, _CONDITIONS.get(word >> 12 & 15 ^ 1, OTHER)),)
    if word & 0xFFFF0C10 == 0xFA400800:  # ccmp with zero, whose flags depend on an earlier test too
        return _op(COMPARE, first, 0), *_forget(FLAGS)
    if word & 0x1FE00000 == 0x1A400000:
        return _forget(FLAGS)
    if word & 0xFFFF0000 == 0xDAC10000:  # a signed pointer still points at the same
        return ()
    if word & 0x7FE0FC00 == 0x1AC01400 or word & 0x7FE0FC00 == 0x1AC01000:  # gmi, irg
        return _forget(word & 31)
    return _forget(target, FLAGS) if variant & 1 else _forget(target)


def _control(word: int) -> Instruction:
    if word & 0x7C000000 == 0x14000000:
        return (_op(CALL if word >> 31 else JUMP, _signed(word, 0, 26) * 4),)
    if word & 0x7E000000 == 0x34000000:
        return (_op(BRANCH, _signed(word, 5, 19) * 4, _source(word), _CONDITIONS[word >> 24 & 1]),)
    if word & 0x7E000000 == 0x36000000:
        condition = OTHER if word & 0x80F80000 else _CONDITIONS[word >> 24 & 1]
        return (_op(BRANCH, _signed(word, 5, 14) * 4, _source(word), condition),)
    if word & 0xFF000000 == 0x54000000:
        return (_op(BRANCH, _signed(word, 5, 19) * 4, FLAGS, _CONDITIONS.get(word & 15, OTHER)),)
    if word & 0xFFC0001F == 0x5500001F:  # retaasppc, retabsppc
        return (_op(RETURN),)
    if word & 0xFE000000 == 0xD6000000:
        kinds = {0: JUMP_REGISTER, 1: CALL_REGISTER, 2: RETURN}
        return (_op(kinds.get(word >> 21 & 7, TRAP), _source(word >> 5)),)
    if word & 0xFFE0001F == 0xD4000001:  # svc
        return _forget(0, 1, FLAGS)
    if word & 0xFFFFF01F == 0xD503201F:  # nop and the other hints
        return ()
    if word & 0xFFC00000 == 0xD5000000:
        return _forget(_target(word), FLAGS) if word >> 21 & 1 else _forget(FLAGS)
    return (_op(TRAP),)


def _access(
    word: int, is_load: bool, register: int, base: int, offset: int, size: int
) -> Instruction:
    if word >> 26 & 1:  # a vector register
        return () if is_load else (_op(STORE, UNKNOWN, base, offset, size),)
    if is_load:
        return (_op(LOAD, _target(register), base, offset, size),)
    return (_op(STORE, _source(register), base, offset, size),)


def _pair(word: int) -> Instruction:
    base, mode, is_load = word >> 5 & 31, word >> 23 & 3, bool(word >> 22 & 1)
    size = 4 << (word >> 30 if word >> 26 & 1 else word >> 31)
    step = _signed(word, 15, 7) * size
    offset = 0 if mode == _POST_INDEX else step
    first = _access(word, is_load, word, base, offset, size)
    second = _access(word, is_load, word >> 10, base, offset + size, size)
    both = second + first if is_load and word & 31 == base else first + second
    return (*both, _op(ADD, base, base, step)) if mode & 1 else both


def _single(word: int) -> Instruction:
    base, scale, variant, mode = word >> 5 & 31, word >> 30, word >> 22 & 3, word >> 10 & 3
    is_load = bool(variant)
    if word >> 26 & 1:
        scale, is_load = scale + (variant & 2) * 2, bool(variant & 1)
    elif word & 0x01200000 == 0x00200000 and mode != 2:  # atomic, or through a signed pointer
        written = _forget(_target(word), base) if mode == 3 else _forget(_target(word))
        return (_op(STORE, UNKNOWN, base, 0, 8), *written) if mode == 0 else written
    elif scale == 3 and variant == 2:  # prefetch
        return ()
    size = 1 << scale
    if word >> 24 & 1:
        return _access(word, is_load, word, base, (word >> 10 & 0xFFF) * size, size)
    if word >> 21 & 1:
        place = _op(SUM, SCRATCH, base, _source(word >> 16), scale if word >> 12 & 1 else 0)
        return place, *_access(word, is_load, word, SCRATCH, 0, size)
    step = _signed(word, 12, 9)
    access = _access(word, is_load, word, base, 0 if mode == _POST_INDEX else step, size)
    return (*access, _op(ADD, base, base, step)) if mode in (_POST_INDEX, _PRE_INDEX) else access


def _exclusive(word: int) -> Instruction:
    base, is_load = word >> 5 & 31, word >> 22 & 1
    is_ordered, is_pair = word >> 23 & 1, word >> 21 & 1
    if not is_pair and (is_load or is_ordered):
        return _access(word, bool(is_load), word, base, 0, 1 << (word >> 30))
    store, status = _op(STORE, UNKNOWN, base, 0, 16), word >> 16
    if is_pair and not is_ordered and not word >> 31:  # casp
        return store, *_forget(_target(status), _target(status + 1))
    if is_load and not is_ordered:
        return _forget(_target(word), _target(word >> 10))
    return store, *_forget(_target(status))


def _memory(word: int) -> Instruction:
    base = word >> 5 & 31
    if word & 0x3A000000 == 0x38000000:
        return _single(word)
    if word & 0x3A000000 == 0x28000000:
        return _pair(word)
    if word & 0x3B000000 == 0x18000000:
        if word >> 30 == 3:
            return ()
        place = _op(RELATIVE, SCRATCH, _signed(word, 5, 19) * 4, -1)
        return place, *_access(word, True, word, SCRATCH, 0, 8 if word >> 30 == 1 else 4)
    if word & 0x3F000000 == 0x08000000:
        return _exclusive(word)
    if word & 0xBE000000 == 0x0C000000:  # several vectors
        access = _access(word, bool(word >> 22 & 1), word, base, 0, 64)
        return access + _forget(base) if word >> 23 & 1 else access
    if word & 0x3F200C00 == 0x19000000:  # ldapur, stlur
        size = 1 << (word >> 30)
        return _access(word, bool(word >> 22 & 3), word, base, _signed(word, 12, 9), size)
    return _op(STORE, UNKNOWN, base, 0, 256), *_forget(_target(word), _target(word >> 16), base)


def _vector(word: int) -> Instruction:
    converts = word & 0x5F20FC00 == 0x1E200000 or word & 0x5F200000 == 0x1E000000
    if converts and word >> 16 & 7 not in (2, 3, 7):
        return _forget(_target(word), FLAGS)
    if word & 0xBFE0EC00 == 0x0E002C00:  # umov, smov
        return _forget(_target(word))
    if word & 0x5F203C00 == 0x1E202000 or word & 0x5F200C00 == 0x1E200400:  # fcmp, fccmp
        return _forget(FLAGS)
    return ()


def decode_word(word: int) -> Instruction:
    """The operations of one instruction. A group of encodings that is not known gives a trap."""
    group = word >> 25 & 15
    if group & 14 == 8:
        return _with_immediate(word)
    if group & 14 == 10:
        return _control(word)
    if group & 5 == 4:
        return _memory(word)
    if group & 7 == 5:
        return _with_registers(word)
    if group & 7 == 7:
        return _vector(word)
    return (_op(TRAP),)


class _Decodings(dict[int, Instruction]):
    def __missing__(self, word: int) -> Instruction:
        if len(self) >= _MOST_KEPT:
            self.clear()
        instruction = self[word] = decode_word(word)
        return instruction


_decodings = _Decodings()
# By a word's top byte, whether it is among the branches, or in no known group.
_MAY_LEAVE = bytes(top >> 1 & 15 in (0, 1, 2, 3, 10, 11) for top in range(256))


def _decode(code: bytes, address: int) -> Decoded:
    size = len(code) & ~3
    instructions = [
        # A call is seldom the same word twice, so it is not worth keeping.
        ((CALL, ((word & 0x3FFFFFF ^ 0x2000000) - 0x2000000) * 4, 0, 0, 0),)
        if _FIRST_CALL <= word <= _LAST_CALL
        else _decodings[word]
        for word in array("I", code[:size])
    ]
    controls = list(compress(count(), code[3::4].translate(_MAY_LEAVE)))
    return Decoded(list(range(address, address + size, 4)), instructions, controls)


PROCESSOR = Processor(_decode, argument_count=8, result=0, result_address=8, context=20)
