"""What a call does to the state, and what is recorded of it."""

from machoscope.analysis.decode.operations import FLAGS, PRESERVED, STACK
from machoscope.formats.macho.model import Import

from .blocks import read_stack_block
from .callees import Callee
from .code_section import CodeSection
from .facts import Batch, Body, CallFact, SendFact
from .memory import Memory
from .runtime_functions import RUN_ONCE, SHORTCUTS, Role
from .state import State
from .values import (
    SITE_BITS,
    Either,
    Element,
    Inside,
    Items,
    IvarOffset,
    Loaded,
    Result,
    Selector,
    Stack,
    Value,
    Written,
    choices_of,
    guards_unless_nil,
)

DESTROYED: list[Value] = [None] * PRESERVED
_MANY = 99
_SEND = Role.SEND  # a member of an enum is slow to look up
# Handing on any other kind of value changes nothing.
_MAY_LEAD_SOMEWHERE = {int, Selector, Stack, Either, Element}
_ENUMERATE = "countByEnumeratingWithState:objects:count:"
_LITERALS = ("arrayWithObjects:count:", "dictionaryWithObjects:forKeys:count:")
_LONGEST_LITERAL = 64
TAKE_A_FORMAT = ("stringWithFormat:", "initWithFormat:")
_MOST_FORMATTED = 3
_ARGUMENT_BYTES_ON_THE_STACK = 32


class Calls:
    """Applies the calls in `function`, noting the selectors that it has `sent` and `passed` on."""

    def __init__(self, text: CodeSection, batch: Batch, body: Body, memory: Memory) -> None:
        self._text = text
        self._blocks = batch.blocks
        self._body = body
        self._calls = body.calls
        self._memory = memory
        self._processor = text.processor
        self._argument_count = text.processor.argument_count
        self._word = text.pointer_size
        self.function = 0
        self.sent: set[Value] = set()
        self.passed: set[Value] = set()

    def make(self, state: State, callee: Callee, address: int) -> None:
        """Record the call, clobber the registers that it does not preserve, and set its result."""
        registers, target = state.registers, callee.target
        site = self._memory.next_site(address)
        if callee.selector is not None:
            registers[1] = callee.selector
        if callee.receiver is not None:
            registers[0] = self._memory.uses[self._memory.next_site(address)] = callee.receiver
        role, first = callee.role, callee.first
        if type(target) is Import or type(target) is int:
            self._memory.uses[site] = target
        if role is _SEND and type(target) is Import:
            result = self._send(state, target.symbol, False, first, site)
        elif role is None or type(target) is not Import:
            result = self._call(state, target, site)
        elif role is Role.KEEP:
            result = registers[first]
        elif role is Role.IGNORE:
            result = None
        elif role is Role.SEND_SUPER:
            result = self._send(state, target.symbol, True, first, site)
        else:
            result = self._helper(state, target, role, site, address)
        registers[:PRESERVED] = DESTROYED
        registers[FLAGS] = None
        registers[self._processor.result] = result

    def _call(self, state: State, target: Value, site: int) -> Value:
        arguments = tuple(state.registers[: self._argument_count])
        context = None if type(target) is Import else state.registers[self._processor.context]
        self._calls[site] = CallFact(self.function, target, arguments, context, state.guards)
        # The token of a `dispatch_once` is one word, and says nothing of the globals beside it.
        is_once = type(target) is Import and target.symbol in RUN_ONCE
        self._pass_arguments(state, 1 if is_once else 0, _MANY, site)
        if state.shared:
            self._memory.forget_shared(state)
        return Result(site)

    def _send(self, state: State, symbol: str, is_super: bool, first: int, site: int) -> Value:
        registers = state.registers
        receiver, selector = registers[first], registers[first + 1]
        if symbol.endswith("_fixup"):
            selector = self._in_message_reference(selector)
        if type(selector) is Selector:
            name, count = selector.name, selector.name.count(":")
            self.sent.add(selector)
        else:
            name, count = "", _MANY
            self.sent.update(choices_of(selector))
        arguments = tuple(registers[first + 2 : self._argument_count][:count]) if count else ()
        cls, skips = None, is_super and "2" in symbol
        if is_super:
            record, receiver = receiver, None
            if type(record) is Stack:
                receiver = state.slots.get(record.offset)
                cls = state.slots.get(record.offset + self._word)
        elif type(receiver) is Stack:  # as in [block copy]
            self._pass(state, receiver, site)
        guards = state.guards
        if type(receiver) is Either:
            guards |= guards_unless_nil(receiver)
        self._calls[site] = SendFact(
            self.function, receiver, selector, arguments, guards, is_super, cls, skips
        )
        # An error comes back through the last argument, unless that is a block.
        last_one = arguments[-1] if arguments and name.endswith("rror:") else None
        is_written = (
            type(last_one) is Stack and type(state.slots.get(last_one.offset)) is not Import
        )
        if name in _LITERALS:
            self._note_literal(state, arguments, site)
        elif name in TAKE_A_FORMAT:
            self._note_formatted(state, site)
        if first:
            self._memory.give_away(state, registers[0])
        # Registers past the last argument hold leftovers, unless the method is variadic.
        if count:
            self._pass_arguments(state, first + 2, count, site)
        else:
            self._pass_result_address(state)
        if state.shared:
            self._memory.forget_shared(state)
        if is_written and type(last_one) is Stack:
            load = self._memory.next_site(site >> SITE_BITS)
            self._body.loads[load] = Written(site), len(arguments) - 1
            state.slots[last_one.offset] = Loaded(load)
        if name == _ENUMERATE and type(arguments[0]) is Stack:
            state.slots[arguments[0].offset + self._word] = Items(receiver)
        return Result(site)

    def _note_literal(self, state: State, arguments: tuple[Value, ...], site: int) -> None:
        *arrays, count = arguments
        lists: list[list[Value]] = [[], []]
        for listed, array in zip(lists, arrays, strict=False):
            if type(array) is Stack and type(count) is int and count <= _LONGEST_LITERAL:
                listed += (state.slots.get(array.offset + i * self._word) for i in range(count))
            else:
                listed.append(None)
        self._body.literals[site] = lists[0], lists[1]

    def _note_formatted(self, state: State, site: int) -> None:
        stack = state.registers[STACK]
        if not self._text.image.arch.startswith("arm64"):
            self._body.formatted[site] = state.registers[3 : self._argument_count]
        elif type(stack) is Stack:
            offsets = (stack.offset + index * self._word for index in range(_MOST_FORMATTED))
            self._body.formatted[site] = list(map(state.slots.get, offsets))

    def _in_message_reference(self, reference: Value) -> Value:
        """Old x86_64 code passes a pair of a function and a selector, which may differ by path."""
        if type(reference) is Either:
            selector_of = self._in_message_reference
            passed = frozenset((selector_of(choice), guard) for choice, guard in reference.passed)
            return Either(frozenset(map(selector_of, reference.choices)), passed)
        return self._text.constant(reference + 8) if type(reference) is int else None

    def _pass_arguments(self, state: State, first: int, count: int, site: int) -> None:
        registers, stack = state.registers, state.registers[STACK]
        arguments = registers[first : self._argument_count]
        self._pass_result_address(state)
        if count > len(arguments) and state.slots and type(stack) is Stack:
            for offset in range(0, _ARGUMENT_BYTES_ON_THE_STACK, self._word):
                if type(spilled := state.slots.get(stack.offset + offset)) is Stack:
                    arguments.append(spilled)
                elif spilled is not None:
                    self._memory.lose(spilled)
        for argument in arguments:
            if type(argument) in _MAY_LEAD_SOMEWHERE:
                self._pass(state, argument, site)

    def _pass_result_address(self, state: State) -> None:
        """arm64 has a register for it, which most often holds a leftover."""
        register = self._processor.result_address
        if register and type(state.registers[register]) is Stack:
            self._memory.give_away(state, state.registers[register])

    def _pass(self, state: State, argument: Value, site: int) -> None:
        if type(argument) is Selector:
            self.passed.add(argument)
        elif type(argument) is Either:
            for choice in argument.choices:
                self._pass(state, choice, site)
        elif type(argument) is Stack and (found := read_stack_block(self._text, state, argument)):
            invoke, block = found
            self._blocks.setdefault(invoke, {})[site] = block
            if (invoke, argument) not in (made := self._body.blocks.setdefault(site, [])):
                made.append((invoke, argument))
            for captured in block.captures.values():
                self._memory.give_away(state, captured)
        else:
            self._memory.give_away(state, argument)

    def _helper(self, state: State, target: Import, role: Role, site: int, address: int) -> Value:
        first, second, third = state.registers[:3]
        memory = self._memory
        if role is Role.SHORTCUT:
            if type(second) is Selector and target.symbol.endswith("Selector"):
                self.passed.add(second)
            for name in SHORTCUTS[target.symbol]:
                arguments = (second,) if name.endswith(":") else ()
                send = SendFact(self.function, first, Selector(name), arguments, state.guards)
                self._calls[site] = send
                self.sent.add(send.selector)
                first, site = Result(site), memory.next_site(address)
            return first
        if role is Role.COPY_BLOCK:
            self._pass(state, first, site)
            only = (first, *DESTROYED[1 : self._argument_count])
            self._calls[site] = CallFact(self.function, target, only, None, state.guards)
            return Result(site)
        if role is Role.LOAD:
            return memory.load(state, first, 0, self._word, address)
        if role is Role.GET_PROPERTY and (type(third) is IvarOffset or type(third) is int):
            ivar = Inside(first, third) if first else None
            return memory.load(state, ivar, 0, self._word, address)
        if role is Role.COPY_WEAK:
            second = memory.load(state, second, 0, self._word, address)
        if role is Role.COPY_WEAK or role is Role.STORE:
            memory.store(state, first, 0, self._word, second, address)
            return second
        result = self._call(state, target, site)
        if role is Role.NAME_SELECTOR and (spelled := self._text.string_at(first)):
            return Selector(spelled)
        if role is Role.SET_CLASS:
            state.forget(first)
        return result
