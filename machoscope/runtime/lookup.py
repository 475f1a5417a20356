"""Search caches and method lists up the superclass chain (`lookUpImpOrForward`)."""

from collections.abc import Iterator

from msgspec import Struct

from machoscope.model.resolution import DoubtKind, External, Hook, Implementation, Step, StepOutcome

from .classes import RuntimeClass
from .method_list import MethodList


class Lookup(Struct, frozen=True, gc=False):
    """The end of a search, and what a cache stores. With nothing set, it is a forward entry.

    `gap` and `undecided` (resolvers that may have added the method) make the answer unknown.
    """

    implementation: Implementation | None = None
    holder: MethodList | None = None
    gap: External | None = None
    undecided: tuple[Hook, ...] = ()

    @property
    def label(self) -> str | None:
        """The method's name; `?` if it is unknown, and None for a forward entry."""
        if self.implementation:
            return str(self.implementation)
        return "?" if self.gap else None


FORWARD = Lookup()


class Trail(Struct):
    """What one search passed through."""

    steps: list[Step] = []
    lists_searched: int = 0


def search(
    start: RuntimeClass, selector: str, trail: Trail | None = None, use_caches: bool = False
) -> Lookup:
    """The first method up the chain. A superclass's cache comes before its lists."""
    for cls in start.iter_chain():
        if use_caches and cls is not start and cls.cache and selector in cls.cache.entries:
            if trail:
                trail.steps.append(cls.step(StepOutcome.CACHED))
            cached = cls.cache.entries[selector]
            return FORWARD if cached.undecided else cached  # a subclass gets its own resolver run
        if holders := cls.lists_with(selector):
            if trail:
                trail.lists_searched += cls.method_lists.index(holders[0]) + 1
                trail.steps.append(cls.step(StepOutcome.FOUND))
            return Lookup(holders[0].find(selector), holders[0])
        gap = cls.external
        if damaged := cls.damaged_list:
            path = damaged.image.path if damaged.image else None
            reason = "some of its methods could not be read"
            gap = External(cls.name, path, reason, DoubtKind.UNREADABLE)
        if trail:
            trail.lists_searched += len(cls.method_lists)
            trail.steps.append(cls.step(StepOutcome.UNKNOWN if gap else StepOutcome.MISSED))
        if gap:
            return Lookup(gap=gap)
    return Lookup(gap=start.open_end) if start.open_end else FORWARD


def holder_of(start: RuntimeClass, selector: str) -> MethodList | None:
    """The list in which `search` finds a method. Describing that takes longer than finding it."""
    cls: RuntimeClass | None = start
    while cls is not None:
        if holders := cls.lists_with(selector):
            return holders[0]
        cls = None if cls.external or cls.damaged_list else cls.superclass
    return None


def iter_candidates(start: RuntimeClass, selector: str) -> Iterator[Implementation]:
    """Every entry for `selector` along the chain: the winner, then what it shadows."""
    for cls in start.iter_chain():
        for methods in cls.lists_with(selector):
            if found := methods.find(selector):
                yield found
                yield from methods.repeats(selector)


def visible_methods(start: RuntimeClass) -> dict[str, Implementation]:
    """The winner for every selector that a list along the chain has."""
    winners: dict[str, Implementation] = {}
    for cls in start.iter_chain():
        for methods in cls.method_lists:
            for selector in methods.by_selector:
                if selector not in winners and (found := methods.find(selector)):
                    winners[selector] = found
    return winners
