"""A function's basic blocks, and the order in which to visit them."""

from collections.abc import Iterable, Mapping

from .callees import Callees
from .operations import BRANCH, CALL, JUMP, Decoded


class Flow:
    """A block goes by the index of its first instruction. `cases` are the targets of `switch`es,
    by the address of the jump.
    """

    def __init__(
        self, decoded: Decoded, callees: Callees, cases: Mapping[int, Iterable[int]]
    ) -> None:
        addresses, instructions = decoded
        count = len(instructions)
        self.index_of = index_of = {address: index for index, address in enumerate(addresses)}
        exits: dict[int, list[int]] = {}
        for index, instruction in enumerate(instructions):
            if not instruction:
                continue
            kind = instruction[-1][0]
            if kind >= JUMP:
                address = addresses[index]
                targets = cases.get(address, ())
                if kind in (JUMP, BRANCH):
                    targets = (address + instruction[-1][1],)
                exits[index] = [index_of[target] for target in targets if target in index_of]
                if kind == BRANCH:
                    exits[index].append(index + 1)
            elif kind == CALL and callees.never_returns(addresses[index] + instruction[-1][1]):
                exits[index] = []
        leaders = {0, *(index + 1 for index in exits), *(t for ts in exits.values() for t in ts)}
        starts = sorted(leaders - {count})
        self.ends = dict(zip(starts, [*starts[1:], count], strict=True))
        self.successors = {
            start: [following for following in exits.get(end - 1, (end,)) if following < count]
            for start, end in self.ends.items()
        }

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
