"""Nothing answers a method that an adopted protocol requires."""

from collections.abc import Iterator
from functools import partial

from ...runtime.lookup import search
from ...runtime.results import Resolution
from ...swift import readable_name
from ..evidence import iter_misses
from ..findings import Finding, Rule, Subject


def _describe(protocol: str, miss: Resolution) -> str:
    return f"{miss.message} is required by {protocol} and not implemented"


def _find(subject: Subject) -> Iterator[Finding]:
    root = subject.registry.class_named("NSObject")
    own = set(subject.program.own_images)
    for base in (cls for cls in subject.holders if not cls.is_meta):
        owners = (owner for owner, image in base.iter_owners() if image in own)
        adopted = [name for owner in owners for name in owner.protocols]
        for protocol in subject.registry.iter_protocols(adopted) if adopted else ():
            name = readable_name(protocol.name)
            sides = (
                (base, root, protocol.instance_methods),
                (base.metaclass, root.metaclass, protocol.class_methods),
            )
            for cls, root_side, methods in sides:
                for selector in (method.selector for method in methods):
                    result = subject.send(cls, selector)
                    # What NSObject has, any class out of view has too.
                    if result.verdict.lands or (
                        result.external and search(root_side, selector).implementation
                    ):
                        continue
                    yield from iter_misses(subject, cls, result, partial(_describe, name))


RULE = Rule(
    "missing-protocol-method",
    __doc__,
    "Implement the method, make it optional, or drop the protocol.",
    _find,
)
