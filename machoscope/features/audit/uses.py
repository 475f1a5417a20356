"""What an image uses: sensitive APIs, those that need a reason, private names and URLs."""

import re
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property

from machoscope.analysis.calls.lookups import Lookup, Sought, iter_lookups
from machoscope.analysis.dataflow.values import Selector
from machoscope.analysis.infer.sites import ImageSites
from machoscope.loading.apple.sensitive import TOPIC_BY_SELECTOR, TOPIC_BY_SYMBOL
from machoscope.model.image import Image
from machoscope.model.linking import CLASS_SYMBOL, without_variant
from machoscope.queries.required_reasons import reason_uses
from machoscope.runtime.engine import Engine
from machoscope.workspace.code import Code
from machoscope.workspace.linking import import_uses

from .report import Used, site_at

_URL = re.compile(r"(?<![\w+.-])[A-Za-z][A-Za-z0-9+.-]{1,30}://[^\s\"'<>\\]+")
# What Core Data makes for a relationship, and what Swift's compiler sends in a subscript's place.
_OF_CORE_DATA = "add#Object: remove#Object: add#: remove#: insertObject:in#AtIndex:"
_OF_SWIFT = ("__swift_objectForKeyedSubscript:", "__swift_setObject:forKeyedSubscript:")


def _capital(name: str) -> str:
    return name[:1].upper() + name[1:]


class KnownNames:
    """The selectors and the classes that a program has, or that Apple publishes."""

    def __init__(self, engine: Engine) -> None:
        self._registry = engine.registry
        self._program = engine.program

    @cached_property
    def selectors(self) -> set[str]:
        known = set(_OF_SWIFT)
        for image in (*self._program.own_images, *self._program.declarations):
            for owner in (*image.all_classes, *image.categories, *image.protocols):
                known.update(m.selector for m in (*owner.instance_methods, *owner.class_methods))
                for entry in (*owner.properties, *owner.class_properties):
                    known.update(entry.decoded.accessors(entry.name))
                    if entry.decoded.dynamic:
                        known.update(_OF_CORE_DATA.replace("#", _capital(entry.name)).split())
            known.update(m.selector for p in image.protocols for _, _, m in p.methods)
        for root in map(self._registry.class_named, ("NSObject", "NSProxy")):
            for methods in (*root.method_lists, *root.metaclass.method_lists):
                known.update(methods.by_selector)
        tables = self._registry.apple.tables if self._registry.apple else ()
        return known.union(*(table.selectors for table in tables))

    def has_class(self, name: str) -> bool:
        apple = self._registry.apple
        is_public = name in ("NSObject", "NSProxy") or (apple is not None and apple.has_class(name))
        return is_public or bool(self._program.classes_named(name))


class Uses:
    """Of one image. Where its code cannot be read, the lists have no sites."""

    def __init__(
        self, engine: Engine, code: Code, program: Sequence[ImageSites], image: Image
    ) -> None:
        self._engine = engine
        self._code = code
        self._image = image
        self._sites = None if code.why_unreadable(image) else code.sites(image)
        self._imports = import_uses(self._sites) if self._sites else {}
        self._lookups = list(iter_lookups(program, self._sites)) if self._sites else []

    def _used(self, name: str, topic: str | None, addresses: Iterable[int]) -> Used:
        sites = [site_at(self._code, self._image, address) for address in sorted(set(addresses))]
        return Used(image=self._image.path, name=name, topic=topic, sites=sites)

    def _looked_up(self, sought: Sought) -> dict[str, list[Lookup]]:
        found: dict[str, list[Lookup]] = {}
        for lookup in (lookup for lookup in self._lookups if lookup.sought is sought):
            found.setdefault(lookup.name, []).append(lookup)
        return dict(sorted(found.items()))

    def _by_string(self, name: str, topic: str | None, lookups: list[Lookup]) -> Used:
        places = dict.fromkeys((k.place.sites.text.image, k.place.address) for k in lookups)
        sites = [site_at(self._code, *place) for place in places]
        return Used(image=self._image.path, name=name, topic=topic, sites=sites)

    def _selector_uses(self, selector: str) -> list[int]:
        if self._sites is None:
            return []
        sends = [sent.site.address for sent in self._sites.iter_sends_of(selector)]
        return [*sends, *self._sites.facts.references.get(Selector(selector), ())]

    def iter_sensitive(self) -> Iterator[Used]:
        for symbol in self._image.symbols.imports:
            if topic := TOPIC_BY_SYMBOL.get(without_variant(symbol)):
                name = without_variant(symbol).removeprefix(CLASS_SYMBOL).removeprefix("_")
                yield self._used(name, topic, self._imports.get(symbol, ()))
        for selector in dict.fromkeys(self._image.selector_refs):
            if topic := TOPIC_BY_SELECTOR.get(selector):
                yield self._used(selector, topic, self._selector_uses(selector))
        for name, lookups in self._looked_up(Sought.CLASS).items():
            if topic := TOPIC_BY_SYMBOL.get(CLASS_SYMBOL + name):
                yield self._by_string(name, topic, lookups)
        for name, lookups in self._looked_up(Sought.SELECTOR).items():
            if topic := TOPIC_BY_SELECTOR.get(name):
                yield self._by_string(name, topic, lookups)

    def iter_required_reasons(self) -> Iterator[Used]:
        for use in reason_uses(self._engine.program, self._image, self._code):
            if use.certain:
                yield self._used(use.api.name, " or ".join(use.api.categories), use.addresses)

    def iter_private_selectors(self, known: KnownNames) -> Iterator[Used]:
        for selector in sorted(set(self._image.selector_refs) - known.selectors):
            addresses = self._selector_uses(selector)
            if addresses or self._sites is None:
                yield self._used(selector, None, addresses)
        for name, lookups in self._looked_up(Sought.SELECTOR).items():
            if name not in known.selectors:
                yield self._by_string(name, "by a string", lookups)

    def iter_private_classes(self, known: KnownNames) -> Iterator[Used]:
        for reference in self._image.imported_classes():
            is_apples = (reference.library or "").startswith("/System/")
            is_swifts = (reference.name or "").startswith("_Tt")
            if is_apples and not is_swifts and not known.has_class(reference.name or ""):
                addresses = self._imports.get(reference.symbol or "", ())
                yield self._used(reference.name or "", None, addresses)
        for name, lookups in self._looked_up(Sought.CLASS).items():
            if not known.has_class(name):
                yield self._by_string(name, "by a string", lookups)

    def iter_urls(self) -> Iterator[Used]:
        references = self._sites.facts.references if self._sites else {}
        found: dict[str, list[int]] = {}
        for literal in (literal for literal in self._image.strings if "://" in literal.text):
            held_at = filter(None, (literal.address, literal.object_address))
            addresses = [address for at in held_at for address in references.get(at, ())]
            for url in _URL.findall(literal.text):
                found.setdefault(url.rstrip(".,;)"), []).extend(addresses)
        return (self._used(url, None, found[url]) for url in sorted(found))
