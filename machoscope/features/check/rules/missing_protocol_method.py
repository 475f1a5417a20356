"""Nothing answers a method that an adopted protocol requires."""

from collections.abc import Iterator
from functools import partial

from machoscope.features.check.context import Context, Rule
from machoscope.features.check.findings import Finding
from machoscope.features.check.misses import iter_misses
from machoscope.model.demangling import readable_name
from machoscope.model.resolution import Resolution


def _describe(protocol: str, miss: Resolution) -> str:
    return f"{miss.message} is required by {protocol} and not implemented"


def _find(context: Context) -> Iterator[Finding]:
    own = set(context.program.own_images)
    for base in (cls for cls in context.holders if not cls.is_meta):
        # An adopter is held to its own image's copy, which is the one that it was written for.
        adopted = (
            protocol
            for owner, image in base.iter_owners()
            if image in own
            for protocol in context.registry.iter_protocols(owner.protocols, image)
        )
        for protocol in adopted:
            name = readable_name(protocol.name)
            for cls, methods in (
                (base, protocol.instance_methods),
                (base.metaclass, protocol.class_methods),
            ):
                for method in methods:
                    result = context.engine.decide(cls, method.selector)
                    if not result.is_answered:
                        yield from iter_misses(context, cls, result, partial(_describe, name))


RULE = Rule(
    "missing-protocol-method",
    __doc__,
    "Implement the method, make it optional, or drop the protocol.",
    _find,
)
