"""Nothing answers a method that an adopted protocol requires."""

from collections.abc import Iterator
from functools import partial

from ...base.demangling import readable_name
from ...model.resolution import Resolution
from ...runtime.lookup import search
from ..evidence import iter_misses
from ..findings import Context, Finding, Rule


def _describe(protocol: str, miss: Resolution) -> str:
    return f"{miss.message} is required by {protocol} and not implemented"


def _find(context: Context) -> Iterator[Finding]:
    root = context.registry.class_named("NSObject")
    own = set(context.program.own_images)
    for base in (cls for cls in context.holders if not cls.is_meta):
        owners = (owner for owner, image in base.iter_owners() if image in own)
        adopted = [name for owner in owners for name in owner.protocols]
        for protocol in context.registry.iter_protocols(adopted) if adopted else ():
            name = readable_name(protocol.name)
            sides = (
                (base, root, protocol.instance_methods),
                (base.metaclass, root.metaclass, protocol.class_methods),
            )
            for cls, root_side, methods in sides:
                for selector in (method.selector for method in methods):
                    result = context.send(cls, selector)
                    # What NSObject has, any class that is not loaded has too.
                    if result.verdict.lands or (
                        result.external and search(root_side, selector).implementation
                    ):
                        continue
                    yield from iter_misses(context, cls, result, partial(_describe, name))


RULE = Rule(
    "missing-protocol-method",
    __doc__,
    "Implement the method, make it optional, or drop the protocol.",
    _find,
)
