"""Run a block's operations on symbolic values."""

from machoscope.analysis.decode.operations import (
    ADD,
    ASYNC_CONTEXT,
    CALL,
    CALL_REGISTER,
    COMPARE,
    CONSTANT,
    EQUAL,
    FLAGS,
    FORGET,
    LOAD,
    MOVE,
    NEGATE,
    NOT_EQUAL,
    OR,
    PRESERVED,
    RELATIVE,
    SCRATCH,
    SELECT,
    SET_IF,
    STORE,
    SUM,
    Decoded,
)

from .callees import Callee, Callees, plain_callee
from .calls import DESTROYED, Calls
from .code_section import CodeSection
from .facts import Batch, Body
from .guards import GuardTests
from .memory import Memory
from .runtime_functions import Role
from .state import State
from .values import SITE_BITS, Either, Stack, Value, join, negated, truth_of

_KEEP, _IGNORE = Role.KEEP, Role.IGNORE


class Interpreter:
    """The transfer function: what straight-line code does to a `State`."""

    def __init__(self, text: CodeSection, callees: Callees, batch: Batch, body: Body) -> None:
        self.text = text
        self.callees = callees
        self.memory = Memory(text, batch, body)
        self.calls = Calls(text, batch, body, self.memory)
        self.tests = GuardTests(body, callees)
        self.argument_registers = [*range(text.processor.argument_count), text.processor.context]
        if text.image.has_swift:
            self.argument_registers.append(ASYNC_CONTEXT)
        self._imports = text.imports
        self._word = text.pointer_size
        self._result = text.processor.result

    def run(self, state: State, decoded: Decoded, start: int, end: int) -> None:
        """Change `state` as some instructions would. What leaves the block is for the caller."""
        registers, memory, called = state.registers, self.memory, self.callees.called
        addresses, instructions = decoded.addresses, decoded.instructions
        for index in range(start, end):
            # The most frequent kinds come first.
            for kind, a, b, c, d in instructions[index]:
                if kind == MOVE:
                    registers[a] = registers[b]
                elif kind == LOAD:
                    base = registers[b]
                    if type(base) is Stack:
                        registers[a] = state.slots.get(base.offset + c)
                    else:
                        registers[a] = memory.load(state, base, c, d, addresses[index])
                elif kind == CALL:
                    address = addresses[index]
                    callee = called.get(address + a) or self.callees.at(address + a)
                    if callee.role is _KEEP or callee.role is _IGNORE:  # two calls in three
                        memory.uses[address << SITE_BITS] = callee.target  # type: ignore[assignment]
                        kept = registers[callee.first] if callee.role is _KEEP else None
                        registers[:PRESERVED] = DESTROYED
                        registers[FLAGS], registers[self._result] = None, kept
                    elif callee.operations:
                        self.call(state, callee, address)
                    else:
                        self.calls.make(state, callee, address)
                elif kind == STORE:
                    base = registers[b]
                    if type(base) is not Stack:
                        memory.store(state, base, c, d, registers[a], addresses[index])
                    elif state.slots or registers[a] is not None:  # a prologue changes nothing
                        state.store(base.offset + c, d, registers[a], self._word)
                elif kind == RELATIVE:
                    registers[a] = formed = (addresses[index] & c) + b
                    if c == -1 and a != SCRATCH:
                        memory.uses[addresses[index] << SITE_BITS] = formed
                        registers[a] = self._imports.get(formed, formed)
                elif kind == ADD:
                    base = registers[b]
                    if type(base) is Stack:
                        registers[a] = Stack(base.offset + c)
                    else:
                        registers[a] = memory.add(state, base, c, addresses[index])
                elif kind == CONSTANT:
                    registers[a] = b
                elif kind == FORGET:
                    registers[a] = None
                elif kind == SUM:
                    registers[a] = memory.sum(state, registers[b], registers[c], d)
                elif kind == COMPARE:
                    registers[FLAGS] = self.tests.compared(registers[a], b)
                elif kind == SELECT:
                    registers[a] = self._select(registers[FLAGS], d, registers[c], registers[b])
                elif kind == NEGATE:
                    registers[a] = negated(registers[b])
                elif kind == SET_IF:
                    truth = truth_of(registers[FLAGS]) if b in (EQUAL, NOT_EQUAL) else None
                    registers[a] = negated(truth) if b == EQUAL else truth
                elif kind == OR:
                    memory.literals.note_tag(registers[b], registers[c], addresses[index])
                    registers[a] = None
                elif kind == CALL_REGISTER:
                    self.call(state, self.callee_of(state, registers[a]), addresses[index])

    def _select(self, flags: Value, condition: int, if_met: Value, otherwise: Value) -> Value:
        return join(if_met, otherwise, *self.tests.guards_in(truth_of(flags), condition))

    def callee_of(self, state: State, target: Value) -> Callee:
        """Where an indirect call through `target` leads. A fragment stays an opaque call."""
        callee = self.callees.at(target) if type(target) is int else plain_callee(target)
        if callee.operations:  # running it here could recurse
            self.memory.give_away(state, target)
            return Callee(target)
        if type(target) is Either:
            self.memory.give_away(state, target)
        return callee

    def call(self, state: State, callee: Callee, address: int) -> None:
        """Apply a call to `state`, running an outlined fragment in line."""
        if callee.operations:
            self.run(state, Decoded([address], [callee.operations], []), 0, 1)
        else:
            self.calls.make(state, callee, address)
