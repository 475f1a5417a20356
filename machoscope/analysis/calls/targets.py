"""Where a send can land, and how sure each place is."""

from collections.abc import Collection, Iterator

from machoscope.analysis.infer.sites import DecidedSend, ImageSites
from machoscope.model.resolution import Implementation, Verdict
from machoscope.model.sends import Certainty
from machoscope.runtime.classes import RuntimeClass
from machoscope.runtime.lookup import search


class Targets:
    """The methods that one send can reach. For `performSelector:`, give the `selector` it takes."""

    def __init__(self, sites: ImageSites, sent: DecidedSend, selector: str | None = None) -> None:
        self._sites = sites
        self._program = sites.inference.program
        self._site = sent.site
        self._selector = selector or sent.site.selector or ""
        self._isa = sent.searched.isa if sent.searched else None
        self._is_exact = sent.searched is not None and sent.searched.exact

    def __iter__(self) -> Iterator[tuple[Implementation, Certainty]]:
        """The receiver's own method and its overrides, or for an unknown one, all of that name."""
        if self._isa is None:
            others = self._program.engine.implementers.classes(self._selector)
        else:
            others = self._overriders(self._isa)
            if own := search(self._isa, self._selector).implementation:
                yield own, Certainty.LIKELY if others else Certainty.CERTAIN
        for cls in others:
            if method := search(cls, self._selector).implementation:
                yield method, Certainty.POSSIBLE

    def _overriders(self, isa: RuntimeClass) -> list[RuntimeClass]:
        return [] if self._is_exact else self._program.subclasses.overriders(isa, self._selector)

    def certainty_of(self, method: Implementation) -> Certainty | None:
        """How sure it is that the send lands on the method. None if it cannot."""
        # A message that is forwarded may reach any object.
        if self._isa is None or self._site.verdict is Verdict.DYNAMIC:
            return Certainty.POSSIBLE
        if certainty := next((sure for target, sure in self if target == method), None):
            return certainty
        owner = self._program.declared.class_named(method.class_name, self._sites.text.image)
        # The system's subclasses are not among the overriders.
        may_be_in_one = not self._is_exact and method.imp is None and self._isa.kind is method.kind
        if may_be_in_one and owner and self._isa.base in owner.iter_chain():
            return Certainty.POSSIBLE
        # A class that is not loaded may have any ancestor but one of the program's.
        if self._site.verdict is Verdict.EXTERNAL and not (owner and owner.compiled):
            return Certainty.POSSIBLE
        return None

    def certainty_in(self, class_names: Collection[str]) -> Certainty | None:
        """The same for the method that one of these classes of Apple's has."""
        if self._isa is None:
            return Certainty.POSSIBLE
        landing = self._site.implementation
        if landing and landing.imp is not None and landing.class_name not in class_names:
            return None
        if any(cls.name in class_names for cls in self._isa.iter_chain()):
            return Certainty.CERTAIN
        return Certainty.POSSIBLE if self._isa.name == "NSObject" and not self._is_exact else None


def are_related(first: RuntimeClass, second: RuntimeClass) -> bool:
    """Whether one is the other, or an ancestor of it."""
    return first in second.iter_chain() or second in first.iter_chain()
