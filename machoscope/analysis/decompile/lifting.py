"""Turn a function's instructions into blocks of statements, with its fragments put back."""

from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

from machoscope.analysis.dataflow.callees import (
    DEEPEST_NESTING,
    LONGEST_FRAGMENT_BYTES,
    Callee,
    Callees,
)
from machoscope.analysis.dataflow.code_section import CodeSection
from machoscope.analysis.dataflow.facts import Body, CallFact
from machoscope.analysis.dataflow.values import SITE_BITS, Import
from machoscope.analysis.decode.assembly import iter_assembly

from .arm64 import Arm64
from .emitter import Emitter
from .ir import Block, Expr, Function, Statement
from .x86_64 import X86

_LEAVE = ("jump", "jump to", "return")
# A handler that calls only these just tidies up, and passes the exception on.
_CLEANUP = (
    "__Unwind_Resume",
    "__Block_object_dispose",
    "_objc_terminate",
    "__ZSt9terminatev",
    "_objc_end_catch",
    "___stack_chk_fail",
)


class Pending(NamedTuple):
    """The `detail` of a call whose arguments are not found yet. A pointer has no `callee`."""

    callee: Callee | None


class Lifter:
    """Lifts the functions of one image."""

    def __init__(self, text: CodeSection) -> None:
        self.text = text
        self.callees = Callees(text)

    def emitter(self, function: Function) -> Emitter:
        """That of the image's processor."""
        return Arm64(function) if self.text.image.arch.startswith("arm64") else X86(function)

    def iter_lifted(
        self, emitter: Emitter, start: int, end: int
    ) -> Iterator[tuple[int, list[Statement]]]:
        """The address and the statements of each instruction."""
        listed = list(iter_assembly(self.text.image.arch, self.text.bytes_at(start, end), start))
        for (address, text), (following, _) in zip(listed, [*listed[1:], (end, "")], strict=False):
            mnemonic, _, operands = text.partition(" ")
            emitter.address = address
            yield address, emitter.lift(mnemonic, operands, following)

    def lift(self, function: Function, body: Body) -> None:
        """Give the function its blocks."""
        _Graph(self, function, body).build()

    def iter_call(
        self, emitter: Emitter, target: int, address: int, depth: int = 0
    ) -> Iterator[Statement]:
        """A direct call, or in its place the outlined fragment that it leads to."""
        callee = self.callees.at(target)
        # What only moves floats before its jump is a stub to the analysis, which follows none.
        is_own_stub = target in self.text.functions and callee.target != target
        is_fragment = callee.operations or (is_own_stub and callee.selector is None)
        if not is_fragment or depth > DEEPEST_NESTING:
            yield Statement(None, Expr("pending", 0, (), Pending(callee)), address)
            if callee.never_returns:
                yield Statement(None, Expr("stop"), address)
            return
        for _, statements in list(
            self.iter_lifted(emitter, target, target + LONGEST_FRAGMENT_BYTES)
        ):
            for statement in statements:
                statement.address, value = address, statement.value
                if value.op in ("call at", "jump"):
                    yield from self.iter_call(emitter, value.detail, address, depth + 1)
                elif value.op in ("call to", "jump to"):
                    yield Statement(None, Expr("pending", 0, value.args, Pending(None)), address)
                elif value.op != "return":
                    yield statement
                if value.op in _LEAVE:
                    return


class _Graph:
    """Makes a block of each instruction that is reached. Later steps join them."""

    def __init__(self, lifter: Lifter, function: Function, body: Body) -> None:
        self._lifter = lifter
        self._function = function
        self._body = body
        self._emitter = lifter.emitter(function)
        start = function.start
        self._lifted = dict(lifter.iter_lifted(self._emitter, start, lifter.text.functions[start]))
        addresses = list(self._lifted)
        self._next = dict(pairwise(addresses))
        self._blocks: dict[int, Block] = {}
        self._pending: list[Block] = []

    def build(self) -> None:
        entry = Block(self._function.start)
        self._function.blocks = [entry]
        entry.successors = [self._at(entry.address)]
        self._explore()
        self._add_handlers()
        if not self._lifter.text.handlers(entry.address):
            self._add_unreached()
        self._function.relink()
        self._join()

    def _add_unreached(self) -> None:
        """The calls that no branch leads to, as far as can be told."""
        calls = list(self._iter_real_calls())
        # At a call the frame is set up, as such code expects it to be.
        origin = next((a for a in calls if a in self._blocks), self._function.start)
        for address in calls:
            while address not in self._blocks and origin in self._blocks:
                reached = max(each for each in self._blocks if each < address)
                self._may_leave(origin, self._at(self._next[reached]), "unreached")
                self._explore()

    def _iter_real_calls(self, among: set[int] | None = None) -> Iterator[int]:
        for site, call in self._body.calls.items():
            is_cleanup = (
                type(call) is CallFact
                and type(call.target) is Import
                and call.target.symbol in _CLEANUP
            )
            if (
                not is_cleanup
                and site >> SITE_BITS in self._lifted
                and (among is None or site >> SITE_BITS in among)
            ):
                yield site >> SITE_BITS

    def _at(self, address: int | None) -> Block:
        if address is None or address not in self._lifted:  # it runs off the end
            block = Block(1 << 64)
            block.statements = [Statement(None, Expr("stop"), self._function.start)]
            return block
        if address not in self._blocks:
            self._blocks[address] = Block(address)
            self._pending.append(self._blocks[address])
        return self._blocks[address]

    def _explore(self) -> None:
        while self._pending:
            self._fill(self._pending.pop())

    def _fill(self, block: Block) -> None:
        address, following = block.address, self._next.get(block.address)
        for statement in self._lifted[address]:
            op, args, target = statement.value.op, statement.value.args, statement.value.detail
            if op == "jump":
                block.successors = [self._jump(target, address)]
            elif op == "jump if":
                block.statements.append(Statement(None, Expr("branch", 0, args), address))
                block.successors = [self._jump(target, address), self._at(following)]
            elif op == "jump to" and (targets := self._body.switches.get(address)):
                block.successors = [self._at(each) for each in dict.fromkeys(targets)]
                cases = [
                    tuple(n for n, t in enumerate(targets) if t == each)
                    for each in dict.fromkeys(targets)
                ]
                block.statements.append(
                    Statement(None, Expr("switch", 0, args, tuple(cases)), address)
                )
            elif op in ("call to", "jump to"):
                block.statements.append(
                    Statement(None, Expr("pending", 0, args, Pending(None)), address)
                )
                if op == "jump to":
                    block.statements.append(Statement(None, Expr("return"), address))
            elif op == "call at":
                block.statements += self._lifter.iter_call(self._emitter, target, address)
            else:
                block.statements.append(statement)
        if not (block.successors or block.ending):
            block.successors = [self._at(following)]

    def _jump(self, target: int, address: int) -> Block:
        if target in self._lifted:
            return self._at(target)
        block = Block(address)
        block.statements += self._lifter.iter_call(self._emitter, target, address)
        if not block.ending:
            block.statements.append(Statement(None, Expr("return"), address))
        return block

    def _add_handlers(self) -> None:
        """Those that catch. What only releases objects on the way out is left out."""
        ordinary, ranges = set(self._blocks), self._lifter.text.handlers(self._function.start)
        handlers = {address: self._at(address) for _, _, address in ranges}
        self._explore()
        catches = {address: self._catches(block, ordinary) for address, block in handlers.items()}
        calls = [site >> SITE_BITS for site in self._body.calls]
        for start, end, handler in (each for each in ranges if catches[each[2]]):
            for address in dict.fromkeys(
                a for a in calls if start <= a < end and a in self._blocks
            ):
                self._may_leave(address, handlers[handler], "throws")

    def _catches(self, handler: Block, ordinary: set[int]) -> bool:
        reached, seen = [handler], {handler}
        for block in reached:
            fresh = [b for b in block.successors if b not in seen and b.address not in ordinary]
            seen.update(fresh)
            reached += fresh
        return any(self._iter_real_calls({block.address for block in reached}))

    def _may_leave(self, address: int, handler: Block, why: str) -> None:
        """Put an edge to the handler before an instruction."""
        block, rest, landing = self._blocks[address], Block(address), Block(handler.address)
        rest.statements, rest.successors = block.statements, block.successors
        landing.statements = [Statement(None, Expr("landing"), handler.address)]
        landing.successors = [handler]
        block.statements = [Statement(None, Expr("throws", 0, (), why), address)]
        block.successors = [rest, landing]

    def _join(self) -> None:
        for block in self._function.blocks:
            while len(block.successors) == 1 and not block.ending:
                following = block.successors[0]
                if len(following.predecessors) > 1 or following is block:
                    break
                block.statements += following.statements
                block.successors, following.successors = following.successors, []
        self._function.relink()
