"""The calls and the sends that lead into a function."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from machoscope.analysis.dataflow.facts import CallFact, SendFact
from machoscope.analysis.dataflow.values import SITE_BITS, Value
from machoscope.analysis.infer.sites import DecidedSend, ImageSites
from machoscope.runtime.lookup import search


class Entry(NamedTuple):
    """One call, which is not `certain` if it may reach another method."""

    sites: ImageSites
    address: int
    call: SendFact | CallFact
    certain: bool = True

    def passed_in(self, register: int) -> Value:
        call = self.call
        values = call.arguments
        if isinstance(call, SendFact):
            values = (call.receiver, call.selector, *values)
        return values[register] if register < len(values) else None


def iter_entries(program: Sequence[ImageSites], home: ImageSites, function: int) -> Iterator[Entry]:
    """What leads into a function of `home`, from any of the program's images."""
    for site, call in home.facts.iter_calls_to(function):
        yield Entry(home, site >> SITE_BITS, call)
    for symbol in home.text.space.symbols.names_at(function):
        for sites in program:
            if sites is not home and symbol in sites.text.image.symbols.imports:
                yield from iter_calls_to_import(sites, symbol)
    for selector in dict.fromkeys(m.selector for _, _, m in home.text.methods.get(function, ())):
        for sites in program:
            for sent in sites.iter_sends_of(selector):
                certain = _reaches(sites, sent, selector, (home.path, function))
                if certain is not None:
                    yield Entry(sites, sent.site.address, sent.fact, certain)


def iter_calls_to_import(sites: ImageSites, symbol: str) -> Iterator[Entry]:
    for target in sites.imports_by_symbol.get(symbol, ()):
        for site, call in sites.facts.iter_calls_to(target):
            yield Entry(sites, site >> SITE_BITS, call)


def _reaches(
    sites: ImageSites, sent: DecidedSend, selector: str, code: tuple[str, int]
) -> bool | None:
    """True if the send lands on the code, False if it may, and None if it cannot."""
    known = sent.searched
    if known is None or known.isa is None:
        return False
    below = (
        [] if known.exact else sites.inference.program.subclasses.overriders(known.isa, selector)
    )
    for cls in (known.isa, *below):
        method = search(cls, selector).implementation
        if method and (method.image, method.imp) == code:
            return cls is known.isa
    return None
