"""Introspection. An answer of None means that the files cannot tell."""

from collections.abc import Iterable, Iterator
from itertools import takewhile

from machoscope.model.image import Origin
from machoscope.model.patterns import is_spelling_of
from machoscope.model.records import Protocol

from .classes import RuntimeClass
from .dispatch import Dispatcher
from .hooks import is_override
from .lookup import Lookup, iter_candidates
from .registry import Registry


def iter_adopted(registry: Registry, cls: RuntimeClass) -> Iterator[Protocol]:
    """What `conformsToProtocol:` accepts: through categories, superclasses and other protocols."""
    chain = cls.base.iter_chain()
    return registry.iter_protocols(n for c in chain for names in c.protocol_lists for n in names)


def reaches_unloaded(cls: RuntimeClass) -> bool:
    """Whether the chain reaches a class that is not loaded, so that a "no" is not certain."""
    return any(ancestor.external for ancestor in cls.iter_chain())


def get_method(dispatcher: Dispatcher, cls: RuntimeClass, selector: str) -> Lookup:
    """`class_getInstanceMethod`: it passes the class's cache by, so every failure resolves."""
    return dispatcher.lookup(cls, selector, hooks=[], use_own_cache=False)


def responds(dispatcher: Dispatcher, isa: RuntimeClass, selector: str) -> bool | None:
    """`class_respondsToSelector`, which never considers forwarding."""
    found = dispatcher.lookup(isa, selector, hooks=[])
    return None if found.gap or found.undecided else found.implementation is not None


def is_kind_of(isa: RuntimeClass, ancestor: RuntimeClass) -> bool | None:
    """`isKindOfClass:`. The class object Foo is a kind of NSObject, but not of Foo."""
    if ancestor in isa.iter_chain():
        return True
    return None if reaches_unloaded(isa) else False


def conforms(registry: Registry, cls: RuntimeClass, protocol: str) -> bool | None:
    """`conformsToProtocol:`, for a protocol's name in any spelling."""
    if any(is_spelling_of(protocol, adopted.name) for adopted in iter_adopted(registry, cls)):
        return True
    return None if reaches_unloaded(cls) or cls.open_end else False


def allocates_fast(cls: RuntimeClass) -> bool | None:
    """Whether `objc_alloc` skips dispatch, as it does unless it is overridden (`hasCustomAWZ`)."""
    for selector in ("alloc", "allocWithZone:"):
        for code in iter_candidates(cls.metaclass, selector):
            if code.origin is not Origin.SYSTEM and (
                is_override(code) or code.class_name != "NSObject"
            ):
                return False
    # The table does not tell which of Apple's classes allocate in their own way.
    unsure = any(c.external or c.origin is Origin.SYSTEM for c in cls.iter_chain())
    return None if unsure else True


def family_tree(classes: Iterable[RuntimeClass]) -> dict[RuntimeClass | None, list[RuntimeClass]]:
    """The classes and their ancestors, by superclass. The roots are under None."""
    children: dict[RuntimeClass | None, list[RuntimeClass]] = {}
    placed: set[RuntimeClass] = set()
    for cls in classes:
        for ancestor in takewhile(lambda other: other not in placed, cls.iter_chain()):
            placed.add(ancestor)
            children.setdefault(ancestor.superclass, []).append(ancestor)
    return children


def dynamic_property(isa: RuntimeClass, selector: str) -> str | None:
    """The @dynamic property that the selector is an accessor of."""
    for cls in isa.iter_chain():
        for entry in (entry for properties in cls.property_lists for entry in properties):
            if entry.decoded.dynamic and selector in entry.decoded.accessors(entry.name):
                return entry.name
    return None
