"""Follow every path through one function, until what is known at each block stops changing."""

from functools import reduce
from heapq import heappop, heappush
from itertools import compress, count, repeat
from operator import is_

from machoscope.analysis.decode.operations import (
    BRANCH,
    CALL,
    EQUAL,
    FLAGS,
    FRAME,
    JUMP,
    JUMP_REGISTER,
    OTHER,
    RETURN,
    STACK,
    TRAP,
)

from .callees import Callee
from .flow import Flow
from .interpreter import Interpreter
from .state import State
from .values import (
    SOME_GUARD,
    Argument,
    Case,
    Compared,
    Loaded,
    Nil,
    Result,
    Stack,
    Value,
    join,
    truth_of,
)

_MOST_ROUNDS = 40
_SPARE_STEPS = 50_000  # for a small function with many computed jumps
_WIDENED_FACTOR = 8
_MOST_GUARDS = 16
_MOST_CASES = 1024
_ENTRY = Stack(0)
_MAY_BE_NIL = (Argument, Loaded, Result)


class DidNotConverge(Exception):
    """The function has used up the steps that its size allows."""


class FunctionRun:
    """The abstract interpretation of one function, block by block to a fixed point."""

    def __init__(self, interpreter: Interpreter, start: int) -> None:
        self._text = text = interpreter.text
        self._memory = interpreter.memory
        self._callees = interpreter.callees
        self._interpreter = interpreter
        self._start = start
        self._end = text.functions[start]
        self._decoded = text.decode(start, self._end)
        self._handlers = text.handlers(start)
        self._budget = 0
        self._widens = False
        self._cases: dict[int, set[int]] = {}
        # By the address of a jump through a table, where each of its entries leads.
        self.switches: dict[int, list[int]] = {}
        self._found_cases = False
        self._returns: dict[int, Value] = {}

    def follow(self) -> Value:
        """Record the function's facts, and give what it returns.

        One that does not converge is run again, widened. Raises DidNotConverge if that is not
        enough, which takes far more computed jumps than a compiler writes.
        """
        steps = _MOST_ROUNDS * len(self._decoded.instructions) + _SPARE_STEPS
        try:
            return self._converge(steps)
        except DidNotConverge:
            self._widens = True
            return self._converge(_WIDENED_FACTOR * steps)

    def _converge(self, steps: int) -> Value:
        self._budget = steps
        self._found_cases = bool(self._decoded.instructions)
        while self._found_cases:  # the cases of a switch split blocks, so it starts again
            self._found_cases = False
            if self._end <= self._decoded.addresses[-1]:
                self._decoded = self._text.decode(self._start, self._end)
                self._cases.clear()
            self._spend(len(self._decoded.instructions) // 2)
            self._settle(Flow(self._decoded, self._callees, self._cases, self._handlers))
        return reduce(join, self._returns.values()) if self._returns else None

    def run_blocks_apart(self) -> None:
        """Record what each block shows by itself."""
        flow = Flow(self._decoded, self._callees, self._cases, self._handlers)
        self._budget = 1 << 64
        for block in flow.ends:
            state = State.unknown()
            state.guards = frozenset({SOME_GUARD})  # any may stand before it
            self._visit(flow, block, state)

    def _spend(self, steps: int) -> None:
        self._budget -= steps
        if self._budget < 0:
            raise DidNotConverge

    def _settle(self, flow: Flow) -> None:
        entry = State.unknown(_ENTRY)
        for register in self._interpreter.argument_registers:
            entry.registers[register] = Argument(self._start, register)
        self._returns.clear()
        if flow.successors == {0: []}:
            self._visit(flow, 0, entry)
            return
        states, ranks = {0: entry}, flow.ranks()
        changes: dict[int, int] = {}
        frame: tuple[Value, Value] = None, None
        for root, end in flow.ends.items():
            if root:
                if root in states or not any(self._decoded.instructions[root:end]):
                    continue
                if self._found_cases:
                    return
                # No branch leads here, as far as the code shows. Only the frame is known.
                states[root] = State.unknown(frame[0])
                states[root].registers[FRAME] = frame[1]
            pending, queued = [(ranks[root], root)], {root}
            while pending:
                block = heappop(pending)[1]
                queued.remove(block)
                kept = None
                for following, reached in self._visit(flow, block, states[block].copy()):
                    if following not in states:
                        states[following] = reached.copy() if reached is kept else reached
                        kept = reached
                        if type(reached.registers[FRAME]) is Stack and frame[1] is None:
                            frame = reached.registers[STACK], reached.registers[FRAME]
                    elif not self._widens:
                        if not states[following].absorb(reached):
                            continue
                    elif states[following].widen(reached, changes.get(following, 0), self._lose):
                        changes[following] = changes.get(following, 0) + 1
                    else:
                        continue
                    if following not in queued:
                        queued.add(following)
                        heappush(pending, (ranks[following], following))

    def _lose(self, state: State, value: Value) -> None:
        self._memory.lose(value)
        self._memory.give_away(state, value)

    def _visit(self, flow: Flow, block: int, state: State) -> list[tuple[int, State]]:
        """Run a block, and give each block that may follow with the state on the way there."""
        decoded = self._decoded
        end, successors = flow.ends[block], flow.successors[block]
        self._spend(end - block + len(successors))
        self._memory.last_site = 0
        self._interpreter.run(state, decoded, block, end)
        address, last = decoded.addresses[end - 1], decoded.instructions[end - 1]
        kind, a, b, c, _ = last[-1] if last else (0, 0, 0, 0, 0)
        if kind == BRANCH:
            taken = self._branch(state, b, c)
            ways = [(end, state)] if end in flow.ends else []
            if len(successors) > len(ways):
                return [(successors[0], taken), *ways]
            self._tail_call(taken, self._callees.at(address + a), address)
            return ways
        if kind == RETURN:
            self._returns[address] = state.registers[self._text.processor.result]
            self._memory.give_away(state, self._returns[address])
        elif kind == JUMP and not successors:
            self._tail_call(state, self._callees.at(address + a), address)
        elif kind == JUMP_REGISTER:
            self._jump(flow, state, state.registers[a], address)
        elif not successors and kind not in (CALL, TRAP):  # it runs on into other code
            self._returns[address] = None
        return [(following, state) for following in successors]

    def _tail_call(self, state: State, callee: Callee, address: int) -> None:
        self._interpreter.call(state, callee, address)
        self._returns[address] = state.registers[self._text.processor.result]

    def _branch(self, state: State, register: int, condition: int) -> State:
        """The state if the branch is taken. `state` becomes the one if it is not."""
        taken = state.copy()
        tested = state.registers[register]
        if register == FLAGS:
            tested = truth_of(tested)
        if_taken, if_not = self._interpreter.tests.guards_in(tested, condition)
        if (if_taken or if_not) and len(state.guards) < _MOST_GUARDS:
            taken.guards |= if_taken
            state.guards |= if_not
        elif type(tested) in _MAY_BE_NIL and condition != OTHER and _is_of_zero(state, register):
            zero = (taken if condition == EQUAL else state).registers
            for holder in list(compress(count(), map(is_, zero, repeat(tested)))):
                zero[holder] = Nil(tested)
        return taken

    def _jump(self, flow: Flow, state: State, target: Value, address: int) -> None:
        if type(target) is Case and self._ends_at(target.entry.table, address):
            return
        if type(target) is Case:
            self.switches[address] = self._read_cases(flow, target)
            targets = set(self.switches[address])
        elif target is None and state.registers[STACK] not in (_ENTRY, None):
            # With its frame still there it is no tail call, so it may lead to any block.
            targets = {self._decoded.addresses[block] for block in flow.ends if block}
        else:
            self._tail_call(state, self._interpreter.callee_of(state, target), address)
            return
        self._spend(len(targets))
        known = self._cases.setdefault(address, set())
        if not targets <= known:
            known |= targets
            self._found_cases = True

    def _ends_at(self, table: int, jump: int) -> bool:
        """Cut the function short if the table lies in it, as x86_64's do. It then starts again."""
        if not jump < table <= self._decoded.addresses[-1]:
            return False
        self._end = min(self._end, table)
        self._found_cases = True
        return True

    def _read_cases(self, flow: Flow, case: Case) -> list[int]:
        """The targets. A table whose bound was not seen ends where one leaves the function."""
        targets, entry = [], case.entry
        for index in range(min(entry.count or _MOST_CASES, _MOST_CASES)):
            step = self._text.number(entry.table + index * entry.size, entry.size, entry.size == 4)
            if step is None or flow.index_of(case.base + (step << case.shift)) is None:
                break
            targets.append(case.base + (step << case.shift))
            self._spend(1)
        return targets


def _is_of_zero(state: State, register: int) -> bool:
    flags = state.registers[register]
    return register != FLAGS or (type(flags) is Compared and flags.number == 0)
