"""Find the sends that can have failed: the one before a return address, or any of a selector."""

from bisect import bisect_left
from typing import NamedTuple

from machoscope.analysis.calls.graph import Function, performed
from machoscope.analysis.dataflow.values import SITE_BITS
from machoscope.analysis.decode.operations import CALL, CALL_REGISTER
from machoscope.analysis.infer.actions import iter_actions
from machoscope.analysis.infer.sites import DecidedSend, ImageSites
from machoscope.analysis.infer.types import are_related
from machoscope.model.locations import Place
from machoscope.runtime.classes import RuntimeClass
from machoscope.workspace.code import Code
from machoscope.workspace.programs import Workspace

_LONGEST_CHAIN_OF_TAIL_CALLS = 4
_MOST_FUNCTIONS = 64


class Suspect(NamedTuple):
    """A send, and the `selector` that it sends, or has the system send for it."""

    sites: ImageSites
    sent: DecidedSend
    selector: str | None
    is_tail_call: bool = False

    @property
    def is_direct(self) -> bool:
        """Whether the code sends the selector itself, and does not hand it over as an action."""
        return self.selector == self.sent.site.selector

    @property
    def surely_lands(self) -> bool:
        """Whether no cast and no null can have put another object in the receiver's place."""
        site = self.sent.site
        code, receiver = site.implementation, site.receiver
        own = self.is_direct and code is not None and code.imp is not None
        return own and receiver is not None and receiver.evidence.is_proof

    def can_reach(self, got: RuntimeClass | None, if_freed: bool) -> bool:
        """Whether its receiver can be of that class, or `if_freed`, can have given way to one."""
        known = self.sent.searched
        if got is None or not self.is_direct or known is None or known.isa is None:
            return True
        is_fixed = known.evidence.is_immortal if if_freed else known.evidence.is_proof
        return not is_fixed or are_related(known.isa, got)  # a log may name a cluster's neighbour


def call_before(sites: ImageSites, return_address: int) -> tuple[int, int] | None:
    """The function, and the address of the instruction that ends at the return address."""
    function = sites.text.function_at(return_address - 1)
    if function is None:
        return None
    addresses = sites.text.decode(function, sites.text.functions[function]).addresses
    index = bisect_left(addresses, return_address) - 1
    return (function, addresses[index]) if index >= 0 else None


def suspects_at(workspace: Workspace, code: Code, place: Place) -> list[Suspect]:
    """The sends of the call before a return address, then the tail calls that it can lead to."""
    sites = code.sites(place.image)
    call = call_before(sites, place.address)
    if call is None:
        return []
    suspects: list[Suspect] = []
    graph, seen = code.graph(workspace.images), set[Function]()
    pending = [(Function(sites, call[0]), {call[1]}, 0)]
    for function, addresses, depth in pending:
        for sent in function.sites.iter_sends(function=function.start):
            if sent.site.address in addresses:
                suspects.append(Suspect(function.sites, sent, performed(sent), depth > 0))
        if depth < _LONGEST_CHAIN_OF_TAIL_CALLS:
            for callee in graph.iter_callees(function, addresses):
                if callee not in seen and len(seen) < _MOST_FUNCTIONS:
                    seen.add(callee)
                    if tails := _tail_calls(*callee):
                        pending.append((callee, tails, depth + 1))
    return suspects


def _tail_calls(sites: ImageSites, function: int) -> set[int]:
    if function not in sites.text.functions:
        return set()
    decoded = sites.text.decode(function, sites.text.functions[function])
    return {
        address
        for address, instruction in decoded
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

    return sorted((s for s in suspects if s.can_reach(got, if_freed=False)), key=unlikelihood)
