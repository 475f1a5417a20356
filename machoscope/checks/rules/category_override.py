"""A category replaces the class's own method."""

from collections.abc import Iterator

from ...model.image import Origin
from ..collisions import iter_collisions
from ..context import Context, Rule
from ..findings import Finding, Severity, about_method


def _find(context: Context) -> Iterator[Finding]:
    for cls in context.holders:
        for selector, collision in iter_collisions(cls):
            categories, own, placed = collision.categories, collision.own, collision.placed
            if categories and own and own.origin is not Origin.SYSTEM:
                # A header may declare a method that an older system lacks.
                severity = Severity.NOTE if own.origin is Origin.SDK else Severity.WARNING
                message = f"{placed(categories[0])} replaces {placed(own)}"
                yield about_method(
                    cls, selector, severity, message, [categories[0], own], collision.size
                )


RULE = Rule(
    "category-override",
    __doc__,
    "Override it in a subclass, or give the new method its own name.",
    _find,
    # Once a linker has merged a category and symbols are stripped, an override looks the same.
    same_as="category-collision",
)
