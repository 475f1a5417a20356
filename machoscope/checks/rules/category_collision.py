"""Two categories give a class the same selector."""

from collections.abc import Iterator

from ..evidence import iter_contests
from ..findings import Finding, Rule, Subject, about


def _find(subject: Subject) -> Iterator[Finding]:
    for cls in subject.holders:
        for selector, contest in iter_contests(cls):
            categories, placed = contest.categories, contest.placed
            if len(categories) < 2:
                continue
            winner, *losers = categories
            message = f"{placed(winner)} wins over {', '.join(map(placed, losers))}"
            if winner.category == "?":
                message = (
                    f"{winner} is listed {len(categories)} times: the linker merged a category "
                    f"that repeats it. The one at {winner.imp or 0:#x} wins"
                )
            elif contest.merged:
                message += " (merged by the linker)"
            yield about(cls, selector, "warning", message, categories, contest.size)


RULE = Rule(
    "category-collision",
    __doc__,
    "Prefix or remove one of the methods.",
    _find,
)
