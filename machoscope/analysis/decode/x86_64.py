"""Decode x86_64 into operations. capstone has wheels for every system, so it does the decoding."""

import struct
from typing import Any

import capstone

from .operations import (
    BRANCH,
    CALL,
    CALL_REGISTER,
    JUMP,
    RELATIVE,
    Decoded,
    Instruction,
    Processor,
)
from .x86_64_operands import RAX, RDI
from .x86_64_translation import translate

_MOST_KEPT = 1 << 16
# Operations do not depend on the address. From here, no branch leads out of the address space.
_ORIGIN = 1 << 40
# In bytes.
_DISTANCE, _LONGEST = 4, 16
_PREFIXES = b"\x26\x2e\x36\x3e\x64\x65\x66\x67\x9b\xf0\xf2\xf3" + bytes(range(0x40, 0x50))

_decoder = capstone.Cs(capstone.CS_ARCH_X86, capstone.CS_MODE_64)
_decoder.skipdata = True  # a real instruction may start at the next byte
_read_distance = struct.Struct("<i").unpack_from


# An instruction's operations, its size, whether it calls or leaves its block, and whether its first
# operation still needs the distance from its last bytes.
_Known = tuple[Instruction, int, bool, bool]


class _Met:
    """The instructions so far, as a tree by their bytes. None starts with another.

    One that ends in a 32-bit distance seldom recurs, so it goes by the bytes before that.
    """

    def __init__(self) -> None:
        self.tree: dict[int, Any] = {}
        self.count = 0

    def add(self, encoding: bytes, known: _Known) -> None:
        if self.count >= _MOST_KEPT:
            self.tree.clear()
            self.count = 0
        self.count += 1
        node = self.tree
        for byte in encoding[:-1]:
            node = node.setdefault(byte, {})
        node[encoding[-1]] = known


_met = _Met()


def decode(code: bytes, address: int) -> Decoded:
    """The operations of each instruction in `code`, which lies at `address`."""
    addresses: list[int] = []
    instructions: list[Instruction] = []
    controls: list[int] = []
    start, end, padded, tree = 0, len(code), code + bytes(_LONGEST), _met.tree
    while start < end:
        known, at = tree.get(padded[start]), start
        while type(known) is dict:
            at += 1
            known = known.get(padded[at])
        if known is None or start + known[1] > end:
            known = _decode_one(code[start : start + _LONGEST])
        operations, size, is_control, needs_distance = known
        if is_control:
            controls.append(len(addresses))
        addresses.append(address + start)
        start += size
        if needs_distance:
            (kind, a, b, c, _), distance = operations[0], _read_distance(code, at + 1)[0] + size
            first = (kind, a, distance, c, 0) if kind == RELATIVE else (kind, distance, b, c, 0)
            operations = (first, *operations[1:])
        instructions.append(operations)
    return Decoded(addresses, instructions, controls)


def _decode_one(code: bytes) -> _Known:
    ((at, size, mnemonic, operands),) = _decoder.disasm_lite(code, _ORIGIN, 1)
    encoding, operations = code[:size], translate(at, size, mnemonic, operands)
    last = operations[-1][0] if operations else None
    is_control = last is not None and (last == CALL or last >= CALL_REGISTER)
    # Whether a stray byte or a prefix stands alone depends on what follows it.
    if mnemonic != ".byte" and encoding.strip(_PREFIXES):
        has_distance = _ends_in_distance(encoding, operations, operands)
        key = encoding[:-_DISTANCE] if has_distance else encoding
        _met.add(key, (operations, size, is_control, has_distance))
    return operations, size, is_control, False


def _ends_in_distance(encoding: bytes, operations: Instruction, operands: str) -> bool:
    if len(encoding) <= _DISTANCE or not operations:
        return False
    kind, a, b, _, _ = operations[0]
    distance: int = _read_distance(encoding[-_DISTANCE:])[0] + len(encoding)
    if kind in (CALL, JUMP, BRANCH):
        return a == distance
    # An immediate follows the distance, and might happen to equal it.
    has_immediate = operands.rpartition(", ")[2].lstrip("-")[:1].isdigit()
    return kind == RELATIVE and b == distance and not has_immediate


PROCESSOR = Processor(decode, argument_count=6, result=RAX, result_address=RDI, context=21)
