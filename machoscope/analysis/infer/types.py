"""What is known of an object's class."""

from collections.abc import Iterable

from msgspec import Struct

from machoscope.model.sends import Evidence
from machoscope.runtime.classes import RuntimeClass


class InferredType(Struct, frozen=True, gc=False):
    """An object's class: `isa` is a metaclass for a class, and None if only `protocols` are known.

    With `like_self`, the class is that of the method's own receiver, whichever that is.
    """

    isa: RuntimeClass | None
    exact: bool
    evidence: Evidence
    protocols: tuple[str, ...] = ()
    like_self: bool = False

    @property
    def is_proven(self) -> bool:
        """Whether no cast can make it wrong."""
        return self.exact or self.evidence.is_proof

    def instance(self, evidence: Evidence) -> "InferredType":
        """An instance of this class object."""
        return InferredType(self.isa and self.isa.base, self.exact, evidence, (), self.like_self)

    def class_object(self) -> "InferredType":
        """The class object of this instance."""
        isa = self.isa and self.isa.metaclass
        return InferredType(isa, self.exact, self.evidence, self.protocols, self.like_self)


# nil takes any message, so it changes nothing about what another path may hold.
NIL = InferredType(None, True, Evidence.CONSTANT)


def merge(possible: Iterable[InferredType | None]) -> InferredType | None:
    """What holds for all of them: their nearest common ancestor."""
    merged = NIL
    for known in possible:
        if known is None:
            return None
        if merged is NIL:
            merged = known
        elif known is not NIL and known != merged:
            both = _merge_two(merged, known)
            if both is None:
                return None
            merged = both
    return merged


def _merge_two(first: InferredType, second: InferredType) -> InferredType | None:
    protocols = tuple(name for name in first.protocols if name in second.protocols)
    if first.isa is None or second.isa is None:
        return InferredType(None, False, Evidence.COMMON_ANCESTOR, protocols) if protocols else None
    if first.isa is second.isa:
        # Of two kinds of evidence the weaker counts, and the choice must not depend on order.
        weaker = max(first, second, key=lambda k: (not k.exact, not k.is_proven, k.evidence))
        like_self = first.like_self and second.like_self
        return InferredType(first.isa, weaker.exact, weaker.evidence, protocols, like_self)
    ancestors = set(first.isa.iter_chain())
    common = next((cls for cls in second.isa.iter_chain() if cls in ancestors), None)
    if common is None or not first.isa.is_meta == second.isa.is_meta == common.is_meta:
        return None
    # Either may be declared with a protocol, whose methods must still land.
    if first.protocols != second.protocols:
        return None
    return InferredType(common, False, Evidence.COMMON_ANCESTOR, protocols)
