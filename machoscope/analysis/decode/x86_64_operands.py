"""The operands of an x86_64 instruction, from its text in Intel's syntax.

capstone's text is many times quicker to get from Python than its structured details.
"""

import re
from functools import lru_cache
from typing import NamedTuple

from .operations import FRAME, SCRATCH, STACK, SUM, UNKNOWN, ZERO, Instruction

RDI, RSI, RDX, RCX, RAX, R11, RBX = 0, 1, 2, 3, 8, 10, 19
_NAMES = {
    RDI: "rdi edi di dil",
    RSI: "rsi esi si sil",
    RDX: "rdx edx dx dl",
    RCX: "rcx ecx cx cl",
    RAX: "rax eax ax al",
    RBX: "rbx ebx bx bl",
    FRAME: "rbp ebp bp bpl",
    STACK: "rsp esp sp spl",
}
for _name, _number in zip(range(8, 16), (4, 5, 9, R11, 20, 21, 22, 23), strict=True):
    _NAMES[_number] = f"r{_name} r{_name}d r{_name}w r{_name}b"
_SIZES = {"byte": 1, "word": 2, "dword": 4, "qword": 8, "tbyte": 10, "xword": 10}
_SIZES |= {"xmmword": 16, "ymmword": 32, "zmmword": 64}
_MEMORY = re.compile(r"(?:(\w+) ptr )?(?:ptr )?(?:(\w\w):)?\[(.*)\]")
_THREAD_SEGMENTS = ("fs", "gs")


class Register(NamedTuple):
    """A general register, or its low part."""

    number: int
    size: int


class HighByte(NamedTuple):
    """`ah` or its kin, which says nothing of the value that the register is known to hold."""

    number: int


class Memory(NamedTuple):
    """The register `base` plus `displacement`, once the `preparation` has run.

    One with no base counts from the end of the instruction. `size` is 0 where it is not stated.
    """

    preparation: Instruction
    base: int | None
    displacement: int
    size: int


# A number is an immediate, and a string is any other register, such as a vector.
Operand = Register | HighByte | Memory | int | str

_REGISTERS: dict[str, Register | HighByte] = {
    name: Register(number, size)
    for number, names in _NAMES.items()
    for name, size in zip(names.split(), (8, 4, 2, 1), strict=True)
}
_REGISTERS |= {"ah": HighByte(RAX), "bh": HighByte(RBX), "ch": HighByte(RCX), "dh": HighByte(RDX)}
_ADDRESS_PARTS = {names.split()[0]: number for number, names in _NAMES.items()} | {"riz": ZERO}


def signed(number: int, size: int = 8) -> int:
    """The number that the low `size` bytes hold in two's complement."""
    sign = 1 << 8 * size - 1
    return (number + sign) % (2 * sign) - sign


def parse_operands(text: str) -> list[Operand]:
    """Turn capstone's operand text into registers, memory references and immediates."""
    return list(map(_parse_operand, text.split(", "))) if text else []


@lru_cache(maxsize=1 << 14)
def _parse_operand(text: str) -> Operand:
    if text in _REGISTERS:
        return _REGISTERS[text]
    if memory := _MEMORY.match(text):
        size = _SIZES.get(memory[1], 0)
        if memory[2] in _THREAD_SEGMENTS:
            return Memory((), UNKNOWN, 0, size)
        return _memory_at(memory[3], size)
    try:
        return int(text, 0)
    except ValueError:
        return text


def _memory_at(expression: str, size: int) -> Memory:
    base: int | None = ZERO
    index, shift, displacement = ZERO, 0, 0
    for position, term in enumerate(expression.replace(" - ", " + -").split(" + ")):
        name, _, scale = term.partition("*")
        if not name[0].isalpha():
            displacement = signed(int(name, 0))
        elif name == "rip":
            base = None
        elif name not in _ADDRESS_PARTS:  # a vector of indexes, or an address of 32 bits
            return Memory((), UNKNOWN, 0, size)
        elif position or scale:
            index, shift = _ADDRESS_PARTS[name], int(scale or 1).bit_length() - 1
        else:
            base = _ADDRESS_PARTS[name]
    if index == ZERO or base is None:
        return Memory((), base, displacement, size)
    return Memory(((SUM, SCRATCH, base, index, shift),), SCRATCH, displacement, size)
