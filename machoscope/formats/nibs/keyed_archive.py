"""An `NSKeyedArchiver` archive in a property list.

plistlib decodes all at once, and objects that overlap would cost it far more than the file's size.
This reads each one on demand, against a budget.
"""

import plistlib
import struct
from functools import cache
from typing import Any

from machoscope.base.errors import FormatError
from machoscope.formats.plists import parse_plist

from .graph import Budget, Node, decode_name

MAGIC = b"bplist00"

_TRAILER = struct.Struct(">6xBBQQQ")
_INTEGER, _DATA, _ASCII, _UTF16, _UID, _ARRAY, _DICTIONARY = 1, 4, 5, 6, 8, 10, 13
_BYTES_PER_VALUE = 64


class _Plist:
    """Its objects, each known by its number."""

    def __init__(self, content: bytes, budget: Budget) -> None:
        self._content = content
        self._budget = budget
        if len(content) < len(MAGIC) + _TRAILER.size:
            raise FormatError("it is cut short")
        trailer = _TRAILER.unpack(content[-_TRAILER.size :])
        self._offset_size, self._reference_size, self._count, self.top, self._table = trailer
        if not (1 <= self._offset_size <= 8 and 1 <= self._reference_size <= 8):
            raise FormatError("the property list's trailer is damaged")
        self._key = cache(lambda number: decode_name(self.content(number)))

    def _bytes(self, offset: int, size: int) -> bytes:
        if offset + size > len(self._content):
            raise FormatError("it is cut short")
        return self._content[offset : offset + size]

    def _offset(self, number: int) -> int:
        if number >= self._count:
            raise FormatError(f"there is no object {number}")
        size = self._offset_size
        return int.from_bytes(self._bytes(self._table + number * size, size))

    def kind(self, number: int) -> int:
        return self._bytes(self._offset(number), 1)[0] >> 4

    def _body(self, number: int, kind: int, unit: int) -> bytes:
        offset = self._offset(number)
        found, count = divmod(self._bytes(offset, 1)[0], 16)
        if found != kind:
            raise FormatError(f"object {number} is of the wrong type")
        offset += 1
        if kind == _UID:
            count += 1
        elif count == 15:
            found, power = divmod(self._bytes(offset, 1)[0], 16)
            if found != _INTEGER or power > 3:
                raise FormatError(f"object {number} has no length")
            count = int.from_bytes(self._bytes(offset + 1, 1 << power))
            offset += 1 + (1 << power)
        body = self._bytes(offset, count * unit)
        self._budget.spend(len(body) // _BYTES_PER_VALUE)
        return body

    def _references(self, number: int, kind: int, per_entry: int) -> list[int]:
        size = self._reference_size
        body = self._body(number, kind, size * per_entry)
        self._budget.spend(len(body) // (size * per_entry))
        return [int.from_bytes(body[at : at + size]) for at in range(0, len(body), size)]

    def uid(self, number: int) -> int:
        return int.from_bytes(self._body(number, _UID, 1))

    def content(self, number: int) -> bytes:
        """Data, or a string as UTF-8."""
        kind = self.kind(number)
        if kind == _UTF16:
            return self._body(number, kind, 2).decode("utf-16-be", "replace").encode()
        return self._body(number, _DATA if kind == _DATA else _ASCII, 1)

    def array(self, number: int) -> list[int]:
        return self._references(number, _ARRAY, 1)

    def dictionary(self, number: int) -> dict[str, int]:
        references = self._references(number, _DICTIONARY, 2)
        half = len(references) // 2
        return dict(zip(map(self._key, references[:half]), references[half:], strict=True))


def read_keyed_archive(content: bytes, budget: Budget) -> list[Node]:
    """Every object, after one that stands for the archive's top level."""
    plist = _Plist(content, budget)
    archive = plist.dictionary(plist.top)
    if "$objects" not in archive or "$top" not in archive:
        raise FormatError("the property list is no keyed archive")
    return _Unarchiver(plist, plist.array(archive["$objects"])).read(archive["$top"])


def from_xml(content: bytes) -> bytes | None:
    """The archive as a binary property list. None if the XML is something else, such as a xib."""
    if b"NSKeyedArchiver" not in content:
        return None
    try:
        return plistlib.dumps(_with_uids(parse_plist(content)), fmt=plistlib.FMT_BINARY)
    except (ValueError, TypeError, OverflowError, RecursionError) as error:
        raise FormatError(f"the property list is no keyed archive ({error})") from error


def _with_uids(value: Any) -> Any:
    """XML has no type for a reference, and writes a dictionary in its place."""
    if isinstance(value, list):
        return list(map(_with_uids, value))
    if not isinstance(value, dict):
        return value
    if value.keys() == {"CF$UID"}:
        return plistlib.UID(value["CF$UID"])
    return {key: _with_uids(inner) for key, inner in value.items()}


class _Unarchiver:
    def __init__(self, plist: _Plist, numbers: list[int]) -> None:
        self._plist = plist
        self._numbers = numbers
        self._nodes = [Node("NSObject") for _ in numbers]
        self._class_name = cache(self._read_class_name)

    def read(self, top: int) -> list[Node]:
        root = Node("NSObject")
        self._fill(root, top)
        for node, number in zip(self._nodes, self._numbers, strict=True):
            kind = self._plist.kind(number)
            if kind == _DICTIONARY:
                self._fill(node, number)
            elif kind in (_DATA, _ASCII, _UTF16):
                node.fields["NS.bytes"] = self._plist.content(number)
        return [root, *self._nodes]

    def _index(self, number: int) -> int:
        index = self._plist.uid(number)
        if index >= len(self._nodes):
            raise FormatError(f"there is no archived object {index}")
        return index

    def _follow(self, number: int) -> Node | None:
        index = self._index(number)
        return self._nodes[index] if index else None  # the first object is nil

    def _read_class_name(self, index: int) -> str:
        description = self._plist.dictionary(self._numbers[index])
        if "$classname" not in description:
            raise FormatError("a class has no name")
        return decode_name(self._plist.content(description["$classname"]))

    def _fill(self, node: Node, number: int) -> None:
        plist = self._plist
        entries = plist.dictionary(number)
        if "$class" in entries:
            node.class_name = self._class_name(self._index(entries.pop("$class")))
        if "NS.objects" in entries:
            node.items = list(map(self._follow, plist.array(entries.pop("NS.objects"))))
        if "NS.keys" in entries:
            keys = list(map(self._follow, plist.array(entries.pop("NS.keys"))))
            if len(keys) != len(node.items):
                raise FormatError("a dictionary's keys and values differ in number")
            node.items = [item for pair in zip(keys, node.items, strict=True) for item in pair]
        for key, value in entries.items():
            if key in ("NS.string", "NS.bytes", "NS.data") and plist.kind(value) != _UID:
                node.fields["NS.bytes"] = plist.content(value)
            elif plist.kind(value) == _UID and (child := self._follow(value)):
                node.fields[key] = child
