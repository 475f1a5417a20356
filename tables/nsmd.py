"""Read classes, protocols, selectors and types from NativeScript's NSMD blob.

Everything is little-endian, unaligned and without counts. In a 32-bit word the top bit says that
more follows, and the rest is an offset from the start of the section that it points into.
"""

import struct
from collections.abc import Iterator
from dataclasses import dataclass

from declarations import Declaration, Member, Sdk

SECTIONS = "constants enums signatures functions protocols classes structs unions"
STRINGS = 38
MORE = 0x80000000
NULL = 0x7FFFFFFF

PROPERTY, READ_ONLY, CLASS_SIDE = 1, 2, 8
VARIADIC, FOLLOWED = 64, 128

ID, QUALIFIED_ID, INSTANCE, ARRAY, STRUCT, POINTER, FUNCTION, BLOCK = 15, 16, 17, 23, 24, 25, 27, 29
PLAIN = {
    **dict(enumerate("cislqCISLQfd")),
    12: "B",
    13: "v",
    14: "*",
    ID: "@",
    21: "#",
    22: ":",
    26: "^v",
    28: "B",
    30: "t",
    31: "D",
    18: '@"instancetype"',
    19: '@"NSString"',
    20: '@"NSMutableString"',
    **dict.fromkeys(range(32, 36), "?"),
}


def read(binary: bytes) -> Sdk:
    """The declarations in a thin 64-bit build of NativeScript.framework."""
    header = binary.index(b"__objc_metadata\0" * 2)
    size, offset = struct.unpack_from("<QI", binary, header + 40)
    return Blob(binary[offset : offset + size]).sdk()


class Cursor:
    """A position in the blob that moves on as it reads."""

    def __init__(self, data: bytes, position: int) -> None:
        self.data, self.position = data, position

    def number(self, size: int) -> int:
        self.position += size
        return int.from_bytes(self.data[self.position - size : self.position], "little")

    def word(self) -> tuple[int, bool]:
        """An offset, and whether more follows."""
        value = self.number(4)
        return value & ~MORE, bool(value & MORE)

    def offset(self) -> int:
        return self.word()[0]

    def offsets(self) -> list[int]:
        """A list, which ends with the first word that has no more to follow."""
        found, more = [], True
        while more:
            offset, more = self.word()
            found.append(offset)
        return found


@dataclass
class Record:
    """A class or protocol whose references are still offsets."""

    name: str
    protocols: list[int]
    superclass: int
    methods: list[tuple[str, int, str]]
    """The side and selector, the signature's offset and the property's name."""


class Blob:
    """The blob's records, and the names that its offsets stand for."""

    def __init__(self, data: bytes) -> None:
        magic, version, *starts = struct.unpack_from("<4sH8I", data)
        if (magic, version) != (b"NSMD", 1):
            raise ValueError("not version 1 of the NSMD format")
        self.data = data
        self.starts: dict[str, int] = dict(zip(SECTIONS.split(), starts, strict=True))
        self.protocols = {at: self.protocol(c) for at, c in self.records("protocols", "classes")}
        self.classes = {at: self.class_(c) for at, c in self.records("classes", "structs")}
        self.restore_protocol_names()

    def restore_protocol_names(self) -> None:
        """Drop the suffix that the generator gives to a protocol named like a class."""
        classes = {record.name for record in self.classes.values()}
        for record in self.protocols.values():
            if record.name.removesuffix("Protocol") in classes:
                record.name = record.name.removesuffix("Protocol")

    def sdk(self) -> Sdk:
        return Sdk(
            classes={each.name: self.declaration(each) for each in self.classes.values()},
            protocols={each.name: self.declaration(each) for each in self.protocols.values()},
        )

    def declaration(self, record: Record) -> Declaration:
        found = Declaration(protocols=set(self.protocol_names(record.protocols)))
        if record.superclass != NULL:
            found.superclass = self.classes[record.superclass].name
        for key, signature, property_name in record.methods:
            (result, *arguments), variadic = self.signature(signature)
            member = Member(variadic=variadic, property=property_name)
            if len(arguments) == key.count(":"):
                member.types = f"{result}@:{''.join(arguments)}"
            found.members.setdefault(key, member)
        return found

    def cursor(self, section: str, offset: int) -> Cursor:
        return Cursor(self.data, self.starts[section] + offset)

    def string(self, offset: int) -> str:
        start = STRINGS + offset
        return self.data[start : self.data.index(0, start)].decode()

    def protocol_names(self, offsets: list[int]) -> list[str]:
        return [self.protocols[offset].name for offset in offsets if offset != NULL]

    def records(self, section: str, following: str) -> Iterator[tuple[int, Cursor]]:
        """Each record's offset, and a cursor that the caller moves past the record."""
        cursor = self.cursor(section, 0)
        while cursor.position < self.starts[following]:
            yield cursor.position - self.starts[section], cursor
        if cursor.position != self.starts[following]:
            raise ValueError(f"the {section} run into the {following}")

    def protocol(self, cursor: Cursor) -> Record:
        name, inherits = cursor.word()
        protocols = cursor.offsets() if inherits else []
        return Record(self.string(name), protocols, NULL, self.methods(cursor))

    def class_(self, cursor: Cursor) -> Record:
        name, adopts = cursor.word()
        if cursor.offset() != NULL:
            raise ValueError(f"{self.string(name)} has a runtime name, which is not read")
        protocols = cursor.offsets() if adopts else []
        superclass, has_members = cursor.word()
        methods = self.methods(cursor) if has_members else []
        return Record(self.string(name), protocols, superclass, methods)

    def methods(self, cursor: Cursor) -> list[tuple[str, int, str]]:
        found = []
        while flags := cursor.number(1):
            side = "+" if flags & CLASS_SIDE else "-"
            name, count = "", 1
            if flags & PROPERTY:
                name = self.string(cursor.offset())
                count = 1 if flags & READ_ONLY else 2
            for _ in range(count):
                found.append((side + self.string(cursor.offset()), cursor.offset(), name))
            if not flags & FOLLOWED:
                break
        return found

    def signature(self, offset: int) -> tuple[list[str], bool]:
        """The encodings of the result and the arguments, and whether it is variadic."""
        cursor = self.cursor("signatures", offset)
        result, flags = self.type(cursor)
        types, variadic = [result], bool(flags & VARIADIC)
        # On a variadic method's result, VARIADIC stands in the place of FOLLOWED.
        more = variadic or flags & FOLLOWED
        while more:
            argument, flags = self.type(cursor)
            types.append(argument)
            more = flags & FOLLOWED
        return types, variadic

    def type(self, cursor: Cursor) -> tuple[str, int]:
        """An encoding, and the flags that came with it."""
        byte = cursor.number(1)
        return self.encoding(byte & 63, cursor), byte & ~63

    def encoding(self, kind: int, cursor: Cursor) -> str:
        if kind == QUALIFIED_ID:
            return self.object(NULL, cursor.offsets())
        if kind == INSTANCE:
            class_offset, *protocols = cursor.offsets()
            return self.object(class_offset, protocols)
        if kind == ARRAY:
            return f"[{cursor.number(2)}{self.type(cursor)[0]}]"
        if kind == STRUCT:
            return self.aggregate(*cursor.word())
        if kind == POINTER:
            return "^" + self.type(cursor)[0]
        if kind == FUNCTION:
            cursor.offset()
            return "^?"
        if kind == BLOCK:
            (result, *arguments), _ = self.signature(cursor.offset())
            return f"@?<{result}@?{''.join(arguments)}>"
        return PLAIN[kind]

    def object(self, class_offset: int, protocols: list[int]) -> str:
        name = "" if class_offset == NULL else self.classes[class_offset].name
        name += "".join(f"<{each}>" for each in self.protocol_names(protocols))
        return f'@"{name}"' if name else "@"

    def aggregate(self, offset: int, is_union: bool) -> str:
        if offset == NULL:
            return "?"
        name = self.string(self.cursor("unions" if is_union else "structs", offset).offset())
        return f"({name})" if is_union else f"{{{name}}}"
