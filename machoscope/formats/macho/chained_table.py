"""The tables behind LC_DYLD_CHAINED_FIXUPS: imports, and where each chain starts."""

import struct
from collections.abc import Iterator
from typing import NamedTuple

from machoscope.base.errors import FormatError

from .model import Import, MachO
from .stream import c_string

_IMPORT_ENTRIES = {1: struct.Struct("<I"), 2: struct.Struct("<Ii"), 3: struct.Struct("<Qq")}
_NO_CHAIN = 0xFFFF
_MORE_STARTS = 0x8000


class _SegmentStarts(NamedTuple):
    page_size: int
    pointer_format: int
    segment_offset: int
    max_valid_pointer: int
    page_count: int
    pages_at: int


class ChainedTable:
    """The payload of LC_DYLD_CHAINED_FIXUPS. Damage raises FormatError."""

    def __init__(self, macho: MachO, data: bytes) -> None:
        self._macho = macho
        self._data = data
        version, starts, *self._import_fields = self._unpack("<7I", 0)
        if version:
            raise FormatError(f"unknown version {version}")
        (count,) = self._unpack("<I", starts)
        offsets = self._unpack(f"<{count}I", starts + 4)
        # A tool may drop a segment and leave its entry, which is harmless if it has no chains.
        if any(offsets[len(macho.segments) :]):
            raise FormatError(f"chains in {count:,} segments, but there are {len(macho.segments)}")
        self._segments = [
            _SegmentStarts._make((*self._unpack("<4xHHQIH", starts + at), starts + at + 22))
            for at in offsets
            if at
        ]
        formats = {segment.pointer_format for segment in self._segments}
        if len(formats) > 1:  # dyld refuses these too
            raise FormatError("segments differ in their pointer format")
        self.pointer_format = formats.pop() if formats else None
        self.max_valid_pointer = max((s.max_valid_pointer for s in self._segments), default=0)

    def _unpack(self, layout: str, offset: int) -> tuple[int, ...]:
        if offset + struct.calcsize(layout) > len(self._data):
            raise FormatError(f"offset {offset:#x} lies outside the table")
        return struct.unpack_from(layout, self._data, offset)

    def iter_imports(self) -> Iterator[Import]:
        """The imported symbols, in the order by which binds number them."""
        start, names, count, import_format, names_format = self._import_fields
        if import_format not in _IMPORT_ENTRIES or names_format:
            raise FormatError(f"unknown import format {import_format} (names: {names_format})")
        entry = _IMPORT_ENTRIES[import_format]
        if start + count * entry.size > len(self._data):
            raise FormatError(f"{count:,} imports do not fit in the table")
        library_bits, name_shift = (16, 32) if import_format == 3 else (8, 9)
        libraries = 1 << library_bits
        symbols: dict[int, str] = {}
        budget = 16 * len(self._data)
        for word, *addend in entry.iter_unpack(self._data[start : start + count * entry.size]):
            ordinal, name = word % libraries, word >> name_shift
            if name not in symbols:
                symbols[name] = c_string(self._data, names + name)[0]
                budget -= len(symbols[name])
                if budget < 0:
                    raise FormatError("the imports' names overlap")
            yield Import(
                symbols[name],
                ordinal - libraries if ordinal > libraries - 16 else ordinal,
                bool(word & libraries),
                addend[0] if addend else 0,
            )

    def iter_chain_starts(self) -> Iterator[int]:
        """The address of the first slot of every chain."""
        for segment in self._segments:
            first_page = self._macho.base_address + segment.segment_offset
            starts = self._unpack(f"<{segment.page_count}H", segment.pages_at)
            for index, start in enumerate(starts):
                page = first_page + index * segment.page_size
                if start == _NO_CHAIN:
                    continue
                if start & _MORE_STARTS and self._macho.pointer_size == 4:
                    yield from self._extra_starts(segment, page, start - _MORE_STARTS)
                else:
                    yield page + start

    def _extra_starts(self, segment: _SegmentStarts, page: int, index: int) -> Iterator[int]:
        """A page's several starts, since 32-bit links are short. A flag marks the last."""
        while True:
            (start,) = self._unpack("<H", segment.pages_at + 2 * index)
            yield page + (start & ~_MORE_STARTS)
            if start & _MORE_STARTS:
                return
            index += 1
