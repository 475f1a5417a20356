"""The registers, the stack slots and the guards at one point of a function."""

from .facts import SOME_GUARD, Guards
from .operations import REGISTER_COUNT, STACK, ZERO
from .values import Element, Stack, Value, join

_MOST_SLOTS = 512
_LARGEST_VARIABLE = 256
_NO_GUARDS: Guards = frozenset()
_SOME_GUARD: Guards = frozenset({SOME_GUARD})


class State:
    __slots__ = ("guards", "registers", "slots")

    def __init__(self, registers: list[Value], slots: dict[int, Value], guards: Guards) -> None:
        self.registers = registers
        self.slots = slots
        self.guards = guards

    @classmethod
    def unknown(cls, stack: Value = None) -> "State":
        registers: list[Value] = [None] * REGISTER_COUNT
        registers[ZERO], registers[STACK] = 0, stack
        return cls(registers, {}, _NO_GUARDS)

    def copy(self) -> "State":
        return State(self.registers.copy(), self.slots.copy(), self.guards)

    def absorb(self, other: "State") -> bool:
        """Keep what also holds on another path. Gives whether anything changed."""
        changed = False
        if self.registers != other.registers:
            pairs = zip(self.registers, other.registers, strict=True)
            joined = [a if a is b or a is None else join(a, b) for a, b in pairs]
            changed, self.registers = joined != self.registers, joined
        if self.slots != other.slots:
            slots: dict[int, Value] = {
                offset: both
                for offset, value in self.slots.items()
                if (both := join(value, other.slots.get(offset))) is not None
            }
            changed, self.slots = changed or slots != self.slots, slots
        if self.guards and self.guards != other.guards:
            guards = (self.guards & other.guards or _SOME_GUARD) if other.guards else _NO_GUARDS
            changed, self.guards = changed or guards != self.guards, guards
        return changed

    def store(self, offset: int, size: int, value: Value) -> None:
        slots = self.slots
        if size != 8 or offset & 7:
            for covered in range(offset & ~7, offset + size, 8):
                slots.pop(covered, None)
            if type(value) is int:  # half of a number says nothing of the slot
                value = None
        if value is None or len(slots) >= _MOST_SLOTS:
            slots.pop(offset, None)
        else:
            slots[offset] = value

    def give_away(self, address: Value) -> None:
        """Forget a variable that other code may now write, and those that it points at.

        Its size is not known, so the slots that follow it without a gap go too.
        """
        pending = [address]
        while pending:
            place = pending.pop()
            if type(place) is Element:
                place = place.array
            if type(place) is Stack:
                for offset in range(place.offset, place.offset + _LARGEST_VARIABLE, 8):
                    if offset not in self.slots:
                        break
                    pending.append(self.slots.pop(offset))
