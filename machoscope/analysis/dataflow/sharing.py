"""Variables whose address other code has, and may write through."""

from machoscope.formats.macho.model import Import

from .code_section import CodeSection
from .facts import Batch
from .runtime_functions import ROLES
from .state import State
from .values import Argument, Either, Element, Selector, Stack, Value, choices_of

_LONGEST_GAP = 48
_MOST_SHARED = 64


class Sharing:
    """Escape analysis: tracks addresses that are given away, and forgets what they may change."""

    def __init__(self, text: CodeSection, batch: Batch) -> None:
        self._text = text
        self._batch = batch

    def give_away(self, state: State, address: Value) -> None:
        """Note that other code may write through the address from now on."""
        if type(address) is int:
            self._batch.escaped.add(address)
        elif type(address) is Stack:
            if len(state.shared) >= _MOST_SHARED:
                state.slots.clear()
            elif address.offset not in state.shared:
                state.shared |= {address.offset}
        elif type(address) is Element and type(address.array) is int:
            self._batch.arrays.add(address.array)
        elif type(address) is Element:
            self.give_away(state, address.array)
        elif type(address) is Either:
            for choice in address.choices:
                self.give_away(state, choice)

    def forget_shared(self, state: State) -> None:
        """Forget the variables that other code may have written, and what they point at."""
        done: frozenset[int] = frozenset()
        while state.slots and (starts := state.shared - done):
            done = state.shared
            for start in starts:
                self._forget_variable(state, start)

    def _forget_variable(self, state: State, start: int) -> None:
        """Its size is not known, so it ends at a gap of several slots.

        A selector or a function beyond its first word is the compiler's own spill.
        """
        word = self._text.pointer_size
        slots, offset, end = state.slots, start, start + _LONGEST_GAP
        while offset < end:
            value = slots.get(offset)
            if type(value) is Argument and _is_home_of_self(value, slots.get(offset + word)):
                return
            if value is not None:
                end = offset + _LONGEST_GAP
                if offset == start or not all(map(self._is_spill, choices_of(value))):
                    self.give_away(state, slots.pop(offset))
            offset += word

    def _is_spill(self, value: Value) -> bool:
        if type(value) is Import:
            return value.symbol in ROLES
        return type(self._text.constant(value) if type(value) is int else value) is Selector


def _is_home_of_self(value: Argument, following: Value) -> bool:
    """Unoptimized code keeps `_cmd` and then `self` above all its variables."""
    return value.register == 1 and following == Argument(value.function, 0)
