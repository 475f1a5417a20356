"""Where an image uses the APIs that need a reason."""

from collections.abc import Iterator, Set
from typing import NamedTuple

from machoscope.analysis.dataflow.values import Selector
from machoscope.analysis.infer.sites import DecidedSend, ImageSites
from machoscope.loading.apple.required_reasons import METHODS, ReasonApi, api_of_symbol
from machoscope.model.image import Image
from machoscope.model.linking import SYSTEM_PREFIXES
from machoscope.model.program import Program
from machoscope.workspace.code import Code
from machoscope.workspace.linking import binds_of, import_uses


class ReasonUse(NamedTuple):
    """One API, with the instructions that use it where the code shows them, ascending.

    A send that is not `certain` may reach the program's own method of that name.
    """

    api: ReasonApi
    addresses: tuple[int, ...]
    certain: bool = True


def reason_uses(
    program: Program, image: Image, code: Code, declared: Set[str] = frozenset()
) -> list[ReasonUse]:
    """The uses outside the `declared` categories. Code is analysed only if there may be one."""
    symbols = {
        symbol: api
        for symbol in _system_imports(program, image)
        if (api := api_of_symbol(symbol)) and declared.isdisjoint(api.categories)
    }
    methods = [
        api
        for api in METHODS
        if declared.isdisjoint(api.categories) and api.name in image.selector_refs
    ]
    if not (symbols or methods):
        return []
    sites = None if code.why_unreadable(image) else code.sites(image)
    addresses = import_uses(sites) if sites else {}
    uses = [ReasonUse(api, tuple(addresses.get(symbol, ()))) for symbol, api in symbols.items()]
    for api in methods:
        uses += _iter_method_uses(program, api, sites)
    return uses


def _system_imports(program: Program, image: Image) -> list[str]:
    binds = binds_of(program, image)
    if not binds:
        return sorted(image.symbols.imports)
    return sorted(
        {b.symbol for b in binds if b.library is None or b.library.startswith(SYSTEM_PREFIXES)}
    )


def _has_namesake(program: Program, selector: str) -> bool:
    """Whether one of the program's classes, categories or protocols has such a method."""
    for image in program.own_images:
        for owner in (*image.all_classes, *image.categories, *image.protocols):
            for listed in owner.lists.values():
                if any(getattr(entry, "selector", None) == selector for entry in listed):
                    return True
    return False


def _iter_method_uses(
    program: Program, api: ReasonApi, sites: ImageSites | None
) -> Iterator[ReasonUse]:
    has_namesake = _has_namesake(program, api.name)
    sends = list(sites.iter_sends(lambda selector: selector == api.name)) if sites else []
    if not sends and not has_namesake:  # a `@selector`, or code that cannot be read
        addresses = sites.facts.references.get(Selector(api.name), ()) if sites else ()
        yield ReasonUse(api, tuple(sorted(addresses)))
    certain, possible = [], []
    for sent in sends:
        reaches = _reaches(sent, api)
        if reaches is None and has_namesake:
            possible.append(sent.site.address)
        elif reaches is not False:
            certain.append(sent.site.address)
    if certain:
        yield ReasonUse(api, tuple(sorted(certain)))
    if possible:
        yield ReasonUse(api, tuple(sorted(possible)), certain=False)


def _reaches(sent: DecidedSend, api: ReasonApi) -> bool | None:
    """Whether a send goes to Apple's method. None if its receiver does not tell."""
    if sent.searched is None or sent.searched.isa is None:
        return None
    landing = sent.site.implementation
    if landing and landing.imp is not None and landing.class_name not in api.owners:
        return False
    chain = [cls.name for cls in sent.searched.isa.iter_chain()]
    if any(name in api.owners for name in chain):
        return True
    return None if chain[0] == "NSObject" and not sent.searched.exact else False
