"""Find the sends that can have failed: the one before a return address, or any of a selector."""

from bisect import bisect_left
from collections.abc import Iterator
from typing import NamedTuple

from machoscope.analysis.dataflow.facts import CallFact
from machoscope.analysis.dataflow.values import SITE_BITS, Selector
from machoscope.analysis.decode.operations import CALL, CALL_REGISTER
from machoscope.analysis.infer.actions import iter_actions
from machoscope.analysis.infer.sites import DecidedSend, ImageSites
from machoscope.model.image import Image
from machoscope.model.sends import Evidence
from machoscope.runtime.classes import RuntimeClass
from machoscope.runtime.lookup import search
from machoscope.workspace.code import Code
from machoscope.workspace.programs import Workspace

from .images import Place

_LONGEST_CHAIN_OF_TAIL_CALLS = 4
_MOST_FUNCTIONS = 64
_FIRM = (Evidence.SELF, Evidence.SUPER, Evidence.CLASS_REFERENCE, Evidence.ALLOCATION)


class Suspect(NamedTuple):
    """A send, and the `selector` that it sends, or has the system send for it."""

    sites: ImageSites
    sent: DecidedSend
    selector: str | None
    is_tail_call: bool = False

    @property
    def is_direct(self) -> bool:
        return self.selector == self.sent.site.selector

    @property
    def surely_lands(self) -> bool:
        """Whether no cast and no null can have put another object in the receiver's place."""
        site = self.sent.site
        code, receiver = site.implementation, site.receiver
        own = self.is_direct and code is not None and code.imp is not None
        return own and receiver is not None and receiver.evidence in _FIRM


def call_before(sites: ImageSites, return_address: int) -> tuple[int, int] | None:
    """The function, and the address of the instruction that ends at the return address."""
    function = sites.text.function_at(return_address - 1)
    if function is None:
        return None
    addresses = sites.text.decode(function, sites.text.functions[function]).addresses
    index = bisect_left(addresses, return_address) - 1
    return (function, addresses[index]) if index >= 0 else None


def sends_before(sites: ImageSites, return_address: int) -> list[DecidedSend]:
    function, address = call_before(sites, return_address) or (None, None)
    if function is None:
        return []
    return [sent for sent in sites.iter_sends(function=function) if sent.site.address == address]


def suspects_at(workspace: Workspace, code: Code, place: Place) -> list[Suspect]:
    """The sends of the call before a return address, then the tail calls that it can lead to."""
    sites = code.sites(place.image)
    call = call_before(sites, place.address)
    if call is None:
        return []
    suspects: list[Suspect] = []
    pending, seen = [(sites, call[0], {call[1]}, 0)], set[tuple[Image, int]]()
    images = {image.path: image for image in workspace.images if not code.why_unreadable(image)}
    for home, function, addresses, depth in pending:
        sends = [s for s in home.iter_sends(function=function) if s.site.address in addresses]
        suspects += (Suspect(home, sent, _selector_of(sent), depth > 0) for sent in sends)
        callees = [callee for sent in sends for callee in _iter_methods(home, sent)]
        for site, fact in home.facts.calls_in(function).items():
            if (
                site >> SITE_BITS in addresses
                and type(fact) is CallFact
                and type(fact.target) is int
            ):
                callees.append((home.path, fact.target))
        for path, start in callees if depth < _LONGEST_CHAIN_OF_TAIL_CALLS else ():
            image = images.get(path or "")
            if image and (image, start) not in seen and len(seen) < _MOST_FUNCTIONS:
                seen.add((image, start))
                inner = code.sites(image)
                if tails := _tail_calls(inner, start):
                    pending.append((inner, start, tails, depth + 1))
    return suspects


def _selector_of(sent: DecidedSend) -> str | None:
    """`performSelector:` ends in a tail call, so its own frame is not on the stack."""
    selector, first = sent.site.selector, next(iter(sent.fact.arguments), None)
    if selector and selector.replace("withObject:", "") == "performSelector:":
        return first.name if type(first) is Selector else None
    return selector


def _iter_methods(sites: ImageSites, sent: DecidedSend) -> Iterator[tuple[str | None, int]]:
    """The image and the address of each of the program's methods that a send may reach."""
    selector, known = _selector_of(sent), sent.searched
    if selector is None:
        return
    subclasses = sites.inference.program.subclasses
    if known and known.isa:
        classes = [known.isa, *([] if known.exact else subclasses.overriders(known.isa, selector))]
    else:
        classes = subclasses.implementers(selector)
    for cls in classes:
        method = search(cls, selector).implementation
        if method and method.imp is not None:
            yield method.image, method.imp


def _tail_calls(sites: ImageSites, function: int) -> set[int]:
    if function not in sites.text.functions:
        return set()
    decoded = sites.text.decode(function, sites.text.functions[function])
    return {
        address
        for address, instruction in zip(*decoded, strict=True)
        if instruction and instruction[-1][0] not in (CALL, CALL_REGISTER)
    } & {site >> SITE_BITS for site in sites.facts.calls_in(function)}


def suspects_anywhere(
    program: list[ImageSites], selector: str, got: RuntimeClass | None
) -> list[Suspect]:
    """Every send of the selector and every action that names it, the likeliest first."""
    suspects: list[Suspect] = []
    for sites in program:
        suspects += (Suspect(sites, sent, selector) for sent in sites.iter_sends_of(selector))
        for sent, action, _, _ in iter_actions(sites):
            if action == selector:
                suspects.append(Suspect(sites, sent, selector))

    def unlikelihood(suspect: Suspect) -> tuple[bool, bool, bool]:
        known = suspect.sent.searched if suspect.is_direct else None
        fits = bool(got and known and known.isa and known.isa in got.iter_chain())
        return suspect.sent.site.guarded, not fits, bool(known and known.isa)

    firm = (*_FIRM, Evidence.CONSTANT)
    return sorted((s for s in suspects if can_reach(s, got, firm)), key=unlikelihood)


def can_reach(suspect: Suspect, got: RuntimeClass | None, firm: tuple[Evidence, ...]) -> bool:
    """Whether the object can be its receiver, if the `firm` kinds of evidence are never wrong."""
    known = suspect.sent.searched
    if got is None or not suspect.is_direct or known is None or known.isa is None:
        return True
    if known.evidence in firm:
        # Class clusters go by a neighbour's name in a log.
        return known.isa in got.iter_chain() or got in known.isa.iter_chain()
    return True
