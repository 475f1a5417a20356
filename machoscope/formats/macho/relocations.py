"""Pointers in object files, and in images older than dyld info."""

import struct
from collections.abc import Iterator

from machoscope.base.errors import FormatError

from .model import Contents, Import, MachO, Section
from .regions import Regions
from .symbols import Symbols

_RECORD = struct.Struct("<II")
_SCATTERED = 0x80000000
_PLAIN_POINTER = 0
_ARM64_AUTHENTICATED_POINTER = 11
_N_ARM_THUMB_DEF = 0x8
_MH_SPLIT_SEGS = 0x20
_DEBUG_SECTION = 0x02000000

Slots = Iterator[tuple[int, int | Import]]


class Relocations:
    """Reads `relocation_info` records as slots and their targets. Damage raises FormatError."""

    def __init__(self, macho: MachO, contents: Contents, symbols: Symbols) -> None:
        self._macho = macho
        self._contents = contents
        self._symbols = symbols
        self._regions = Regions(macho, len(contents))
        self._word = struct.Struct("<Q" if macho.pointer_size == 8 else "<I")
        self._pointer_length = macho.pointer_size.bit_length() - 1
        self._subtractor = {"arm64": 1, "x86_6": 5}.get(macho.arch[:5])

    def _stored(self, address: int) -> int:
        offset = self._regions.file_offset(address, self._word.size)
        return int(self._word.unpack_from(self._contents, offset)[0])

    def iter_object_pointers(self) -> Slots:
        """The pointers in all of an object file's sections that may hold metadata."""
        sections = [s for s in self._macho.sections if s.relocation_count and _may_hold_metadata(s)]
        if sum(section.relocation_count for section in sections) * 8 > len(self._contents):
            raise FormatError("more are stated than the file has room for")
        for section in sections:
            yield from self.iter_pointers_of(section)

    def iter_pointers_of(self, section: Section) -> Slots:
        """The pointers that one section's relocations fill in, each with its target."""
        end = section.relocation_offset + 8 * section.relocation_count
        if end > len(self._contents):
            raise FormatError(f"those of {section.name} end past the end of the file")
        records = bytes(self._contents[section.relocation_offset : end])
        return self._iter_pointers(records, section.address)

    def iter_image_pointers(self, table: str) -> Slots:
        """A linked image's relocated slots and targets. The base is dyld's `getRelocBase`."""
        macho = self._macho
        if macho.arch.startswith("x86_64") or macho.flags & _MH_SPLIT_SEGS:
            base = next((s.address for s in macho.segments if s.writable), 0)
        else:
            base = macho.segments[0].address
        return self._iter_pointers(macho.table(self._contents, table), base)

    def _iter_pointers(self, records: bytes, base: int) -> Slots:
        in_difference = False
        for first, second in _RECORD.iter_unpack(records):
            if first & _SCATTERED and self._subtractor is None:
                # The slot already holds the whole target; the record only names its atom.
                if first >> 24 & 0x7F == self._pointer_length << 4 | _PLAIN_POINTER:
                    slot = base + (first & 0xFFFFFF)
                    yield slot, self._stored(slot)
                continue
            kind = second >> 28
            was_in_difference, in_difference = in_difference, kind == self._subtractor
            if was_in_difference or second >> 24 & 7 != self._pointer_length << 1:
                continue
            authenticated = kind == _ARM64_AUTHENTICATED_POINTER and self._subtractor == 1
            if kind != _PLAIN_POINTER and not authenticated:
                continue
            slot = base + first
            if first & _SCATTERED:  # here it is only the sign of r_address
                slot -= 1 << 32
            stored = self._stored(slot)
            if authenticated:
                stored &= 0xFFFFFFFF
            if second >> 27 & 1:  # r_extern
                yield slot, self._symbol_target(second & 0xFFFFFF, stored)
            else:
                yield slot, stored

    def _symbol_target(self, symbol_index: int, addend: int) -> int | Import:
        symbol = self._symbols[symbol_index]
        if not symbol.defined:
            return self._symbols.as_import(symbol, addend)
        address = (symbol.value + addend) % (1 << 8 * self._word.size)
        if self._macho.arch.startswith("armv") and symbol.description & _N_ARM_THUMB_DEF:
            address |= 1
        return address


def _may_hold_metadata(section: Section) -> bool:
    unwinding = section.name in ("__eh_frame", "__compact_unwind")
    return not (section.holds_code or section.flags & _DEBUG_SECTION or unwinding)
