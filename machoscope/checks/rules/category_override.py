"""A category replaces the class's own method."""

from collections.abc import Iterator

from ...system.sdk_file import DECLARED
from ..evidence import iter_contests
from ..findings import Finding, Rule, Severity, Subject, about


def _find(subject: Subject) -> Iterator[Finding]:
    for cls in subject.holders:
        for selector, contest in iter_contests(cls):
            categories, own, placed = contest.categories, contest.own, contest.placed
            if categories and own:
                # A header may declare a method that an older system lacks.
                severity: Severity = "note" if own.origin == DECLARED else "warning"
                message = f"{placed(categories[0])} replaces {placed(own)}"
                yield about(cls, selector, severity, message, [categories[0], own], contest.size)


RULE = Rule(
    "category-override",
    __doc__,
    "Override it in a subclass, or give the new method its own name.",
    _find,
)
