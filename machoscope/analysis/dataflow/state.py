"""The registers, the stack slots and the guards at one point of a function."""

from collections.abc import Callable
from itertools import compress
from operator import is_not

from msgspec import Struct

from machoscope.analysis.decode.operations import REGISTER_COUNT, STACK, ZERO

from .values import (
    NO_GUARDS,
    Argument,
    Guards,
    Import,
    Selector,
    Stack,
    Value,
    choices_of,
    common_guards,
    join,
)

_REGISTERS = range(REGISTER_COUNT)
_MOST_SLOTS = 512
# Slots may be lost one in each round, and there are far more of them than of registers.
_CHANGES_WITH_SLOTS = 3
_CONSTANTS = (int, Import, Selector)


class State(Struct):
    """What is known at one point. `shared` are the stack variables whose address has escaped."""

    registers: list[Value]
    slots: dict[int, Value]
    guards: Guards
    shared: frozenset[int] = frozenset()

    @classmethod
    def unknown(cls, stack: Value = None) -> "State":
        """A state that knows only the zero register and, if given, the stack pointer."""
        registers: list[Value] = [None] * REGISTER_COUNT
        registers[ZERO], registers[STACK] = 0, stack
        return cls(registers, {}, NO_GUARDS)

    def copy(self) -> "State":
        """A state that can change on another path without changing this one."""
        return State(self.registers.copy(), self.slots.copy(), self.guards, self.shared)

    def absorb(self, other: "State") -> bool:
        """Keep what also holds on another path. Gives whether anything changed."""
        changed, own, others = False, NO_GUARDS, NO_GUARDS
        if self.guards != other.guards:
            guards = common_guards(self.guards, other.guards)
            own, others = self.guards - guards, other.guards - guards
            changed, self.guards = guards != self.guards, guards
        registers, theirs = self.registers, other.registers
        for register in compress(_REGISTERS, map(is_not, registers, theirs)):
            if (held := registers[register]) is not None:
                joined = join(held, theirs[register], own, others)
                if joined is not held and joined != held:
                    changed, registers[register] = True, joined
        if self.slots != other.slots:
            slots: dict[int, Value] = {}
            for offset, held in self.slots.items():
                joined = other.slots.get(offset)
                if joined is not held and joined is not None:
                    joined = join(held, joined, own, others)
                if joined is not None:
                    slots[offset] = joined
            changed, self.slots = changed or slots != self.slots, slots
        if not other.shared <= self.shared:
            changed, self.shared = True, self.shared | other.shared
        return changed

    def widen(self, other: "State", changes: int, lose: Callable[["State", Value], None]) -> bool:
        """Absorb so coarsely that it can change only a few times. `changes` counts them so far.

        `lose` gets each value that is no longer followed, since code may still write through it.
        """

        def widened(first: Value, second: Value) -> Value:
            if first == second:
                return first
            choices = (*choices_of(first), *choices_of(second))
            both = join(first, second) if all(type(c) in _CONSTANTS for c in choices) else None
            if both is None:
                lost.extend((first, second))
            return both

        lost: list[Value] = []
        before = self.registers, self.slots.copy(), self.guards, self.shared
        self.registers = list(map(widened, self.registers, other.registers))
        offsets = self.slots.keys() | other.slots.keys()
        slots = {at: widened(self.slots.get(at), other.slots.get(at)) for at in sorted(offsets)}
        self.slots = {at: value for at, value in slots.items() if value is not None}
        if changes >= _CHANGES_WITH_SLOTS and self.slots != before[1]:
            lost += self.slots.values()
            self.slots = {}
        self.guards = common_guards(self.guards, other.guards)
        self.shared |= other.shared
        for value in filter(None, lost):
            lose(self, value)
        return before != (self.registers, self.slots, self.guards, self.shared)

    def forget(self, value: Value) -> None:
        """Make the value unknown, wherever it is held."""
        gone = set(choices_of(value))
        if type(value) is not Stack:
            self.registers[:ZERO] = [
                held if gone.isdisjoint(choices_of(held)) else None
                for held in self.registers[:ZERO]
            ]
            self.slots = {at: v for at, v in self.slots.items() if gone.isdisjoint(choices_of(v))}

    def store(self, offset: int, size: int, value: Value, word: int) -> None:
        """`word` is the size of a pointer, and so of a slot."""
        slots = self.slots
        if size != word or offset & word - 1:
            # Unoptimized code keeps two 32-bit variables in one word.
            is_upper_half = (size, offset & word - 1) == (4, 4) and type(
                slots.get(offset - 4)
            ) is Argument
            for covered in () if is_upper_half else range(offset & -word, offset + size, word):
                slots.pop(covered, None)
            # Half of a number says nothing of the slot.
            if type(value) is int and (size < word or offset & word - 1):
                value = None
        if value is None or len(slots) >= _MOST_SLOTS:
            slots.pop(offset, None)
        else:
            slots[offset] = value
