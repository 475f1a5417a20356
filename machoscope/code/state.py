"""The registers, the stack slots and the guards at one point of a function."""

from .operations import REGISTER_COUNT, STACK, ZERO
from .values import NO_GUARDS, Guards, Stack, Value, choices_of, common_guards, join

_MOST_SLOTS = 512
# Slots may be lost one in each round, and there are far more of them than of registers.
_CHANGES_WITH_SLOTS = 3


class State:
    """`shared` are the variables on the stack whose address other code may have."""

    __slots__ = ("guards", "registers", "shared", "slots")

    def __init__(
        self,
        registers: list[Value],
        slots: dict[int, Value],
        guards: Guards,
        shared: frozenset[int] = frozenset(),
    ) -> None:
        self.registers = registers
        self.slots = slots
        self.guards = guards
        self.shared = shared

    @classmethod
    def unknown(cls, stack: Value = None) -> "State":
        registers: list[Value] = [None] * REGISTER_COUNT
        registers[ZERO], registers[STACK] = 0, stack
        return cls(registers, {}, NO_GUARDS)

    def copy(self) -> "State":
        return State(self.registers.copy(), self.slots.copy(), self.guards, self.shared)

    def absorb(self, other: "State") -> bool:
        """Keep what also holds on another path. Gives whether anything changed."""
        changed, own, others = False, NO_GUARDS, NO_GUARDS
        if self.guards != other.guards:
            guards = common_guards(self.guards, other.guards)
            own, others = self.guards - guards, other.guards - guards
            changed, self.guards = guards != self.guards, guards
        if self.registers != other.registers:
            pairs = zip(self.registers, other.registers, strict=True)
            joined = [a if a is b or a is None else join(a, b, own, others) for a, b in pairs]
            changed, self.registers = changed or joined != self.registers, joined
        if self.slots != other.slots:
            slots: dict[int, Value] = {
                offset: both
                for offset, value in self.slots.items()
                if (both := join(value, other.slots.get(offset), own, others)) is not None
            }
            changed, self.slots = changed or slots != self.slots, slots
        if not other.shared <= self.shared:
            changed, self.shared = True, self.shared | other.shared
        return changed

    def widen(self, other: "State", changes: int) -> bool:
        """Absorb so coarsely that it can change only a few times. `changes` counts them so far."""
        before = self.registers, self.slots, self.guards, self.shared
        pairs = zip(self.registers, other.registers, strict=True)
        self.registers = [a if a == b else None for a, b in pairs]
        self.slots = {at: value for at, value in self.slots.items() if other.slots.get(at) == value}
        self.guards = common_guards(self.guards, other.guards)
        self.shared = self.shared | other.shared if self.slots else self.shared
        if before == (self.registers, self.slots, self.guards, self.shared):
            return False
        if changes >= _CHANGES_WITH_SLOTS:
            self.slots = {}
        return True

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
            for covered in range(offset & -word, offset + size, word):
                slots.pop(covered, None)
            if type(value) is int and (
                size < word or offset & word - 1
            ):  # half of a number says nothing of the slot
                value = None
        if value is None or len(slots) >= _MOST_SLOTS:
            slots.pop(offset, None)
        else:
            slots[offset] = value
