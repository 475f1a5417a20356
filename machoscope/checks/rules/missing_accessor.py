"""A @dynamic property has no accessor, and no resolver to supply one."""

from collections.abc import Iterator
from functools import partial

from ...model.resolution import Resolution, Verdict
from ..context import Context, Rule
from ..findings import Finding
from ..misses import iter_misses


def _describe(name: str, miss: Resolution) -> str:
    return f"{name} is @dynamic, and {miss.message} is not implemented"


def _find(context: Context) -> Iterator[Finding]:
    for cls in context.holders:
        for entry in (entry for listed in cls.property_lists for entry in listed):
            if ",D" not in entry.attributes or not entry.decoded.dynamic:
                continue
            for selector in entry.decoded.accessors(entry.name):
                result = context.engine.decide(cls, selector)
                # Leaving it to a resolver or a system superclass is what @dynamic is for.
                if result.verdict is Verdict.UNRECOGNIZED:
                    yield from iter_misses(context, cls, result, partial(_describe, entry.name))


RULE = Rule(
    "missing-accessor",
    __doc__,
    "Write the accessors, synthesize them, or add them in +resolveInstanceMethod:.",
    _find,
)
