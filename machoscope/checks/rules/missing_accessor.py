"""A @dynamic property has no accessor, and no resolver to supply one."""

from collections.abc import Iterator

from ...runtime.results import Verdict
from ..evidence import doubt_about_miss
from ..findings import Finding, Rule, Subject, about


def _find(subject: Subject) -> Iterator[Finding]:
    for cls in subject.holders:
        for entry in (entry for listed in cls.property_lists for entry in listed):
            if ",D" not in entry.attributes or not entry.decoded.dynamic:
                continue
            for selector in entry.decoded.accessors(entry.name):
                result = subject.send(cls, selector)
                # Leaving it to a resolver or a system superclass is what @dynamic is for.
                if result.verdict is Verdict.UNRECOGNIZED:
                    doubt = doubt_about_miss(subject, cls, result)
                    message = f"{entry.name} is @dynamic, and {result.message} is not implemented"
                    message += f", but {doubt}" if doubt else ""
                    yield about(cls, selector, "note" if doubt else "warning", message)


RULE = Rule(
    "missing-accessor",
    __doc__,
    "Write the accessors, synthesize them, or add them in +resolveInstanceMethod:.",
    _find,
)
