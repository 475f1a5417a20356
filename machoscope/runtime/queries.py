"""Questions about a class's place among the others."""

from collections.abc import Iterator

from ..objc.model import Protocol
from .classes import RuntimeClass
from .registry import Registry


def iter_adopted(registry: Registry, cls: RuntimeClass) -> Iterator[Protocol]:
    """What `conformsToProtocol:` accepts: through categories, superclasses and other protocols."""
    chain = cls.base.iter_chain()
    return registry.iter_protocols(n for c in chain for names in c.protocol_lists for n in names)


def leaves_view(cls: RuntimeClass) -> bool:
    """Whether the chain reaches a class that is not in view, so that a "no" is not certain."""
    return any(ancestor.external for ancestor in cls.iter_chain())
