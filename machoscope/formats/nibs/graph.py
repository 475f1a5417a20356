"""The objects of an archive, whichever of the two formats held them."""

from __future__ import annotations

from machoscope.base.errors import FormatError

MAX_NIB_BYTES = 32 << 20
MAX_VALUES = 1_000_000
MAX_NAME_BYTES = 4096


class Node:
    """An archived object. A collection has `items`: a dictionary's alternate key and value.

    Numbers are left out, since no connection depends on one.
    """

    __slots__ = ("class_name", "fields", "items")

    def __init__(self, class_name: str) -> None:
        self.class_name = class_name
        self.fields: dict[str, Node | bytes] = {}
        self.items: list[Node | None] = []

    def child(self, key: str) -> Node | None:
        """The object under `key`. None for nil and for raw bytes."""
        value = self.fields.get(key)
        return value if isinstance(value, Node) else None

    def name(self, key: str) -> str | None:
        """The string under `key`."""
        return name_of(self.child(key))


def name_of(string: Node | None) -> str | None:
    """The text of an archived NSString, or None for an object that has no bytes."""
    raw = string.fields.get("NS.bytes") if string else None
    return decode_name(raw) if isinstance(raw, bytes) else None


def decode_name(raw: bytes) -> str:
    """A name as text. Raises FormatError if it is too long or not UTF-8."""
    if len(raw) > MAX_NAME_BYTES:
        raise FormatError(f"a name is longer than {MAX_NAME_BYTES} bytes")
    try:
        return raw.decode()
    except UnicodeDecodeError:
        raise FormatError("a name is not UTF-8") from None


class Budget:
    """Bounds the work on a nib. Objects can share what they hold, so its size alone does not."""

    def __init__(self) -> None:
        self._left = MAX_VALUES

    def spend(self, values: int) -> None:
        """Count values as read, and raise FormatError once there are too many."""
        self._left -= values
        if self._left < 0:
            raise FormatError(f"it has more than {MAX_VALUES:,} values")
