"""The tree that a type encoding parses into."""

from __future__ import annotations

from collections.abc import Iterator

from msgspec import Struct


class Primitive(Struct, frozen=True):
    """A type that one character encodes, such as `i`, `*`, `#` or `?`."""

    code: str


class Unencoded(Struct, frozen=True):
    """A vector or a C++ member pointer, for which clang writes nothing at all."""


class Object(Struct, frozen=True):
    class_name: str | None = None
    protocols: tuple[str, ...] = ()


class Block(Struct, frozen=True):
    """A block. Its signature, which only extended encodings give, leaves out the block itself."""

    signature: Signature | None = None


class Pointer(Struct, frozen=True):
    target: Type


class Array(Struct, frozen=True):
    count: int
    element: Type


class Bitfield(Struct, frozen=True):
    width: int


class Member(Struct, frozen=True):
    name: str | None
    type: Type


class Record(Struct, frozen=True):
    """A struct or a union. Anonymous ones have no name, and opaque ones no members."""

    keyword: str
    name: str | None
    members: tuple[Member, ...] | None


class Modified(Struct, frozen=True):
    """A type behind a qualifier (`r n N o O R V`), `A` for atomic or `j` for complex."""

    code: str
    type: Type


class Signature(Struct, frozen=True):
    returns: Type
    arguments: tuple[Type, ...]


Type = Primitive | Unencoded | Object | Block | Pointer | Array | Bitfield | Record | Modified

QUALIFIERS = {
    "r": "const",
    "n": "in",
    "N": "inout",
    "o": "out",
    "O": "bycopy",
    "R": "byref",
    "V": "oneway",
}


def unqualified(type_: Type) -> Type:
    while isinstance(type_, Modified) and type_.code in QUALIFIERS:
        type_ = type_.type
    return type_


def walk(type_: Type) -> Iterator[Type]:
    """The type and everything inside it, innermost first."""
    match type_:
        case Pointer(inner) | Array(_, inner) | Modified(_, inner):
            yield from walk(inner)
        case Record(members=members) if members:
            for member in members:
                yield from walk(member.type)
        case Block(Signature(returns, arguments)):
            for part in (returns, *arguments):
                yield from walk(part)
    yield type_
