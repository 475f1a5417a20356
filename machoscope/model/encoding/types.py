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
    """`@`: an object pointer. With no class name, it is `id`."""

    class_name: str | None = None
    protocols: tuple[str, ...] = ()


class Block(Struct, frozen=True):
    """A block. Its signature, which only extended encodings give, leaves out the block itself."""

    signature: Signature | None = None


class Pointer(Struct, frozen=True):
    """`^`: a C pointer. One to the primitive `?` is a function pointer."""

    target: Type


class Array(Struct, frozen=True):
    """`[4i]`: a C array of fixed length."""

    count: int
    element: Type


class Bitfield(Struct, frozen=True):
    """`b3`: a field of `width` bits, whose base type is not encoded."""

    width: int


class Member(Struct, frozen=True):
    """A field of a struct or union. Only some encodings, such as an ivar's, name it."""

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
    """The result and the arguments of a method or a block."""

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
    """The type without its outer `const`, `out` and their like. `_Atomic` stays."""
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
