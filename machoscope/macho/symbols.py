"""The symbol table and the export trie, each decoded only when asked."""

import struct
from collections.abc import Iterator
from functools import cached_property
from typing import NamedTuple

from ..base.diagnostics import DiagnosticLog
from ..base.limits import MAX_LONG_STRING_BYTES
from ..errors import FormatError
from .model import (
    ORDINAL_EXECUTABLE,
    ORDINAL_FLAT,
    ORDINAL_SELF,
    ORDINAL_WEAK_DEFINITION,
    Contents,
    Import,
    MachO,
)
from .stream import Stream, c_string

_N_STAB = 0xE0
_N_TYPE = 0x0E
_N_SECT = 0x0E
_N_EXT = 0x01
_N_WEAK_REF = 0x40
_MH_TWOLEVEL = 0x80
_EXPORT_REEXPORT = 0x08
_REEXPORTED = -1


class Symbol(NamedTuple):
    name: str
    type: int
    section: int
    description: int
    value: int

    @property
    def defined(self) -> bool:
        return self.type & (_N_STAB | _N_TYPE) == _N_SECT

    @property
    def external(self) -> bool:
        return self.type & (_N_STAB | _N_EXT) == _N_EXT


class Symbols:
    def __init__(self, macho: MachO, contents: Contents, log: DiagnosticLog) -> None:
        self._macho = macho
        self._contents = contents
        self._log = log
        self._entry = struct.Struct("<IBBHQ" if macho.pointer_size == 8 else "<IBBHI")

    @cached_property
    def _entries(self) -> bytes:
        return self._macho.table(self._contents, "symbol")

    @cached_property
    def _names(self) -> bytes:
        return self._macho.table(self._contents, "string")

    @cached_property
    def _trie(self) -> bytes:
        return self._macho.table(self._contents, "export")

    def __len__(self) -> int:
        return self._macho.tables.get("symbol", (0, 0))[1] // self._entry.size

    def __getitem__(self, index: int) -> Symbol:
        if index >= len(self):
            raise FormatError(f"symbol {index:,} is asked for, but there are {len(self):,}")
        name, *rest = self._entry.unpack_from(self._entries, index * self._entry.size)
        return Symbol(c_string(self._names, name)[0], *rest)

    def __iter__(self) -> Iterator[Symbol]:
        # Sound names lie side by side, or share tails; far more text than that is an attack.
        budget = 16 * len(self._names) + (1 << 24)
        for index in range(len(self)):
            symbol = self[index]
            budget -= len(symbol.name)
            if budget < 0:
                raise FormatError("the symbols' names overlap")
            yield symbol

    @cached_property
    def defined(self) -> list[Symbol]:
        try:
            return [symbol for symbol in self if symbol.defined]
        except FormatError as error:
            self._log.failed("symbol table", None, error)
            return []

    @cached_property
    def _names_by_address(self) -> dict[int, list[str]]:
        names: dict[int, list[str]] = {}
        for symbol in self.defined:
            names.setdefault(symbol.value, []).append(symbol.name)
        return names

    def names_at(self, address: int) -> list[str]:
        return self._names_by_address.get(address, [])

    @cached_property
    def _external_addresses(self) -> dict[str, int]:
        return {symbol.name: symbol.value for symbol in self.defined if symbol.external}

    def exported_address(self, name: str) -> int | None:
        found = self._export(name)
        return None if found == _REEXPORTED else found

    def exports(self, name: str) -> bool:
        """Whether the image defines the symbol, or passes it on from another library."""
        return self._export(name) is not None

    def _export(self, name: str) -> int | None:
        if "export" not in self._macho.tables:
            return self._external_addresses.get(name)
        try:
            return self._search_trie(name)
        except FormatError as error:
            self._log.failed("export trie", None, error)
            return None

    def _search_trie(self, name: str) -> int | None:
        stream = Stream(self._trie)
        while name:
            terminal_size = stream.uleb()
            stream.position += terminal_size
            for _ in range(stream.byte()):
                edge, child = stream.string(), stream.uleb()
                if edge and name.startswith(edge):
                    name, stream.position = name[len(edge) :], child
                    break
            else:
                return None
        if not stream.uleb():
            return None
        if stream.uleb() & _EXPORT_REEXPORT:
            return _REEXPORTED
        return self._macho.base_address + stream.uleb()

    def exports_starting(self, *prefixes: str) -> list[str]:
        if "export" not in self._macho.tables:
            return [name for name in self._external_addresses if name.startswith(prefixes)]
        try:
            return list(self._iter_trie(prefixes))
        except FormatError as error:
            self._log.failed("export trie", None, error)
            return []

    def _iter_trie(self, prefixes: tuple[str, ...]) -> Iterator[str]:
        stream, pending = Stream(self._trie), [("", 0)]
        seen, budget = set(), MAX_LONG_STRING_BYTES
        while pending:
            name, stream.position = pending.pop()
            wanted = name.startswith(prefixes)
            if not (wanted or any(prefix.startswith(name) for prefix in prefixes)):
                continue
            if stream.position in seen or budget < 0:
                raise FormatError("its branches loop or overlap")
            seen.add(stream.position)
            if terminal_size := stream.uleb():
                stream.position += terminal_size
                if wanted:
                    yield name
            for _ in range(stream.byte()):
                pending.append((name + stream.string(), stream.uleb()))
                budget -= len(pending[-1][0]) + 16

    def mentions(self, name: str) -> bool:
        """Whether a symbol's name ends so. Imports stay in the table of a stripped file."""
        return name.encode() + b"\0" in self._names

    def localize(self, imported: Import) -> int | Import:
        """A bind may name a symbol of this very image (dyld's `Loader::resolveSymbol`)."""
        if imported.ordinal in (ORDINAL_SELF, ORDINAL_FLAT, ORDINAL_WEAK_DEFINITION):
            address = self.exported_address(imported.symbol)
            if address is not None:
                return address + imported.addend
        return imported

    def as_import(self, symbol: Symbol, addend: int) -> Import:
        """An undefined symbol, with the library that its description names."""
        ordinal = symbol.description >> 8 if self._macho.flags & _MH_TWOLEVEL else ORDINAL_FLAT
        ordinal = {0xFE: ORDINAL_FLAT, 0xFF: ORDINAL_EXECUTABLE}.get(ordinal, ordinal)
        return Import(symbol.name, ordinal, bool(symbol.description & _N_WEAK_REF), addend)
