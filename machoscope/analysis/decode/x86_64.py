"""Decode x86_64 into operations. capstone has wheels for every system, so it does the decoding."""

import struct

import capstone

from .operations import (
    BRANCH,
    CALL,
    CALL_REGISTER,
    JUMP,
    RELATIVE,
    Decoded,
    Instruction,
    Operation,
    Processor,
)
from .x86_64_operands import RAX, RDI
from .x86_64_translation import translate

_CACHE_LIMIT = 1 << 17
# Operations do not depend on the address. From here, no branch leads out of the address space.
_ORIGIN = 1 << 40
# In bytes.
_HEAD, _DISTANCE, _LONGEST = 3, 4, 16
_PREFIXES = b"\x26\x2e\x36\x3e\x64\x65\x66\x67\x9b\xf0\xf2\xf3" + bytes(range(0x40, 0x50))

_decoder = capstone.Cs(capstone.CS_ARCH_X86, capstone.CS_MODE_64)
_decoder.skipdata = True  # a real instruction may start at the next byte
# An instruction's operations, and whether it calls or leaves its block.
_cache: dict[bytes, tuple[Instruction, bool]] = {}
# By their first bytes, the sizes of the instructions that were met.
_sizes: dict[bytes, list[int]] = {}
# An instruction that ends in a 32-bit distance seldom recurs, but the bytes before that do.
# They give the operation that takes the distance, and the operations after it.
_templates: dict[bytes, tuple[Operation, Instruction, bool]] = {}
_read_distance = struct.Struct("<i").unpack_from


def decode(code: bytes, address: int) -> Decoded:
    """The operations of each instruction in `code`, which lies at `address`."""
    addresses: list[int] = []
    instructions: list[Instruction] = []
    controls: list[int] = []
    start, end = 0, len(code)
    while start < end:
        # No instruction starts with another, so one that was met before needs no decoder.
        head = code[start : start + _HEAD]
        for size in _sizes.get(head) or _sizes.get(head[:1]) or _sizes.get(head[:2]) or ():
            following = start + size
            if following > end:
                continue
            if known := _cache.get(code[start:following]):
                operations, is_control = known
                break
            if size > _DISTANCE and (
                template := _templates.get(code[start : following - _DISTANCE])
            ):
                (kind, a, b, c, _), rest, is_control = template
                distance = _read_distance(code, following - _DISTANCE)[0] + size
                if kind == RELATIVE:
                    operations = ((kind, a, distance, c, 0), *rest)
                else:
                    operations = ((kind, distance, b, c, 0),)
                break
        else:
            operations, is_control, size = _decode_one(code[start : start + _LONGEST])
        if is_control:
            controls.append(len(addresses))
        addresses.append(address + start)
        instructions.append(operations)
        start += size
    return Decoded(addresses, instructions, controls)


def _decode_one(code: bytes) -> tuple[Instruction, bool, int]:
    ((at, size, mnemonic, operands),) = _decoder.disasm_lite(code, _ORIGIN, 1)
    if len(_cache) + len(_templates) + len(_sizes) >= _CACHE_LIMIT:
        _cache.clear()
        _templates.clear()
        _sizes.clear()
    encoding, operations = code[:size], translate(at, size, mnemonic, operands)
    last = operations[-1][0] if operations else None
    is_control = last is not None and (last == CALL or last >= CALL_REGISTER)
    # Whether a stray byte or a prefix stands alone depends on what follows it.
    if mnemonic != ".byte" and encoding.strip(_PREFIXES):
        if _ends_in_distance(encoding, operations, operands):
            encoding = encoding[:-_DISTANCE]
            _templates[encoding] = operations[0], operations[1:], is_control
        else:
            _cache[encoding] = operations, is_control
        if size not in (sizes := _sizes.setdefault(encoding[:_HEAD], [])):
            sizes.append(size)
    return operations, is_control, size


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
