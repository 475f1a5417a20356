"""Parse Objective-C type encodings, as clang and Swift write them."""

import re
from functools import lru_cache

from machoscope.base.errors import FormatError
from machoscope.base.limits import MAX_TYPE_DEPTH

from .types import (
    QUALIFIERS,
    Array,
    Bitfield,
    Block,
    Member,
    Modified,
    Object,
    Pointer,
    Primitive,
    Record,
    Signature,
    Type,
    Unencoded,
)

_PRIMITIVES = {code: Primitive(code) for code in "cCsSiIlLqQtTfdDBv*#:?% "}
_MODIFIERS = frozenset([*QUALIFIERS, "A", "j"])
# Where a type is due and one of these comes, the compiler wrote no type.
_AFTER_A_TYPE = frozenset(["", *'0123456789"})]>,'])
_NUMBER = re.compile(r"[0-9]{1,18}")
_OFFSET = re.compile(r"(?:[+-]?([0-9]{1,200}))?")
_PROTOCOL = re.compile(r"<([^<>]*)>")
_NAME_PUNCTUATION = re.compile(r"[<>()=}]")


class EncodingError(FormatError):
    """A type encoding does not follow the grammar."""


class NestingError(EncodingError):
    """A type encoding nests deeper than any compiler's output."""


class _Parser:
    def __init__(self, text: str) -> None:
        self.text = text
        self.position = 0

    def fail(self, problem: str) -> EncodingError:
        return EncodingError(f"{problem} at character {self.position + 1} of the type encoding")

    def peek(self) -> str:
        return self.text[self.position : self.position + 1]

    def accept(self, character: str) -> bool:
        if self.text.startswith(character, self.position):
            self.position += 1
            return True
        return False

    def expect(self, character: str) -> None:
        if not self.accept(character):
            raise self.fail(f"expected {character!r}")

    def number(self) -> int:
        digits = _NUMBER.match(self.text, self.position)
        if not digits:
            raise self.fail("expected a number")
        self.position = digits.end()
        return int(digits[0])

    def offset(self) -> str:
        digits = _OFFSET.match(self.text, self.position)
        assert digits is not None
        self.position = digits.end()
        return digits[1] or ""

    def quoted(self) -> str:
        end = self.text.find('"', self.position + 1)
        if end < 0:
            raise self.fail("unclosed quote")
        content, self.position = self.text[self.position + 1 : end], end + 1
        return content

    def required_type(self, depth: int) -> Type:
        if self.peek() in _AFTER_A_TYPE:
            raise self.fail("expected a type")
        return self.type(depth)

    def type(self, depth: int = 0, in_named_fields: bool = False) -> Type:
        if depth > MAX_TYPE_DEPTH:
            raise NestingError(f"the type encoding is nested more than {MAX_TYPE_DEPTH} deep")
        code = self.peek()
        if code in _AFTER_A_TYPE:
            return Unencoded()
        self.position += 1
        if code in _PRIMITIVES:
            return _PRIMITIVES[code]
        if code in _MODIFIERS:
            return Modified(code, self.type(depth + 1, in_named_fields))
        match code:
            case "@":
                return self.block(depth) if self.accept("?") else self.object(in_named_fields)
            case "^":
                return Pointer(self.type(depth + 1, in_named_fields))
            case "b":
                return Bitfield(self.number())
            case "[":
                array = Array(self.number(), self.type(depth + 1))
                self.expect("]")
                return array
            case "{":
                return self.record("struct", "}", depth)
            case "(":
                return self.record("union", ")", depth)
        self.position -= 1
        raise self.fail(f"unknown type code {code!r}")

    def object(self, in_named_fields: bool) -> Object:
        if self.peek() != '"':
            return Object()
        start = self.position
        spelled = self.quoted()
        # In `{O="o"@"x"i}` the string names the next field, not the object's class.
        if in_named_fields and self.peek() not in ('"', "}", ")"):
            self.position = start
            return Object()
        return Object(spelled.partition("<")[0] or None, tuple(_PROTOCOL.findall(spelled)))

    def block(self, depth: int) -> Block:
        if not self.accept("<"):
            return Block()
        returns = Unencoded() if self.at_bare_block() else self.type(depth + 1)
        parts = []
        while not self.accept(">"):
            parts.append(self.required_type(depth + 1))
        if not parts and returns == Block():
            returns = Unencoded()
        return Block(Signature(returns, tuple(parts[1:])))

    def at_bare_block(self) -> bool:
        """Whether the block's own `@?` comes first, which means that it returns a vector."""
        ahead = self.text[self.position : self.position + 4]
        return ahead.startswith("@?") and not ahead.startswith(("@?<", "@?@?"))

    def record(self, keyword: str, closer: str, depth: int) -> Record:
        name = self.record_name(closer)
        if self.accept(closer):
            return Record(keyword, name, None)
        self.expect("=")
        members = []
        while not self.accept(closer):
            if self.peek() == '"':
                field = self.quoted()
                members.append(Member(field or None, self.type(depth + 1, in_named_fields=True)))
            else:
                members.append(Member(None, self.required_type(depth + 1)))
        return Record(keyword, name, tuple(members))

    def record_name(self, closer: str) -> str | None:
        """Read a struct's or union's name; None if it is anonymous.

        C++ names hold brackets and spaces, so only an unnested `=` or closer ends one.
        """
        nesting = 0
        for mark in _NAME_PUNCTUATION.finditer(self.text, self.position):
            if mark[0] == "}" or (nesting == 0 and mark[0] in ("=", closer)):
                name, self.position = self.text[self.position : mark.start()], mark.start()
                return None if name in ("?", "") else name
            if mark[0] in "<(":
                nesting += 1
            elif mark[0] in ">)" and nesting > 0:
                nesting -= 1
        raise self.fail("unclosed struct or union")


def parse_leading_type(text: str) -> tuple[Type, str]:
    """The type that `text` starts with, and the text after it."""
    parser = _Parser(text)
    return parser.type(), text[parser.position :]


@lru_cache(maxsize=4096)
def parse_type(text: str) -> Type:
    """Parse the encoding of one ivar or property type."""
    parser = _Parser(text)
    parsed = parser.type()
    if parser.peek():
        raise parser.fail("text after the type")
    return parsed


@lru_cache(maxsize=4096)
def parse_signature(text: str, argument_count: int | None = None) -> Signature:
    """Parse a method's encoding. Its arguments begin with `self` and `_cmd`.

    `argument_count`, the number of colons in the selector, lets vectors be put back.
    """
    parser = _Parser(text)
    if not text:
        raise parser.fail("expected a type")
    returns = parser.type()
    frame_size = parser.offset()
    arguments: list[Type] = []
    offsets: list[str] = []
    while parser.peek():
        arguments.append(parser.required_type(0))
        offsets.append(parser.offset())
    if argument_count is not None and len(arguments) < argument_count + 2 and frame_size:
        arguments = _with_unencoded(arguments, offsets, int(frame_size))
    if argument_count is not None and len(arguments) != argument_count + 2:
        raise EncodingError(
            f"the type encoding should have @, : and {argument_count} more arguments"
        )
    return Signature(returns, tuple(arguments))


def _with_unencoded(arguments: list[Type], offsets: list[str], frame_size: int) -> list[Type]:
    """The arguments, with an `Unencoded` put back for each vector.

    A vector leaves only its offset, joined to the one before: `:816` is 8, then 16.
    """
    restored: list[Type] = []
    ceiling = frame_size
    for argument, digits in zip(reversed(arguments), reversed(offsets), strict=True):
        joined = _split_offsets(digits, ceiling)
        restored += [Unencoded()] * (len(joined) - 1) + [argument]
        ceiling = joined[-1] if joined else ceiling
    return restored[::-1]


def _split_offsets(digits: str, ceiling: int) -> list[int]:
    """Peel numbers off the end of `digits`, each the longest that stays below the last."""
    numbers = []
    while digits:
        tails = (digits[start:] for start in range(len(digits)))
        tail = next((t for t in tails if int(t) < ceiling and (t == "0" or t[0] != "0")), digits)
        ceiling = int(tail)
        numbers.append(ceiling)
        digits = digits[: -len(tail)]
    return numbers
