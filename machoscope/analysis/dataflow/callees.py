"""See through what only stands for a call: stubs, branch islands and outlined fragments."""

import re
from collections.abc import Iterator

from msgspec import Struct
from msgspec.structs import replace

from machoscope.analysis.decode.operations import (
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
from machoscope.formats.macho.model import Import
from machoscope.model.linking import send_stub

from .code_section import CodeSection
from .runtime_functions import NEVER_RETURN, ROLES, VERSION_TEST, Role
from .values import Selector, Value

LONGEST_FRAGMENT_BYTES = 160
_LONGEST_EXPANSION = 120
DEEPEST_NESTING = 4
_LONGEST_VERSION_TEST_BYTES = 512
_DEEPEST_PART = 3
_FIRST_LOOK_BYTES, _LONGEST_INSTRUCTION = 32, 15
_MOST_KEPT = 20_000
_MADE_BY_TOOLS = re.compile(r"OUTLINED_FUNCTION|\.island|\.thunk\.|^_objc_msgSend(Class)?\$")
_MESSAGE_SEND = Import("_objc_msgSend")
_STUB_REGISTERS = (1, 16, 17, SCRATCH)


class Callee(Struct, frozen=True, gc=False):
    """Where a call leads. A selector stub supplies the `selector`, and a class's the `receiver`.

    A fragment has no `target`; its `operations` are run as part of the caller. A function of the
    runtime has a `role`, and the register of its `first` argument.
    """

    target: Value
    selector: Selector | None = None
    operations: Instruction = ()
    role: Role | None = None
    first: int = 0
    receiver: int | Import | None = None
    never_returns: bool = False


def plain_callee(target: Value, selector: Selector | None = None) -> Callee:
    """A callee that is no fragment, with its role if it is a known function of the runtime."""
    if type(target) is Import and target.symbol in ROLES:
        return Callee(target, selector, (), *ROLES[target.symbol])
    return Callee(
        target, selector, never_returns=type(target) is Import and target.symbol in NEVER_RETURN
    )


class Callees:
    """Resolves calls. `called` has what `at` was asked for."""

    def __init__(self, text: CodeSection) -> None:
        self._text = text
        self._examined: dict[int, Callee] = {}
        self._version_tests: dict[int, bool] = {}
        self._fragments: set[int] = set()
        self.called: dict[int, Callee] = {}

    def at(self, address: int, depth: int = 0) -> Callee:
        """The callee of a call to the address."""
        if address not in self.called:
            callee = self.called[address] = self._look_at(address, depth)
            if callee.target != address:
                self._fragments.add(address)
        return self.called[address]

    def is_fragment(self, function: int) -> bool:
        """Whether it is only a stub, an island or outlined code, and so part of its callers."""
        return self._look_at(function, 0).target != function

    def forget_if_many(self) -> None:
        """Bound what is remembered. No function may be running."""
        if len(self._examined) > _MOST_KEPT:
            self._examined.clear()
            self.called.clear()

    def take_fragments(self) -> set[int]:
        """Those that were first called since the last time."""
        fragments, self._fragments = self._fragments, set()
        return fragments

    def _look_at(self, address: int, depth: int) -> Callee:
        if address not in self._examined:
            self._examined[address] = Callee(address)  # for a fragment that calls itself
            self._examined[address] = self._examine(address, depth)
        return self._examined[address]

    def _examine(self, address: int, depth: int) -> Callee:
        text = self._text
        if imported := text.imports.get(address):
            return self._imported(imported)
        if address in text.functions:
            if text.functions[address] - address > LONGEST_FRAGMENT_BYTES:
                return Callee(address)
            if address in text.indexes.methods:
                return Callee(address)
            if (name := text.symbol_at(address)) and not _MADE_BY_TOOLS.search(name):
                return Callee(address)
        operations = self._straight_line(address, depth) if depth < DEEPEST_NESTING else None
        if operations is None:
            return Callee(address)
        operations = operations or ((FORGET, SCRATCH, 0, 0, 0),)  # it only moves vectors
        return self._as_stub(operations, depth) or Callee(None, None, operations)

    def _imported(self, imported: Import) -> Callee:
        """An object file only names its selector stubs, which the linker is to write."""
        stub = send_stub(imported.symbol)
        if stub is None:
            return plain_callee(imported)
        callee = plain_callee(_MESSAGE_SEND, Selector(stub.selector))
        if stub.class_symbol is None:
            return callee
        own = self._text.space.symbols.exported_address(stub.class_symbol)
        return replace(callee, receiver=Import(stub.class_symbol) if own is None else own)

    def _straight_line(self, start: int, depth: int) -> Instruction | None:
        """The operations of short code with no frame and no branch, made to run anywhere."""
        operations: list[Operation] = []
        end = min(self._text.functions.get(start, 1 << 64), start + LONGEST_FRAGMENT_BYTES)
        for address, instruction in self._iter_decoded(start, end):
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

    def _iter_decoded(self, start: int, end: int) -> Iterator[tuple[int, Instruction]]:
        """The first instruction most often tells: a stub jumps, and a function makes a frame."""
        if end - start > _FIRST_LOOK_BYTES:
            for address, instruction in self._text.decode(start, start + _FIRST_LOOK_BYTES):
                if address >= start + _FIRST_LOOK_BYTES - _LONGEST_INSTRUCTION:  # it may be cut
                    yield from self._text.decode(address, end)
                    return
                yield address, instruction
        else:
            yield from self._text.decode(start, end)

    def _as_stub(self, operations: Instruction, depth: int) -> Callee | None:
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
        inner = self.at(target, depth + 1) if type(target) is int else plain_callee(target)
        if 1 not in registers:
            return inner
        if type(selector) is Selector and type(inner.target) is Import and not inner.selector:
            return plain_callee(inner.target, selector)
        return None

    def is_version_test(self, target: Value) -> bool:
        """Whether it is what `@available` calls. The caller has seen it get a version number.

        That function is linked in, and has no name once stripped. It is known by the
        `dispatch_once_f` with which it reads the system's version.
        """
        if type(target) is Import:
            return VERSION_TEST.match(target.symbol) is not None
        if type(target) is not int or target not in self._text.functions:
            return False
        if target not in self._version_tests:
            is_named = VERSION_TEST.match(self._text.symbol_at(target) or "")
            self._version_tests[target] = bool(is_named) or self._asks_the_system(target, 0)
        return self._version_tests[target]

    def _asks_the_system(self, function: int, depth: int) -> bool:
        """The compiler may move that call to a cold part, and from there to an outlined one."""
        text = self._text
        end = min(text.functions[function], function + _LONGEST_VERSION_TEST_BYTES)
        for address, instruction in text.decode(function, end):
            if not instruction or instruction[-1][0] not in (CALL, JUMP):
                continue
            called = address + instruction[-1][1]
            target = self.at(called).target
            if type(target) is Import:
                if target.symbol == "_dispatch_once_f" or VERSION_TEST.match(target.symbol):
                    return True
            elif depth < _DEEPEST_PART and called != function and called in text.functions:
                is_part = text.functions[called] - called <= LONGEST_FRAGMENT_BYTES
                # Unoptimized Swift has a short function of its own in front of the test.
                is_wrapped = not depth and end - function <= LONGEST_FRAGMENT_BYTES
                if (is_part or is_wrapped) and self._asks_the_system(called, depth + 1):
                    return True
        return False
