"""Where a call goes on if it throws: the call-site tables of the Itanium exception ABI."""

import struct

from machoscope.base.errors import FormatError

from .address_space import AddressSpace
from .relocations import Relocations
from .stream import Stream

_UNWIND_HEADER = struct.Struct("<7I")
_UNWIND_INDEX = struct.Struct("<3I")
_PAIR = struct.Struct("<2I")
_COMPACT_ENTRY_SIZE, _COMPACT_TABLE_FIELD = 32, 24
_OMITTED, _ULEB = 0xFF, 0x01
_LONGEST_HEADER = 32


def read_exception_tables(space: AddressSpace) -> dict[int, int]:
    """The address of each function's table, by the function's. Raises FormatError."""
    macho = space.macho
    tables: dict[int, int] = {}
    for section in macho.sections_named("__unwind_info")[:1]:
        *_, index, count = space.unpack(_UNWIND_HEADER, section.address)
        if count:
            first, last = (
                space.unpack(_UNWIND_INDEX, section.address + index + n * _UNWIND_INDEX.size)[2]
                for n in (0, count - 1)
            )
            pairs = space.read(section.address + first, max(0, last - first) & ~7)
            base = macho.base_address
            tables.update((base + f, base + table) for f, table in _PAIR.iter_unpack(pairs))
    for section in macho.sections_named("__compact_unwind")[:1]:
        pointers = dict(Relocations(macho, space.stored, space.symbols).iter_pointers_of(section))
        for slot, function in pointers.items():
            table = pointers.get(slot + _COMPACT_TABLE_FIELD)
            is_entry = (slot - section.address) % _COMPACT_ENTRY_SIZE == 0
            if is_entry and isinstance(function, int) and isinstance(table, int):
                tables[function] = table
    return tables


def read_handlers(space: AddressSpace, table: int, most_bytes: int) -> list[tuple[int, int, int]]:
    """(start, end, handler) of each range that has a handler, counted from the function's start."""
    header = Stream(space.read(table, min(_LONGEST_HEADER, space.room(table))))
    if header.byte() != _OMITTED:
        raise FormatError("its handlers do not count from the function")
    if header.byte() != _OMITTED:
        header.uleb()
    encoding, size = header.byte(), header.uleb()
    if size > most_bytes:
        raise FormatError("it is too long for its function")
    stream = Stream(space.read(table + header.position, size))

    def number() -> int:
        if encoding == _ULEB:
            return stream.uleb()
        return int.from_bytes([stream.byte() for _ in range(4)], "little")

    ranges = []
    while stream.position < size:
        start, length, handler = number(), number(), number()
        stream.uleb()
        if handler:
            ranges.append((start, start + length, handler))
    return ranges
