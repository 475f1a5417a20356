"""The slots through which stubs reach other images. A lazy one has no fixup that names it."""

import struct

from .address_space import AddressSpace
from .model import Import

_LAZY_POINTERS = 0x7
_NOT_A_SYMBOL = 0xC0000000


def read_import_slots(space: AddressSpace) -> dict[int, int | Import]:
    """What each lazy slot holds once it is bound, from the indirect symbol table."""
    table = space.macho.table(space.stored, "indirect symbol")
    slots: dict[int, int | Import] = {}
    room = len(table) // 4
    for section in space.macho.sections:
        if section.flags & 0xFF == _LAZY_POINTERS:
            count = min(section.size // space.pointer_size, room)
            room -= count
            entries = table[4 * section.first_indirect :][: 4 * count]
            for position, (index,) in enumerate(struct.iter_unpack("<I", entries)):
                if not index & _NOT_A_SYMBOL:
                    symbol = space.symbols[index]
                    target = symbol.value if symbol.defined else space.symbols.as_import(symbol, 0)
                    slots[section.address + position * space.pointer_size] = target
    return slots
