"""Judge a message that the code sends, or has the system send."""

from typing import NamedTuple

from machoscope.analysis.infer.sites import DecidedSend, ImageSites
from machoscope.analysis.infer.types import InferredType
from machoscope.model.resolution import Doubt, DoubtKind, Verdict, method_name
from machoscope.runtime.swift_members import missing_objc_hint

from .answerers import is_firm
from .context import Context
from .findings import Finding, Severity
from .places import method_at, placed

_OF_THE_TABLE = (DoubtKind.NEWER_SDK, DoubtKind.OTHER_PLATFORM)
# These rules tell why a method is missing.
CAUSES = ("dropped-category", "missing-accessor", "missing-protocol-method", "expectation")


class Miss(NamedTuple):
    """A message that finds no method. `excuse` says why that may be no fault."""

    known: InferredType | None
    selector: str
    verdict: Verdict | None
    doubts: tuple[Doubt, ...]
    excuse: str | None

    @property
    def message(self) -> str:
        isa = self.known and self.known.isa
        return method_name(isa.kind, isa.name, self.selector) if isa else self.selector


def miss_of(
    context: Context, sites: ImageSites, known: InferredType | None, selector: str, guarded: bool
) -> Miss | None:
    """None if the message lands, or if there is no reason to think that it does not."""
    answerers, verdict = context.answerers, None
    doubts: tuple[Doubt, ...] = ()
    if known and known.isa:
        subclasses = sites.inference.program.subclasses
        landing = subclasses.decide(known.isa, selector, known.exact, known.protocols)
        verdict, doubts = landing.verdict, landing.doubts
        if verdict.lands or known.isa.base.missing or known.isa.disabled_by:
            return None
        if verdict is not Verdict.UNRECOGNIZED:
            stops_at_table = any(doubt.kind in _OF_THE_TABLE for doubt in doubts)
            if not stops_at_table or answerers.implementer_of(selector):
                return None
        if doubts and not answerers.may_be_added(known.isa, selector):
            doubts = tuple(d for d in doubts if d.kind is not DoubtKind.ADDED_AT_RUN_TIME)
    elif answerers.implementer_of(selector) or answerers.is_declared(selector):
        return None
    if guarded and answerers.is_tested(selector):
        return None
    if guarded and answerers.implementer_of(selector) and not (known and is_firm(known)):
        return None
    if doubts:
        excuse: str | None = doubts[0].text
    elif guarded:
        excuse = "a guard stands before it"
    else:
        excuse = _why_incomplete(context, known, selector)
        excuse = excuse or answerers.why_unsure(sites.text.image, known, selector)
    return Miss(known, selector, verdict, doubts, excuse)


def _why_incomplete(context: Context, known: InferredType | None, selector: str) -> str | None:
    """A library that the bundle lacks may have a category with it, unless it looks like a slip."""
    isa = known and known.isa
    if isa and context.why_incomplete and not context.why_incomplete_for(isa):
        return None if context.suggestions(isa, selector) else context.why_incomplete
    return context.why_incomplete


def finding_for(
    context: Context, sites: ImageSites, sent: DecidedSend, miss: Miss, act: str
) -> Finding:
    """`act` tells what the code does with the message."""
    isa = miss.known and miss.known.isa
    if isa is None:
        message = f"{act}, which nothing loaded or public implements"
    elif miss.known and miss.known.exact:
        message = f"{act}, which {isa} lacks"
    else:
        message = f"{act}, which {isa} and all its subclasses lack"
    if miss.excuse:
        message += f"; but {miss.excuse}"
    elif isa and (hint := missing_objc_hint(isa, miss.selector)):
        message += f"; {hint}"
    elif isa and (near := context.suggestions(isa, miss.selector)):
        message += f"; did you mean {near[0]}?"
    finding = Finding(
        severity=Severity.NOTE if miss.excuse else Severity.WARNING,
        message=message,
        class_name=isa.name if isa else None,
        kind=isa.kind if isa else None,
        selector=miss.selector,
        detail=method_at(sites, sent.site.address),
        verdict=miss.verdict,
        doubts=miss.doubts,
    )
    return placed(finding, sites, sent.site.address)
