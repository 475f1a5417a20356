"""A category replaces the class's own method."""

from collections.abc import Iterator

from ...system.sdk_file import DECLARED
from ..evidence import iter_collisions
from ..findings import Context, Finding, Rule, Severity, about


def _find(context: Context) -> Iterator[Finding]:
    for cls in context.holders:
        for selector, collision in iter_collisions(cls):
            categories, own, placed = collision.categories, collision.own, collision.placed
            if categories and own:
                # A header may declare a method that an older system lacks.
                severity: Severity = "note" if own.origin == DECLARED else "warning"
                message = f"{placed(categories[0])} replaces {placed(own)}"
                yield about(cls, selector, severity, message, [categories[0], own], collision.size)


RULE = Rule(
    "category-override",
    __doc__,
    "Override it in a subclass, or give the new method its own name.",
    _find,
)
