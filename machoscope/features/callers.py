"""`callers`: who uses a method, a selector, a class, a function or a string."""

from collections.abc import Iterator, Sequence
from typing import Unpack

from machoscope.analysis.dataflow.entrances import iter_branches_to
from machoscope.analysis.dataflow.values import SITE_BITS, Import, Selector
from machoscope.analysis.infer.program import CodeProgress
from machoscope.analysis.infer.sites import DecidedSend, ImageSites
from machoscope.base.errors import RequestError
from machoscope.base.files import StrPath
from machoscope.base.text import parse_address
from machoscope.model.linking import without_variant
from machoscope.model.messages import looks_like_message
from machoscope.model.patterns import glob_matcher
from machoscope.model.resolution import Implementation, Verdict
from machoscope.model.sends import Caller, Use
from machoscope.queries.functions import Place, find_function, method_named
from machoscope.runtime.classes import RuntimeClass
from machoscope.runtime.lookup import search
from machoscope.workspace.code import Code
from machoscope.workspace.linking import import_uses
from machoscope.workspace.programs import Input, LoadOptions, Report, Workspace, opened

_FEWEST_DIGITS = 3


class CallersReport(Report):
    callers: list[Caller]


def callers(
    source: Input,
    what: str,
    *,
    image: str | None = None,
    dsyms: Sequence[StrPath] = (),
    code_progress: CodeProgress | None = None,
    **options: Unpack[LoadOptions],
) -> CallersReport:
    """The places in the code that use `what`, by image and address.

    For `-[Class selector]` they are the sends that do or may land on that method, and for an
    address, the uses of the function around it. `image` chooses where several have one. Anything
    else is a whole name or a glob, and is looked for among selectors, classes, symbols and strings.
    """
    with opened(source, **options) as workspace:
        code, report = Code(workspace, dsyms, code_progress), CallersReport([])
        if looks_like_message(what):
            method = method_named(workspace, what, image)
            report.callers = callers_of_method(code, method)
            if what.strip() != str(method):
                report.notes.append(f"these are the callers of {method}")
        elif place := _place_at(workspace, what.strip(), image):
            report.callers = _callers_of_function(workspace, code, place)
        else:
            for sites in code.iter_sites():
                report.callers += sorted(_iter_uses(sites, what), key=lambda c: c.address)
        if not report.callers:
            report.notes.append(f"nothing in the code uses {what}")
        return workspace.finish(report)


def _place_at(workspace: Workspace, what: str, image: str | None) -> Place | None:
    """With no 0x, a number that is in no function may be a name or a string."""
    address = parse_address(what)
    if address is None or len(what) < _FEWEST_DIGITS or not what[0].isdigit():
        return None
    try:
        return find_function(workspace, address, image)
    except RequestError:
        if what.lower().startswith("0x"):
            raise
        return None


def _callers_of_function(workspace: Workspace, code: Code, place: Place) -> list[Caller]:
    sites = code.sites(place.image)
    start = sites.text.function_at(place.address) or place.address
    name = sites.names_of(start)[0] or f"{start:#x}"
    addresses = [*sites.facts.references.get(start, ())]
    addresses += (site >> SITE_BITS for site in sites.facts.blocks.get(start, ()))
    if start in sites.facts.fragments:
        addresses += iter_branches_to(sites.text, start)
    found = list(_iter_callers(sites, sorted(addresses), Use.SYMBOL, name))
    for owner in sites.text.methods.get(start, ()):
        cls = sites.inference.class_of(owner)
        for methods in cls.lists_with(owner[2].selector) if cls else ():
            method = methods.find(owner[2].selector)
            if method and (method.imp, method.image) == (start, sites.path):
                found += callers_of_method(code, method)
    exports = sites.text.space.symbols.exports_starting("")
    for symbol in (symbol for symbol, address in exports.items() if address == start):
        for client in (image for image in workspace.images if symbol in image.symbols.imports):
            uses = import_uses(code.sites(client)).get(symbol, [])
            found += _iter_callers(code.sites(client), uses, Use.SYMBOL, symbol)
    return found


def callers_of_method(code: Code, method: Implementation) -> list[Caller]:
    """The sends that do or may land on the method, and the uses of its `@selector`."""
    found = []
    for sites in code.iter_sites():
        own = list(_iter_selector_uses(sites, method.selector, certain=False))
        for sent in sites.iter_sends(method.selector.__eq__):
            certain = reaches(sites, sent, method)
            if certain is not None:
                own += _iter_callers(
                    sites, [sent.site.address], Use.SEND, sent.site.message, certain
                )
        found += sorted(own, key=lambda caller: caller.address)
    return found


def reaches(sites: ImageSites, sent: DecidedSend, method: Implementation) -> bool | None:
    """True if the send lands on the method, False if it may, and None if it cannot."""
    known, selector = sent.searched, method.selector
    if known is None or known.isa is None:
        return False
    subclasses = sites.inference.program.subclasses

    def lands(cls: RuntimeClass) -> bool:
        return search(cls, selector).implementation == method

    below = [] if known.exact else subclasses.overriders(known.isa, selector)
    if lands(known.isa):
        return not below
    if any(map(lands, below)):
        return False
    owner = sites.inference.program.declared.class_named(method.class_name, sites.text.image)
    # The system's subclasses are not among `below`.
    may_be_in_one = not known.exact and method.imp is None and known.isa.kind is method.kind
    if may_be_in_one and owner and known.isa.base in owner.iter_chain():
        return False
    # A message that is forwarded may reach any object, and an unloaded class has any ancestor.
    if sent.site.verdict is Verdict.DYNAMIC:
        return False
    if sent.site.verdict is Verdict.EXTERNAL:
        return None if owner and owner.compiled else False
    return None


def _iter_callers(
    sites: ImageSites, addresses: Sequence[int], use: Use, what: str, certain: bool = True
) -> Iterator[Caller]:
    for address in dict.fromkeys(addresses):
        start = sites.text.function_at(address) or 0
        function, within = sites.names_of(start)
        yield Caller(
            image=sites.path,
            address=address,
            function=function,
            function_address=start,
            within=within,
            use=use,
            what=what,
            certain=certain,
            source=sites.source_at(address),
        )


def _iter_selector_uses(sites: ImageSites, name: str, certain: bool) -> Iterator[Caller]:
    addresses = sites.facts.references.get(Selector(name), ())
    return _iter_callers(sites, addresses, Use.SELECTOR, f"@selector({name})", certain)


def _iter_uses(sites: ImageSites, pattern: str) -> Iterator[Caller]:
    by_glob = glob_matcher(pattern)

    def matches(name: str) -> bool:
        return name == pattern or by_glob(name)

    for site, _, _ in sites.iter_sends(matches):
        yield from _iter_callers(sites, [site.address], Use.SEND, site.message)
    text = sites.text
    for used, addresses in sites.facts.references.items():
        if type(used) is Selector:
            if matches(used.name):
                yield from _iter_selector_uses(sites, used.name, certain=True)
        elif cls := sites.inference.constants.class_at(used):
            if matches(cls.name):
                yield from _iter_callers(sites, addresses, Use.CLASS, str(cls))
        elif (string := text.string_at(used)) is not None:
            if matches(string):
                yield from _iter_callers(sites, addresses, Use.STRING, string)
        elif type(used) is int or type(used) is Import:
            symbol = used.symbol if isinstance(used, Import) else text.symbol_at(used)
            if symbol and any(map(matches, _spellings(symbol))):
                yield from _iter_callers(sites, addresses, Use.SYMBOL, symbol)


def _spellings(symbol: str) -> set[str]:
    return {symbol, symbol.removeprefix("_"), without_variant(symbol).removeprefix("_")}
