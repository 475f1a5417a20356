"""Compare two method encodings by how their values are passed, not by how they are spelled."""

from collections.abc import Iterator
from functools import lru_cache
from itertools import groupby
from typing import NamedTuple

from .declarations import Speller
from .parser import EncodingError, parse_signature
from .sizes import size_and_alignment
from .types import Array, Block, Modified, Object, Pointer, Primitive, Record, Type, unqualified

_MOST_IN_REGISTERS = 4


class Difference(NamedTuple):
    """How one argument or the result differs between two signatures.

    `breaks` is false where the value still arrives whole in the same place, and `moves` where only
    its width changes.
    """

    text: str
    breaks: bool
    confuses_object: bool
    moves: bool


def _iter_scalars(type_: Type) -> Iterator[str]:
    """The kind of each scalar in a type: a floating-point code, or "integer"."""
    match type_:
        case Modified(code, inner):
            yield from list(_iter_scalars(inner)) * (2 if code == "j" else 1)
        case Array(count, element):
            yield from list(_iter_scalars(element)) * min(count, _MOST_IN_REGISTERS + 1)
        case Record(members=members):
            for member in members or ():
                yield from _iter_scalars(member.type)
        case _:
            yield type_.code if isinstance(type_, Primitive) and type_.code in "fdD " else "integer"


def _passing(type_: Type, arch: str) -> tuple[int, tuple[str, ...]] | None:
    """A value's size and its kinds of field in order; None where the encoding does not tell."""
    if type_ == Primitive("v"):
        return 0, ()
    measured = size_and_alignment(type_, arch)
    if measured is None:
        return None
    size, _ = measured
    scalars = _iter_scalars(type_) if size <= 32 else ["memory"]
    return size, tuple(kind for kind, _ in groupby(scalars))


def _is_object(type_: Type) -> bool:
    return isinstance(type_, Object | Block) or type_ == Primitive("#")


@lru_cache(maxsize=4096)
def signature_differences(
    expected: str, actual: str, selector: str, arch: str
) -> tuple[Difference, ...]:
    """What a caller that was compiled for `expected` meets in a method of the `actual` types."""
    try:
        old, new = (parse_signature(text, selector.count(":")) for text in (expected, actual))
    except EncodingError:
        return ()
    differences = []
    pairs = [(old.returns, new.returns), *zip(old.arguments[2:], new.arguments[2:], strict=True)]
    for number, (before, after) in enumerate(map(unqualified, pair) for pair in pairs):
        was, now = _passing(before, arch), _passing(after, arch)
        if was == now and Speller().declare(before) == Speller().declare(after):
            continue
        place = f"argument {number}" if number else "the result"
        old_name, new_name = _short_name(before, arch), _short_name(after, arch)
        if new_name == old_name:
            text = f"{place} has other fields"
        else:
            text = f"{place} is {new_name}, not {old_name}"
        # A caller that expects nothing ignores a register, but has no buffer for a large struct.
        in_registers = bool(now and now[0] <= 16 and arch.startswith(("arm64", "x86_64")))
        ignored = before == Primitive("v") and (in_registers or not isinstance(after, Record))
        moved = bool(was and now and was != now and not ignored)
        confused = was == now and _is_object(before) != _is_object(after)
        moves = bool(moved and was and now and (was[1] != now[1] or max(was[0], now[0]) > 8))
        differences.append(Difference(text, moved, confused, moves))
    return tuple(differences)


def _short_name(type_: Type, arch: str) -> str:
    if isinstance(type_, Record) and (measured := size_and_alignment(type_, arch)):
        return f"{type_.keyword} {type_.name or '?'} of {measured[0]} bytes"
    spelled = Speller().declare(type_)
    return "a pointer to a struct" if isinstance(type_, Pointer) and "{" in spelled else spelled
