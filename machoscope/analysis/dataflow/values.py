"""What a register or a stack slot may hold. None is unknown, and an int a number or an address.

A value says where it came from, not what class it has. A `site` names one load or call: it is the
instruction's address, shifted to make room for the several that an outlined fragment holds.
"""

from __future__ import annotations

from functools import reduce

from msgspec import Struct

from machoscope.formats.macho.model import Import as Import

SITE_BITS = 8
# How far a stripped global is taken to reach, in bytes.
LARGEST_STRUCT, LARGEST_ARRAY = 64, 256
_MOST_CHOICES = 8


class Plain(Struct, frozen=True, gc=False, array_like=True, tag=True, omit_defaults=True):
    """A record that is stored as an array, which starts with the name of its class."""


class Stack(Plain, frozen=True):
    """An address on the stack, counted from the stack pointer at entry."""

    offset: int


class Argument(Plain, frozen=True):
    """What a register held when the function was entered."""

    function: int
    register: int


class Result(Plain, frozen=True):
    """What a call returned."""

    site: int


class Loaded(Plain, frozen=True):
    """What was read from a global, an object or a block."""

    site: int


class Nil(Plain, frozen=True):
    """A value on a path where it was tested, and is zero. The compiler may use it as a zero."""

    value: Value


class Written(Plain, frozen=True):
    """As the base of a load, a variable whose address a send was given, at the load's offset."""

    site: int


class Selector(Plain, frozen=True):
    """A SEL whose name is known."""

    name: str


class IvarOffset(Plain, frozen=True):
    """The offset of an ivar, as the variable at `address` gives it."""

    address: int


class Inside(Plain, frozen=True):
    """An address inside an object or a block."""

    base: Value
    offset: int | IvarOffset


class Computed(Plain, frozen=True):
    """As the base of a load, an address that the code computed, as by masking an isa."""


class Either(Plain, frozen=True):
    """One of several values, depending on the path taken.

    `passed` pairs a choice with each guard that stood on its paths, and not on the others'.
    """

    choices: frozenset[Value]
    passed: frozenset[tuple[Value, Value]] = frozenset()


class Compared(Plain, frozen=True):
    """The flags, after `value` was compared with `number`."""

    value: Value
    number: int


class Not(Plain, frozen=True):
    """The logical negation of a truth value."""

    value: Value


class Element(Plain, frozen=True):
    """The address of some element of an array. `count` is the bound that was last tested."""

    array: int | Stack
    count: int | None


class Items(Plain, frozen=True):
    """The address of some object that a `for … in` over the collection has been given."""

    collection: Value


class TableEntry(Plain, frozen=True):
    """Some entry, of `size` bytes, in a table of numbers."""

    table: int
    count: int | None
    size: int


class Case(Plain, frozen=True):
    """The address of some case of a `switch`: `base + (entry << shift)`."""

    base: int
    entry: TableEntry
    shift: int


Value = (
    int
    | Import
    | Stack
    | Argument
    | Result
    | Loaded
    | Nil
    | Written
    | Selector
    | IvarOffset
    | Inside
    | Computed
    | Either
    | Compared
    | Not
    | Element
    | Items
    | TableEntry
    | Case
    | None
)
# The tests that have held on every path to a place. SOME_GUARD stands for one that differs by path.
Guards = frozenset[Value]
SOME_GUARD = -1
NO_GUARDS: Guards = frozenset()
_CHOOSABLE = {int, Import, Stack, Argument, Result, Loaded, Selector, IvarOffset, Either}


def choices_of(value: Value) -> frozenset[Value] | tuple[Value]:
    """The values that it may be: those of an `Either`, or else itself."""
    return value.choices if type(value) is Either else (value,)


def may_be(value: Value, choice: Value) -> bool:
    """Whether it is that on some path."""
    return choice in value.choices if type(value) is Either else value == choice


def in_order(value: Value) -> list[Value]:
    """Its choices. A set's own order changes from run to run."""
    return sorted(value.choices, key=repr) if type(value) is Either else [value]


def common_guards(first: Guards, second: Guards) -> Guards:
    """What holds after either of two paths."""
    common = first & second
    return common | {SOME_GUARD} if first - common and second - common else common


def guards_before(value: Value, choice: Value) -> Guards:
    """Those that have held if the value is that choice."""
    if type(value) is not Either:
        return NO_GUARDS
    return frozenset(guard for guarded, guard in value.passed if guarded == choice)


def guards_unless_nil(value: Value) -> Guards:
    """The guards that have held on every path on which the value is not nil."""
    if type(value) is not Either or not value.passed:
        return NO_GUARDS
    return reduce(common_guards, (guards_before(value, c) for c in value.choices if c != 0))


def join(
    first: Value, second: Value, before_first: Guards = NO_GUARDS, before_second: Guards = NO_GUARDS
) -> Value:
    """What is known of a value that is one of the two, each with the guards on its path."""
    if first is None or second is None:
        return None
    if first == second:
        return first
    if type(first) not in _CHOOSABLE or type(second) not in _CHOOSABLE:
        if type(first) is Items and type(second) is Items:
            return Items(join(first.collection, second.collection))
        if type(first) is Nil:
            first = second if first.value == second else 0
            return join(first, second, before_first, before_second)
        if type(second) is Nil:
            return join(second, first, before_second, before_first)
        return None
    is_guarded = before_first or before_second
    if not is_guarded and type(first) is not Either and type(second) is not Either:
        return Either(frozenset((first, second)))
    choices = frozenset((*choices_of(first), *choices_of(second)))
    if len(choices) > _MOST_CHOICES:
        return None
    if not (is_guarded or _has_passed(first) or _has_passed(second)):
        return Either(choices)
    passed: set[tuple[Value, Value]] = set()
    for choice in choices:
        sides = ((first, before_first), (second, before_second))
        paths = (guards_before(v, choice) | more for v, more in sides if choice in choices_of(v))
        passed.update((choice, guard) for guard in reduce(common_guards, paths))
    return Either(choices, frozenset(passed))


def _has_passed(value: Value) -> bool:
    return type(value) is Either and bool(value.passed)


def negated(value: Value) -> Value:
    """The logical opposite. Two negations cancel, and the unknown stays unknown."""
    if type(value) is Not:
        return value.value
    return None if value is None else Not(value)


def truth_of(flags: Value) -> Value:
    """The value that is not zero exactly if the flags say "not equal". A BOOL is 0 or 1."""
    if type(flags) is not Compared or flags.number not in (0, 1):
        return None
    return negated(flags.value) if flags.number else flags.value
