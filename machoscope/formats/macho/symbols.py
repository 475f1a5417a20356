"""The symbol table and the export trie, each decoded only when asked."""

import struct
from array import array
from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from functools import cached_property
from itertools import compress, repeat
from operator import itemgetter
from typing import NamedTuple

from machoscope.base.diagnostics import DiagnosticLog
from machoscope.base.errors import FormatError
from machoscope.base.limits import MAX_LONG_STRING_BYTES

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
_DEFINED = _N_STAB | _N_TYPE
_TYPE_OFFSET = 4
# By an entry's type.
_IS_DEFINED = bytes(kind & _DEFINED == _N_SECT for kind in range(256))
_IS_UNDEFINED = bytes(kind == _N_EXT for kind in range(256))
_N_WEAK_REF = 0x40
_MH_TWOLEVEL = 0x80
_EXPORT_REEXPORT = 0x08
_MOST_NODES_KEPT = 4096


class Symbol(NamedTuple):
    """An `nlist` entry, with its name read from the string table."""

    name: str
    type: int
    section: int
    description: int
    value: int

    @property
    def defined(self) -> bool:
        """Whether it lies in a section of this image, and is no debugging entry."""
        return self.type & _DEFINED == _N_SECT

    @property
    def external(self) -> bool:
        """Whether it has N_EXT, and is no debugging entry."""
        return self.type & (_N_STAB | _N_EXT) == _N_EXT

    @property
    def undefined(self) -> bool:
        """Whether it is an import. One with a value is a common block, which the image defines."""
        return self.type == _N_EXT and not self.value


# Where a node of the export trie has its export's flags, if it has one; and its edges.
_Node = tuple[int | None, list[tuple[str, int]]]


def _read_node(trie: bytes, position: int) -> _Node:
    stream = Stream(trie)
    stream.position = position
    terminal_size = stream.uleb()
    flags_at = stream.position if terminal_size else None
    stream.position += terminal_size
    return flags_at, [(stream.string(), stream.uleb()) for _ in range(stream.byte())]


class Symbols:
    """An image's symbols. Damage in a table is reported to the log, and gives no symbols."""

    def __init__(self, macho: MachO, contents: Contents, log: DiagnosticLog) -> None:
        self._macho = macho
        self._contents = contents
        self._log = log
        # The image's own definitions that it binds to by a flat lookup.
        self.flat_bound: set[int] = set()
        self._nodes: dict[int, _Node] = {}
        self._names_at: dict[int, list[str]] = {}
        # Sound names lie side by side or share tails, and each is read a few times at most.
        names_size = min(macho.tables.get("string", (0, 0))[1], len(contents))
        self._name_budget = 16 * names_size + (1 << 24)
        self._base_address = macho.base_address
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
        entries = list(self._entry.iter_unpack(self._entries))
        names = self._iter_names(entry[0] for entry in entries)
        return (Symbol(name, *entry[1:]) for name, entry in zip(names, entries, strict=True))

    @cached_property
    def defined(self) -> list[Symbol]:
        """The symbols that lie in the image's sections, in the table's order."""
        with self._log.catching("symbol table"):
            return [symbol for symbol in self if symbol.defined]
        return []

    @cached_property
    def _defined_entries(self) -> tuple[Sequence[int], Sequence[int]]:
        """The address of each defined symbol, ascending, and the offset of each one's name."""
        found = []
        with self._log.catching("symbol table"):
            found = [(at, name) for name, _, _, _, at in self._iter_entries(_IS_DEFINED)]
        found.sort(key=itemgetter(0))
        return array("Q", map(itemgetter(0), found)), array("I", map(itemgetter(1), found))

    def _iter_entries(self, is_wanted: bytes) -> Iterator[tuple[int, int, int, int, int]]:
        """Those of some types. Most entries are a debugger's, and are not worth unpacking."""
        entries, size = self._entries, self._entry.size
        wanted = entries[_TYPE_OFFSET::size].translate(is_wanted)
        offsets = compress(range(0, len(entries) - size + 1, size), wanted)
        return map(self._entry.unpack_from, repeat(entries), offsets)

    @property
    def defined_addresses(self) -> Sequence[int]:
        """The address of each defined symbol, ascending, without decoding any name."""
        return self._defined_entries[0]

    @property
    def may_name_methods(self) -> bool:
        """Whether any name looks like a method's. One search tells; false once stripped."""
        offset, size = self._macho.tables.get("string", (0, 0))
        return any(self._contents.find(sign, offset, offset + size) >= 0 for sign in (b"-[", b"+["))

    def names_at(self, address: int) -> list[str]:
        """The names defined at an address, in the table's order. No others are decoded."""
        if address not in self._names_at:
            addresses, names = self._defined_entries
            first = bisect_left(addresses, address)
            offsets = names[first : bisect_right(addresses, address, first)]
            if not offsets:
                return []
            try:
                self._names_at[address] = list(self._iter_names(offsets))
            except FormatError as error:
                self._log.failed("symbol table", None, error)
                self._names_at[address] = []
        return self._names_at[address]

    @cached_property
    def _external_addresses(self) -> dict[str, int]:
        return {symbol.name: symbol.value for symbol in self.defined if symbol.external}

    def exported_address(self, name: str) -> int | None:
        """The address of a symbol that the image itself defines and exports."""
        try:
            return self.find_export(name)
        except KeyError:
            return None

    def find_export(self, name: str) -> int | None:
        """An export's address, or None if it is passed on from another library; else KeyError."""
        if "export" not in self._macho.tables:
            return self._external_addresses[name]
        try:
            return self._terminal(self._search_trie(name))
        except FormatError as error:
            self._log.failed("export trie", None, error)
            raise KeyError(name) from error

    def is_exported(self, name: str) -> bool:
        """Whether the image itself offers the symbol, be it as an alias or as a number."""
        try:
            self.find_export(name)
        except KeyError:
            return "export" not in self._macho.tables and name in self._offered_names
        return True

    @cached_property
    def _offered_names(self) -> set[str]:
        with self._log.catching("symbol table"):
            return {symbol.name for symbol in self if symbol.external and symbol.type & _N_TYPE}
        return set()

    def reexport_of(self, name: str) -> tuple[int, str] | None:
        """For an export that is passed on, its library's ordinal and its name there."""
        if "export" not in self._macho.tables:
            return None
        with self._log.catching("export trie"), suppress(KeyError):
            stream = self._search_trie(name)
            if stream.uleb() & _EXPORT_REEXPORT:
                return stream.uleb(), stream.string() or name
        return None

    def _search_trie(self, name: str) -> Stream:
        """A stream at the export's flags (`MachOFile::trieWalk`).

        Apple's linker may end a name with an empty edge, where a longer name starts with it.
        """
        stream, rest = Stream(self._trie), name
        for _ in range(2 * len(name) + 2):  # enough for an empty edge after every letter
            if stream.position not in self._nodes:
                if len(self._nodes) >= _MOST_NODES_KEPT:
                    self._nodes.clear()
                self._nodes[stream.position] = _read_node(self._trie, stream.position)
            flags_at, edges = self._nodes[stream.position]
            if flags_at and not rest:
                stream.position = flags_at
                return stream
            for edge, child in edges:
                if rest.startswith(edge):
                    rest, stream.position = rest[len(edge) :], child
                    break
            else:
                raise KeyError(name)
        raise FormatError("its branches loop or overlap")

    def _terminal(self, stream: Stream) -> int | None:
        if stream.uleb() & _EXPORT_REEXPORT:
            return None
        return self._base_address + stream.uleb()

    def exports_starting(self, *prefixes: str) -> dict[str, int | None]:
        """The exports with any of the prefixes, each as `find_export` gives it."""
        if "export" not in self._macho.tables:
            return {n: at for n, at in self._external_addresses.items() if n.startswith(prefixes)}
        with self._log.catching("export trie"):
            return dict(self._iter_trie(prefixes))
        return {}

    @cached_property
    def exported_addresses(self) -> set[int]:
        """Those of all the image's own exports. No name is decoded."""
        if "export" not in self._macho.tables:
            return set(self._external_addresses.values())
        with self._log.catching("export trie"):
            return {address for address in self._iter_terminals() if address is not None}
        return set()

    def _iter_terminals(self) -> Iterator[int | None]:
        stream, pending, budget = Stream(self._trie), [0], len(self._trie)
        while pending:
            stream.position = start = pending.pop()
            if terminal_size := stream.uleb():
                children = stream.position + terminal_size
                yield self._terminal(stream)
                stream.position = children
            for _ in range(stream.byte()):
                stream.skip_string()
                pending.append(stream.uleb())
            budget -= stream.position - start
            if budget < 0:
                raise FormatError("its branches loop or overlap")

    def _iter_trie(self, prefixes: tuple[str, ...]) -> Iterator[tuple[str, int | None]]:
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
            flags_at, edges = _read_node(self._trie, stream.position)
            if flags_at and wanted:
                stream.position = flags_at
                yield name, self._terminal(stream)
            for edge, child in edges:
                pending.append((name + edge, child))
                budget -= len(pending[-1][0]) + 16

    def measure_local(self) -> tuple[int, int]:
        """How many symbols are local or for a debugger, and the bytes that only they take."""
        with self._log.catching("symbol table"):
            entries = list(self._entry.iter_unpack(self._entries))
            kept = {name for name, kind, *_ in entries if kind & (_N_STAB | _N_EXT) == _N_EXT}
            local = [name for name, kind, *_ in entries if kind & (_N_STAB | _N_EXT) != _N_EXT]
            names = sum(max(self._names.find(0, at) + 1 - at, 0) for at in set(local) - kept)
            return len(local), len(local) * self._entry.size + min(names, len(self._names))
        return 0, 0

    def imported_names(self) -> list[str]:
        """The undefined symbols, sorted. They stay in the table of a stripped file."""
        ends = (sum(self._macho.tables.get(table, ())) for table in ("symbol", "string"))
        if max(ends) > len(self._contents):
            return []  # the file has been reported as cut short
        with self._log.catching("symbol table"):
            entries = self._iter_entries(_IS_UNDEFINED)
            # An undefined symbol that has a value is a common block, which the image defines.
            offsets = {name for name, _, _, _, value in entries if not value}
            lazy = (name for load in self._macho.lazy_loads for name in load.symbols)
            return sorted({*self._iter_names(offsets), *lazy})
        return []

    def _iter_names(self, offsets: Iterable[int]) -> Iterator[str]:
        """The name at each offset, until there is more text than a sound table holds."""
        for offset in offsets:
            name = c_string(self._names, offset)[0]
            self._name_budget -= len(name)
            if self._name_budget < 0:
                raise FormatError("the symbols' names overlap")
            yield name

    def localize(self, imported: Import) -> int | Import:
        """The address, if a bind names a symbol of this image (`Loader::resolveSymbol`)."""
        if imported.ordinal in (ORDINAL_SELF, ORDINAL_FLAT, ORDINAL_WEAK_DEFINITION):
            address = self.exported_address(imported.symbol)
            if address is not None:
                if imported.ordinal == ORDINAL_FLAT:
                    self.flat_bound.add(address)
                return address + imported.addend
        return imported

    def as_import(self, symbol: Symbol, addend: int) -> Import:
        """An undefined symbol, with the library that its description names."""
        ordinal = symbol.description >> 8 if self._macho.flags & _MH_TWOLEVEL else ORDINAL_FLAT
        ordinal = {0xFE: ORDINAL_FLAT, 0xFF: ORDINAL_EXECUTABLE}.get(ordinal, ordinal)
        return Import(symbol.name, ordinal, bool(symbol.description & _N_WEAK_REF), addend)
