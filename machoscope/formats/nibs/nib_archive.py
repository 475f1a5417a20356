"""The `NIBArchive` format: a header, then tables of objects, keys, values and class names."""

import struct

from machoscope.base.errors import FormatError

from .graph import Budget, Node, decode_name

MAGIC = b"NIBArchive"

_HEADER = struct.Struct("<10I")
_DATA, _NIL, _REFERENCE = 8, 9, 10
# By type: integers of four widths, the two booleans, a float, a double, and nil.
_SIZES = {0: 1, 1: 2, 2: 4, 3: 8, 4: 0, 5: 0, 6: 4, 7: 8, _NIL: 0}
_ELEMENT_KEY = "UINibEncoderEmptyKey"


class _Cursor:
    def __init__(self, content: bytes, offset: int) -> None:
        self._content = content
        self._offset = offset

    def take(self, size: int) -> bytes:
        start, self._offset = self._offset, self._offset + size
        if self._offset > len(self._content):
            raise FormatError("it is cut short")
        return self._content[start : self._offset]

    def number(self) -> int:
        """Seven bits to a byte. Unlike in LEB128, the high bit marks the last byte."""
        value = 0
        for shift in range(0, 35, 7):
            byte = self.take(1)[0]
            value |= (byte & 0x7F) << shift
            if byte & 0x80:
                return value
        raise FormatError("a number does not end")

    def index(self, count: int, what: str) -> int:
        index = self.number()
        if index >= count:
            raise FormatError(f"there is no {what} {index}")
        return index


def read_nib_archive(content: bytes, budget: Budget) -> list[Node]:
    """Every object, the root first."""
    version, _, *tables = _HEADER.unpack(_Cursor(content, len(MAGIC)).take(_HEADER.size))
    if version != 1:
        raise FormatError(f"NIBArchive version {version} is not known")
    object_count, key_count, value_count, class_count = tables[::2]
    at_object, at_key, at_value, at_class = (_Cursor(content, offset) for offset in tables[1::2])
    if not object_count:
        raise FormatError("it has no objects")
    budget.spend(object_count + key_count + value_count + class_count)
    keys = [decode_name(at_key.take(at_key.number())) for _ in range(key_count)]
    classes = [_class_name(at_class) for _ in range(class_count)]
    nodes, spans = [], []
    for _ in range(object_count):
        nodes.append(Node(classes[at_object.index(class_count, "class")]))
        spans.append((at_object.number(), at_object.number()))
    values = [
        (keys[at_value.index(key_count, "key")], _value(at_value, nodes))
        for _ in range(value_count)
    ]
    for node, (first, count) in zip(nodes, spans, strict=True):
        if first + count > value_count:
            raise FormatError("an object's values lie outside their table")
        budget.spend(count)
        for key, value in values[first : first + count]:
            if key == _ELEMENT_KEY:
                node.items.append(value if isinstance(value, Node) else None)
            elif value is not None:
                node.fields[key] = value
    return nodes


def _class_name(cursor: _Cursor) -> str:
    size, fallbacks = cursor.number(), cursor.number()
    cursor.take(4 * fallbacks)
    return decode_name(cursor.take(size).rstrip(b"\0"))


def _value(cursor: _Cursor, nodes: list[Node]) -> Node | bytes | None:
    kind = cursor.take(1)[0]
    if kind == _DATA:
        return cursor.take(cursor.number())
    if kind == _REFERENCE:
        index = int.from_bytes(cursor.take(4), "little")
        if index >= len(nodes):
            raise FormatError(f"there is no object {index}")
        return nodes[index]
    if kind not in _SIZES:
        raise FormatError(f"a value has the unknown type {kind}")
    cursor.take(_SIZES[kind])
    return None
