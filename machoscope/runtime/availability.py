"""The first version of the system on which a message lands."""

from itertools import takewhile

from machoscope.model.image import Origin
from machoscope.model.versions import parse_version

from .classes import RuntimeClass
from .lookup import iter_candidates
from .registry import Registry


def first_version(isa: RuntimeClass, selector: str, registry: Registry) -> str | None:
    """The oldest system with the method; None unless the platform's own table dates it."""
    apple, candidates = registry.apple, list(iter_candidates(isa, selector))
    if apple is None or apple.borrowed or not candidates:
        return None
    code = candidates[0]
    if code.origin is not Origin.SYSTEM:
        return None
    # A subclass may only redeclare what its superclass has long had.
    oldest = min((each.introduced for each in candidates), key=parse_version)
    # Apple also puts a new class above an old one, and moves the old one's methods up to it.
    owner = apple.declaration(code.class_name)
    if owner and owner.introduced == oldest:
        chain = takewhile(lambda cls: cls.name != code.class_name, isa.iter_chain())
        below = filter(None, (apple.declaration(cls.name) for cls in chain))
        oldest = min([oldest, *(cls.introduced for cls in below)], key=parse_version)
    return oldest
