"""Read the table of one platform's public classes. Only the blocks that are asked for are parsed.

`tables/README.md`, at the top of the repository, describes the format.
"""

import re
from array import array
from collections.abc import Iterator, Sequence
from functools import cache, cached_property
from itertools import accumulate
from pathlib import Path
from typing import NamedTuple

from machoscope.model.records import SystemMethod
from machoscope.model.versions import Version, parse_version

_BLOCK_START = re.compile(rb"\n([@<][^\t\n]+)")
_DATED_METHOD = re.compile(r"\n[-+]([^\t\n]++)\t[^\t\n]*+\t([\d.]+)")
_STRUCT = re.compile(rb"\{(\w+)\}")
_CLASS, _PROTOCOL = "@", "<"
_SEARCHES_WORTH_AN_INDEX = 10
_LOOKUPS_WORTH_AN_INDEX = 200


class Declaration(NamedTuple):
    """A class or a protocol. `methods` are by signed selector, such as `-length`."""

    name: str
    superclass: str | None
    framework: str
    introduced: str | None
    protocols: tuple[str, ...]
    methods: dict[str, SystemMethod]


class Table:
    """One platform's public classes and protocols, searched in the text as it is stored."""

    def __init__(self, content: bytes) -> None:
        self._content = content
        *_, self.platform, self.sdk = content[: content.index(b"\n")].decode().split()
        self._parsed: dict[str, Declaration] = {}
        self._lineages: dict[str, tuple[str, ...]] = {}
        self._searches = self._lookups = 0

    @property
    def sdk_version(self) -> Version:
        """The version of the SDK that the table was made from."""
        return parse_version(self.sdk)

    @cached_property
    def _starts(self) -> dict[str, int]:
        return {m[1].decode(): m.start(1) for m in _BLOCK_START.finditer(self._content)}

    def class_names(self) -> list[str]:
        """Every class in the table, sorted."""
        return [key[1:] for key in self._starts if key[0] == _CLASS]

    def protocol_names(self) -> list[str]:
        """Every protocol in the table, sorted."""
        return [key[1:] for key in self._starts if key[0] == _PROTOCOL]

    def has_class(self, name: str) -> bool:
        """Whether the class is listed, without parsing its block."""
        return self._start_of(_CLASS + name) is not None

    def _start_of(self, key: str) -> int | None:
        """The blocks of each kind are sorted, so a few lookups need no index."""
        self._lookups += 1
        if self._lookups > _LOOKUPS_WORTH_AN_INDEX:
            return self._starts.get(key)
        low, high = 0, self._first_protocol
        if key[0] == _PROTOCOL:
            low, high = high, len(self._content)
        mark, wanted = b"\n" + key[0].encode(), key.encode(errors="replace")
        while low < high:
            middle = (low + high) // 2
            start = max(0, self._content.find(mark, middle, high + 1))
            block = _BLOCK_START.match(self._content, start)
            if block and block[1] == wanted:
                return block.start(1)
            if block and block[1] < wanted:
                low = block.end()
            else:
                high = middle
        return None

    def find_class(self, name: str) -> Declaration | None:
        """A class with its own methods, parsed on first use. None if it is not listed."""
        return self._find(_CLASS + name)

    def heading_of(self, class_name: str) -> tuple[str, str]:
        """A class's superclass and framework, without parsing its block. Empty if unknown."""
        start = self._start_of(_CLASS + class_name)
        if start is None:
            return "", ""
        fields = _fields(self._content[start : self._content.index(b"\n", start)].decode())
        return fields[1], fields[2]

    def lineage_of(self, class_name: str) -> tuple[str, ...]:
        """A class's name and those of its ancestors, without parsing their blocks."""
        if class_name not in self._lineages:
            superclass = self.heading_of(class_name)[0]
            above = self.lineage_of(superclass) if superclass else ()
            self._lineages[class_name] = class_name, *above
        return self._lineages[class_name]

    def find_protocol(self, name: str) -> Declaration | None:
        """A protocol with its own methods, parsed on first use. None if it is not listed."""
        return self._find(_PROTOCOL + name)

    def declarers(self, signed_selector: str) -> Iterator[tuple[str, bool]]:
        """The name of each class or protocol that lists the method, and whether it is a class."""
        content = self._content
        for position in self._positions_of(signed_selector.encode()):
            mark = b"\n@" if position < self._first_protocol else b"\n<"
            if start := _BLOCK_START.match(content, content.rfind(mark, 0, position)):
                yield start[1][1:].decode(), mark == b"\n@"

    def iter_types(self, signed_selector: str) -> Iterator[str]:
        """The types of each method of that name."""
        for position in self._positions_of(signed_selector.encode()):
            yield self._types_at(position)[0]

    def elements_of(self, class_name: str, signed_selector: str) -> str | None:
        """What the collection holds that a method gives. None if the class does not list it."""
        start = self._start_of(_CLASS + class_name)
        if start is None:
            return None
        following = _BLOCK_START.search(self._content, start)
        line = b"\n%s\t" % signed_selector.encode()
        position = self._content.find(line, start, following.start() if following else None)
        return None if position < 0 else self._types_at(position)[1]

    def _types_at(self, position: int) -> tuple[str, str]:
        line = self._content[position + 1 : self._content.index(b"\n", position + 1)]
        fields = (line.decode() + "\t" * 5).split("\t")
        return fields[1], fields[5]

    def _positions_of(self, signed_selector: bytes) -> list[int]:
        """Where the line break lies before each line for the method, ascending."""
        self._searches += 1
        if self._searches <= _SEARCHES_WORTH_AN_INDEX:
            return self._search(signed_selector)
        last, earlier, breaks = self._index
        positions, line = [], last.get(signed_selector)
        while line:
            positions.append(breaks[line - 1] - 1)
            line = earlier[line]
        return positions[::-1]

    def _search(self, signed_selector: bytes) -> list[int]:
        content, start, positions = self._content, b"\n" + signed_selector, []
        position = content.find(start)
        while position >= 0:
            if content[position + len(start)] in b"\t\n":
                positions.append(position)
            position = content.find(start, position + 1)
        return positions

    @cached_property
    def _index(self) -> tuple[dict[bytes, int], list[int], Sequence[int]]:
        """The last line for each name; for each line, the one before of its name, and its end."""
        lines = self._content.split(b"\n")
        last: dict[bytes, int] = {}
        earlier = []
        for number, line in enumerate(lines):
            name = line.partition(b"\t")[0]
            earlier.append(last.get(name, 0))
            last[name] = number
        return last, earlier, array("I", accumulate(len(line) + 1 for line in lines))

    def has_selector(self, selector: str) -> bool:
        """Whether any class or protocol has it."""
        return any(
            self._positions_of(sign + selector.encode(errors="replace")) for sign in (b"-", b"+")
        )

    @cached_property
    def selectors_by_version(self) -> dict[str, set[str]]:
        """The selectors that some class or protocol gained in each version after its own first."""
        found: dict[str, set[str]] = {}
        for selector, version in _DATED_METHOD.findall(self._content.decode()):
            found.setdefault(version, set()).add(selector)
        return found

    @cached_property
    def adopters(self) -> dict[str, list[str]]:
        """By protocol, the classes that name it."""
        adopters: dict[str, list[str]] = {}
        for header in re.findall(rb"\n@([^\n]+)", self._content):
            name, *_, protocols = _fields(header.decode())
            for protocol in protocols.split(","):
                adopters.setdefault(protocol, []).append(name)
        return adopters

    @cached_property
    def struct_names(self) -> frozenset[str]:
        """The structs that the methods' type encodings name."""
        return frozenset(name.decode() for name in set(_STRUCT.findall(self._content)))

    @cached_property
    def _first_protocol(self) -> int:
        return self._content.index(b"\n<", self._content.rindex(b"\n@"))

    def _find(self, key: str) -> Declaration | None:
        if key not in self._parsed:
            if (start := self._start_of(key)) is None:
                return None
            following = _BLOCK_START.search(self._content, start)
            block = self._content[start : following.start() if following else None]
            self._parsed[key] = _declaration(block.decode().splitlines())
        return self._parsed[key]


def _fields(line: str) -> list[str]:
    return (line + "\t" * 4).split("\t")[:5]


def _declaration(lines: list[str]) -> Declaration:
    name, superclass, framework, introduced, protocols = _fields(lines[0])
    methods = {}
    for signed, types, since, flags, home in map(_fields, lines[1:]):
        methods[signed] = SystemMethod(
            signed[1:],
            types,
            introduced=since or introduced or None,
            framework=home or framework,
            certain="o" not in flags and "p" not in flags,
        )
    adopted = tuple(filter(None, protocols.split(",")))
    return Declaration(
        name[1:], superclass or None, framework, introduced or None, adopted, methods
    )


@cache
def table_of(platform: str) -> Table:
    """The table of `ios` or `macos`."""
    return Table(Path(__file__).with_name("tables").joinpath(f"{platform}.txt").read_bytes())
