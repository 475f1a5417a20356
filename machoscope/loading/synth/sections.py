"""Sections under construction. Pointers stay symbolic until every section has its address."""

from typing import NamedTuple

from machoscope.base.errors import FormatError
from machoscope.formats.objc.layouts import FieldKind, Layout

DATA_KEY, CODE_KEY = 2, 0
# Looking up an enum's member is slow enough to show in a loop over every field.
_RELATIVE = FieldKind.RELATIVE


class Signing(NamedTuple):
    """How arm64e signs a pointer. The slot's address is always blended in."""

    key: int
    discriminator: int


class Bound(NamedTuple):
    """A symbol of another image. Without a `library`, any image may supply it."""

    symbol: str
    library: str | None


Place = tuple["Draft", int]
Value = int | Place | Bound | None

# The discriminators are objc4's, from ptrauth.h and isa.h.
_SIGNED_FIELDS = {
    ("objc_class", "isa"): Signing(DATA_KEY, 0x6AE1),
    ("objc_class", "superclass"): Signing(DATA_KEY, 0xB5AB),
    ("objc_class", "data"): Signing(DATA_KEY, 0x61F8),
    ("class_ro_t", "baseMethods"): Signing(DATA_KEY, 0xC310),
    ("method_t", "imp"): Signing(CODE_KEY, 0),
}


class Draft:
    """One section's bytes so far, and the pointers in them that are still to be filled in."""

    def __init__(self, segment: str, name: str, flags: int = 0, alignment: int = 8) -> None:
        self.segment = segment
        self.name = name
        self.flags = flags
        self.alignment = alignment
        self.address = 0
        self.content = bytearray()
        self.pointers: list[tuple[int, Place | Bound, Signing | None]] = []
        self.relatives: list[tuple[int, Place]] = []
        self._strings: dict[bytes | str, Place] = {}

    def add(self, content: bytes) -> Place:
        """Append bytes, and give where they start."""
        place = self, len(self.content)
        self.content += content
        return place

    def string(self, text: str | bytes) -> Place:
        """The place of a C string, which is appended only the first time."""
        if text not in self._strings:
            raw = text.encode() if isinstance(text, str) else text
            if b"\0" in raw:
                raise FormatError(f"{text!r} holds a NUL, which would end it in the file")
            self._strings[text] = self.add(raw + b"\0")
        return self._strings[text]

    def record(self, layout: Layout, *values: Value) -> Place:
        """Append a struct, leaving its pointers to be filled in, and give where it starts."""
        start, numbers = len(self.content), []
        for field, value in zip(layout.fields, values, strict=True):
            numbers.append(value if isinstance(value, int) else 0)
            if isinstance(value, tuple):
                offset = start + layout.offsets[field.name]
                if field.kind is _RELATIVE and not isinstance(value, Bound):
                    self.relatives.append((offset, value))
                else:
                    signing = _SIGNED_FIELDS.get((layout.name, field.name))
                    self.pointers.append((offset, value, signing))
        self.content += layout.struct.pack(*numbers)
        return self, start


def address_of(place: Place) -> int:
    """Where a place lies, once its section has been given an address."""
    return place[0].address + place[1]
