"""Loads, stores and address arithmetic on symbolic values, and what other code may write."""

from functools import reduce

from machoscope.analysis.decode.operations import FLAGS
from machoscope.formats.macho.model import Import

from .code_section import CodeSection
from .facts import Batch, Body, Referent
from .runtime_functions import ROLES
from .state import State
from .swift_literals import SwiftLiterals
from .values import (
    SITE_BITS,
    Argument,
    Case,
    Compared,
    Computed,
    Either,
    Element,
    Inside,
    Items,
    IvarOffset,
    Loaded,
    Result,
    Selector,
    Stack,
    TableEntry,
    Value,
    choices_of,
    join,
)

_OBJECTS = {Argument, Result, Loaded, Import}
_MAY_BE_OBJECTS = {Argument, Result, Loaded, Either, Inside}
COMPUTED = Computed()
_LONGEST_GAP = 48
_MOST_SHARED = 64
_INT = 4


class Memory:
    """Models loads and stores. `uses` has what the function loads, forms or calls, by site."""

    def __init__(self, text: CodeSection, batch: Batch, body: Body) -> None:
        self._text = text
        self._batch = batch
        self._loads = body.loads
        self._stores = body.stores
        self._numbers = body.numbers
        self._lost = body.lost
        self._weak_reads = body.weak_reads
        self._word = text.pointer_size
        self._has_swift = text.image.has_swift
        self.literals = SwiftLiterals(text)
        self.uses: dict[int, Referent] = {}
        self.last_site = 0
        # An ivar may be an enum. Elsewhere, following such numbers is not worth its time.
        self.is_in_a_method = False

    def next_site(self, address: int) -> int:
        """A fresh site for the instruction, which may hold several loads and calls."""
        site = address << SITE_BITS
        if site <= self.last_site:
            site = self.last_site + 1
        self.last_site = site
        return site

    def add(self, state: State, base: Value, amount: int, address: int) -> Value:
        """The value of `base` plus a constant. An address that this forms counts as a use."""
        if type(base) is int:
            if amount < 0 and self.literals.is_biasing(base, amount):
                return base + amount
            self.uses[self.next_site(address)] = formed = base + amount
            return self._text.imports.get(formed, formed)
        if type(base) in _OBJECTS:
            return Inside(base, amount)
        if type(base) is Inside and type(base.offset) is int:
            return Inside(base.base, base.offset + amount)
        if type(base) is Either:
            self.give_away(state, base)
        if type(base) is Element:
            return Element(_moved(base.array, amount), base.count)
        if type(base) is Items:
            return base
        return Inside(COMPUTED, amount) if base is None and self._has_swift else None

    def sum(self, state: State, first: Value, second: Value, shift: int) -> Value:
        """The value of `first + (second << shift)`: an ivar's place, an element or a case."""
        if type(first) is IvarOffset or type(first) is TableEntry:
            first, second = second, first
        if type(second) is IvarOffset:
            return None if shift else Inside(first if type(first) in _OBJECTS else None, second)
        if type(second) is TableEntry and type(first) is int:
            return Case(first, second, shift)
        if type(first) is Items or type(second) is Items:
            return first if type(first) is Items else second
        if not shift and _is_array(second) and not (_is_array(first) and _outranks(first, second)):
            first, second = second, first
        if type(first) is Either:
            for choice in first.choices:
                self.give_away(state, self.sum(state, choice, None, 0))
        if type(first) is Element:
            return first
        if type(first) is int or type(first) is Stack:
            if type(second) is Element and type(second.array) is int and not shift:
                first = _moved(first, second.array)  # the displacement was added to the index
            # Even a known index is one of several, as in the first round of a loop.
            flags = state.registers[FLAGS]
            bound = flags.number if type(flags) is Compared else 0  # a test of zero bounds nothing
            return Element(first, bound + 1 if bound else None)
        return None

    def load(self, state: State, base: Value, offset: int, size: int, address: int) -> Value:
        """The value read at `base` plus `offset`: a slot's, a constant, or a recorded `Loaded`."""
        if type(base) is Stack:
            return state.slots.get(base.offset + offset)
        site = self.next_site(address)
        place: tuple[Value, int | IvarOffset]
        if type(base) is int:
            value = self._text.constant(base + offset)
            if value is not None and (size == self._word or type(value) is IvarOffset):
                self.uses[site] = value  # type: ignore[assignment]
                return value
            if not self._text.is_variable(base + offset):
                return None
            place = self._loads[site] = None, base + offset  # also of a flag, which is no pointer
        elif type(base) in _OBJECTS:
            place = base, offset
            if type(base) is Import and base.weak:
                self._weak_reads[site] = base.symbol, state.guards
        elif type(base) is Inside and type(base.offset) is int:
            place = base.base, base.offset + offset
        elif type(base) is Inside and not offset:
            place = base.base, base.offset
        elif type(base) is Items:
            place = base, 0
        elif type(base) is Element and type(base.array) is int:
            return TableEntry(base.array + offset, base.count, size) if size <= 4 else None
        elif type(base) is Either and (constant := self._either_constant(base, offset)) is not None:
            return constant
        elif self._has_swift and (base is None or type(base) is Either):
            place = COMPUTED, offset  # which may be a slot of a vtable
        else:
            return None
        if size != self._word and not (size == _INT and self.is_in_a_method and place[0]):
            return None
        self._loads[site] = place
        return Loaded(site)

    def _either_constant(self, base: Either, offset: int) -> Value:
        read = self._text.constant
        constants = {c: read(c + offset) if type(c) is int else None for c in base.choices}
        loaded = reduce(join, constants.values())
        if type(loaded) is Either and base.passed and len(loaded.choices) == len(constants):
            return Either(loaded.choices, frozenset((constants[c], g) for c, g in base.passed))
        return loaded

    def store(
        self, state: State, base: Value, offset: int, size: int, value: Value, address: int
    ) -> None:
        """Write to a stack slot or a global. Off the stack, the value escapes."""
        if type(base) is Stack:
            state.store(base.offset + offset, size, value, self._word)
            return
        self.give_away(state, value)
        if size >= self._word:
            self._note_store(base, offset, size, value, address)
        elif size == _INT and self.is_in_a_method:
            self._note_number(base, offset, value, address)
        if type(base) is int:
            for covered in range(base + offset & -self._word, base + offset + size, self._word):
                stored = self._batch.stores.setdefault(covered, {})
                stored[self.next_site(address)] = value if size == self._word else None
            return
        if type(base) is Element:
            self.give_away(state, Element(_moved(base.array, offset), None))
        elif type(base) is Either:
            for choice in base.choices:
                if type(choice) is int or type(choice) is Stack:
                    self.give_away(state, _moved(choice, offset))
        self.forget_shared(state)

    def _note_number(self, base: Value, offset: int, value: Value, address: int) -> None:
        if type(base) is Inside and type(base.offset) is IvarOffset and not offset:
            self._numbers[self.next_site(address)] = base.base, base.offset, value
        elif type(base) in _OBJECTS:
            self._numbers[self.next_site(address)] = base, offset, value

    def _note_store(self, base: Value, offset: int, size: int, value: Value, address: int) -> None:
        place: int | IvarOffset = offset
        if type(base) is Inside:
            place = base.offset + offset if type(base.offset) is int else base.offset
            base = base.base
        elif type(base) is int:
            place, base = base + offset, None
        elif type(base) not in _OBJECTS:
            base, place = COMPUTED, 0
        self._stores[self.next_site(address)] = base, place, value if size == self._word else None
        if size > self._word and type(place) is int:
            self._stores[self.next_site(address)] = base, place + self._word, None

    def lose(self, value: Value) -> None:
        """Note that an object may now be in hands that the facts do not show."""
        if type(value) in _MAY_BE_OBJECTS:
            self._lost.update(choices_of(value))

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
                if not state.slots.keys().isdisjoint(
                    range(start, start + _LONGEST_GAP, self._word)
                ):
                    self._forget_variable(state, start)

    def _forget_variable(self, state: State, start: int) -> None:
        """Its size is not known, so it ends at a gap of several slots.

        A selector or a function beyond its first word is the compiler's own spill.
        """
        word = self._word
        slots, offset, end = state.slots, start, start + _LONGEST_GAP
        while offset < end:
            value = slots.get(offset)
            if type(value) is Argument and _is_home_of_self(value, slots.get(offset + word)):
                return
            if value is not None:
                end = offset + _LONGEST_GAP
                if offset == start or not all(map(self._is_spill, choices_of(value))):
                    self.lose(value)
                    self.give_away(state, slots.pop(offset))
            offset += word

    def _is_spill(self, value: Value) -> bool:
        if type(value) is Items:  # only the next round of the enumeration writes it
            return True
        if type(value) is Import:
            return value.symbol in ROLES
        return type(self._text.constant(value) if type(value) is int else value) is Selector


def _is_home_of_self(value: Argument, following: Value) -> bool:
    """Unoptimized code keeps `_cmd` and then `self` above all its variables."""
    return value.register == 1 and following == Argument(value.function, 0)


def _moved(address: int | Stack, amount: int) -> int | Stack:
    return Stack(address.offset + amount) if isinstance(address, Stack) else address + amount


def _is_array(value: Value) -> bool:
    return type(value) is int or type(value) is Stack or type(value) is Either


def _outranks(first: Value, second: Value) -> bool:
    """Whether the first is likelier than the second to be the address, and not the index."""
    if type(first) is int and type(second) is int:
        return first > second
    return type(first) is Stack or (type(first) is int and type(second) is Either)
