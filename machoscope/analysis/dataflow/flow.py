"""A function's basic blocks, and the order in which to visit them."""

from bisect import bisect_left
from collections.abc import Iterable, Mapping, Sequence
from itertools import pairwise

from machoscope.analysis.decode.operations import (
    BRANCH,
    CALL,
    CALL_REGISTER,
    JUMP,
    JUMP_REGISTER,
    Decoded,
)

from .callees import Callees


class Flow:
    """A block goes by the index of its first instruction. `cases` are the targets of `switch`es,
    by the address of the jump.
    """

    def __init__(
        self,
        decoded: Decoded,
        callees: Callees,
        cases: Mapping[int, Iterable[int]],
        handlers: Sequence[tuple[int, int, int]],
    ) -> None:
        addresses, instructions = decoded.addresses, decoded.instructions
        count = len(instructions)
        self._addresses = addresses
        exits: dict[int, list[int]] = {}
        called = callees.called
        for index in decoded.controls:
            if not instructions[index]:
                continue
            kind, distance, _, _, _ = instructions[index][-1]
            direct = addresses[index] + distance
            if kind == CALL:
                if (called.get(direct) or callees.at(direct)).never_returns:
                    exits[index] = []
            elif kind in (BRANCH, JUMP):
                target = self.index_of(direct)
                exits[index] = [] if target is None else [target]
                if kind == BRANCH:
                    exits[index].append(index + 1)
            elif kind == JUMP_REGISTER:
                targets = map(self.index_of, cases.get(addresses[index], ()))
                exits[index] = [target for target in targets if target is not None]
            elif kind > JUMP:
                exits[index] = []
        if not handlers and exits == {count - 1: []}:  # as in most functions
            self.ends = {0: count}
            self.successors: dict[int, list[int]] = {0: []}
            return
        covered = 0  # ranges that overlap must not cost more than those that do not
        for start, end, handler in handlers:
            first, last = max(covered, bisect_left(addresses, start)), bisect_left(addresses, end)
            covered, caught = max(covered, last), self.index_of(handler)
            for index in range(first, last):
                final = instructions[index][-1:]
                if final and final[0][0] in (CALL, CALL_REGISTER) and caught is not None:
                    exits.setdefault(index, [index + 1]).append(caught)
        leaders = {0, count}
        for index, following in exits.items():
            leaders.add(index + 1)
            leaders.update(following)
        self.ends = dict(pairwise(sorted(leaders)))
        self.successors = {start: exits.get(end - 1, [end]) for start, end in self.ends.items()}
        last = next(reversed(self.successors))
        self.successors[last] = [index for index in self.successors[last] if index < count]

    def index_of(self, address: int) -> int | None:
        """The instruction that starts at the address."""
        index = bisect_left(self._addresses, address)
        found = index < len(self._addresses) and self._addresses[index] == address
        return index if found else None

    def ranks(self) -> dict[int, int]:
        """Each block's place in reverse postorder, in which a block follows what leads to it."""
        finished: list[int] = []
        seen: set[int] = set()
        for root in self.ends:
            if root in seen:
                continue
            seen.add(root)
            path = [(root, iter(self.successors[root]))]
            while path:
                for following in path[-1][1]:
                    if following not in seen:
                        seen.add(following)
                        path.append((following, iter(self.successors[following])))
                        break
                else:
                    finished.append(path.pop()[0])
        return {block: -place for place, block in enumerate(finished)}
