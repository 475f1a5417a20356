"""See through what only stands for a call: stubs, branch islands and outlined fragments."""

import re

from msgspec import Struct

from ..macho.model import Import
from .operations import (
    ADD,
    BRANCH,
    CALL,
    CALL_REGISTER,
    CONSTANT,
    FORGET,
    FRAME,
    JUMP,
    JUMP_REGISTER,
    LOAD,
    MOVE,
    RELATIVE,
    RETURN,
    SCRATCH,
    STACK,
    TRAP,
    Instruction,
    Operation,
)
from .runtime_functions import NEVER_RETURN, VERSION_TESTS
from .text import Text
from .values import Selector, Value

_LONGEST_FRAGMENT_BYTES = 160
_LONGEST_EXPANSION = 120
_DEEPEST_NESTING = 4
_MADE_BY_TOOLS = re.compile(r"OUTLINED_FUNCTION|\.island|\.thunk\.|^_objc_msgSend\$")
_SELECTOR_STUB = "_objc_msgSend$"
_MESSAGE_SEND = Import("_objc_msgSend")
_STUB_REGISTERS = (1, 16, 17, SCRATCH)


class Callee(Struct, frozen=True, gc=False):
    """Where a call leads. A selector stub supplies the `selector`.

    A fragment has no `target`; its `operations` are run as part of the caller.
    """

    target: Value
    selector: Selector | None = None
    operations: Instruction = ()


class Callees:
    def __init__(self, text: Text) -> None:
        self._text = text
        self._known: dict[int, Callee] = {}
        self._version_tests: dict[int, bool] = {}
        self.fragments: set[int] = set()

    def at(self, address: int, depth: int = 0) -> Callee:
        if address not in self._known:
            self._known[address] = Callee(address)  # for a fragment that calls itself
            self._known[address] = self._examine(address, depth)
        return self._known[address]

    def never_returns(self, address: int) -> bool:
        target = self.at(address).target
        return type(target) is Import and target.symbol in NEVER_RETURN

    def _examine(self, address: int, depth: int) -> Callee:
        text = self._text
        if imported := text.imports.get(address):
            if imported.symbol.startswith(_SELECTOR_STUB):
                return Callee(_MESSAGE_SEND, Selector(imported.symbol[len(_SELECTOR_STUB) :]))
            return Callee(imported)
        if address in text.functions:
            if text.functions[address] - address > _LONGEST_FRAGMENT_BYTES:
                return Callee(address)
            name = text.symbol_at(address)
            if address in text.methods or (name and not _MADE_BY_TOOLS.search(name)):
                return Callee(address)
        operations = self._straight_line(address, depth) if depth < _DEEPEST_NESTING else None
        if operations is None:
            return Callee(address)
        operations = operations or ((FORGET, SCRATCH, 0, 0, 0),)  # it only moves vectors
        self.fragments.add(address)
        return self._as_stub(operations) or Callee(None, None, operations)

    def _straight_line(self, start: int, depth: int) -> Instruction | None:
        """The operations of short code with no frame and no branch, made to run anywhere."""
        operations: list[Operation] = []
        end = min(self._text.functions.get(start, 1 << 64), start + _LONGEST_FRAGMENT_BYTES)
        for address, instruction in zip(*self._text.decode(start, end), strict=True):
            for operation in instruction:
                kind, a, b, c, _ = operation
                if kind in (BRANCH, TRAP) or (kind in (MOVE, ADD) and (a, b) == (FRAME, STACK)):
                    return None
                if kind == RELATIVE:
                    operations.append((CONSTANT, a, (address & c) + b, 0, 0))
                elif kind in (CALL, JUMP):
                    inner = self.at(address + a, depth + 1).operations
                    call = (CONSTANT, SCRATCH, address + a, 0, 0), (CALL_REGISTER, SCRATCH, 0, 0, 0)
                    operations += inner or call
                elif kind == JUMP_REGISTER:
                    operations.append((CALL_REGISTER, a, 0, 0, 0))
                elif kind != RETURN:
                    operations.append(operation)
                if kind >= JUMP:
                    return tuple(operations) if len(operations) <= _LONGEST_EXPANSION else None
        return None

    def _as_stub(self, operations: Instruction) -> Callee | None:
        """The callee of operations that only load a target, and perhaps a selector."""
        *loading, (last, called, _, _, _) = operations
        registers: dict[int, Value] = {}
        for kind, a, b, c, _ in loading:
            base = registers.get(b)
            if a not in _STUB_REGISTERS:
                return None
            if kind == CONSTANT:
                registers[a] = b
            elif kind in (ADD, LOAD) and type(base) is int:
                registers[a] = base + c if kind == ADD else self._text.constant(base + c)
            elif kind == MOVE and base is not None:
                registers[a] = base
            else:
                return None
        target, selector = registers.get(called), registers.get(1)
        if last != CALL_REGISTER or target is None:
            return None
        inner = self.at(target, _DEEPEST_NESTING) if type(target) is int else Callee(target)
        if 1 not in registers:
            return inner
        if type(selector) is Selector and type(inner.target) is Import and not inner.selector:
            return Callee(inner.target, selector)
        return None

    def is_version_test(self, target: Value) -> bool:
        """Whether it is what `@available` calls. The caller has seen it get a version number.

        That function is linked in, and has no name once stripped. It is known by the
        `dispatch_once_f` with which it reads the system's version.
        """
        if type(target) is Import:
            return target.symbol.startswith(VERSION_TESTS)
        if type(target) is not int or target not in self._text.functions:
            return False
        if target not in self._version_tests:
            decoded = self._text.decode(target, min(self._text.functions[target], target + 512))
            called = [
                self.at(address + instruction[-1][1]).target
                for address, instruction in zip(*decoded, strict=True)
                if instruction and instruction[-1][0] == CALL
            ]
            self._version_tests[target] = (self._text.symbol_at(target) or "").startswith(
                VERSION_TESTS
            ) or any(type(c) is Import and c.symbol == "_dispatch_once_f" for c in called)
        return self._version_tests[target]
