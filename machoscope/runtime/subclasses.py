"""Decide a send to a receiver that is of a known class, or of any of its subclasses."""

from collections.abc import Iterable, Iterator
from functools import cached_property

from msgspec import Struct

from machoscope.model.image import Origin
from machoscope.model.resolution import Doubt, Implementation, Verdict

from .classes import RuntimeClass
from .engine import Engine
from .hooks import FORWARD_INVOCATION, FORWARDING_TARGET, RESOLVE_CLASS, RESOLVE_INSTANCE
from .lookup import search
from .method_list import MethodList

_MOST_KEPT = 30_000


class Landing(Struct, frozen=True, gc=False):
    """The gist of a resolution, small enough to keep for every send of a large image."""

    verdict: Verdict
    found: Implementation | MethodList | None = None
    doubts: tuple[Doubt, ...] = ()

    def implementation(self, selector: str) -> Implementation | None:
        """The method that the selector runs, if there is just one that it could be."""
        return self.found.find(selector) if isinstance(self.found, MethodList) else self.found


class Subclasses:
    """Decides sends for a class together with its subclasses, and keeps the answers."""

    def __init__(self, engine: Engine) -> None:
        self._engine = engine
        self._registry = engine.registry
        self._decided: dict[tuple[RuntimeClass, str], Landing] = {}
        self._widened: dict[tuple[RuntimeClass, str, tuple[str, ...]], Landing] = {}
        self._below: dict[str, dict[RuntimeClass, list[RuntimeClass]]] = {}

    def overriders(self, isa: RuntimeClass, selector: str) -> list[RuntimeClass]:
        """The subclasses to which the program gives a method of their own."""
        if selector not in self._below:
            if len(self._below) >= _MOST_KEPT:
                self._below.clear()
            below = self._below[selector] = {}
            for cls in self._engine.implementers.classes(selector):
                for ancestor in cls.iter_chain():
                    if ancestor is not cls and ancestor.is_meta == cls.is_meta:
                        below.setdefault(ancestor, []).append(cls)
        return self._below[selector].get(isa, [])

    def below(self, cls: RuntimeClass) -> list[RuntimeClass]:
        """All the program's subclasses of one of its own classes."""
        return self._descendants.get(cls, [])

    @cached_property
    def _descendants(self) -> dict[RuntimeClass, list[RuntimeClass]]:
        found: dict[RuntimeClass, list[RuntimeClass]] = {}
        for cls in self._registry.iter_classes():
            for ancestor in cls.iter_chain():
                if ancestor.compiled and ancestor is not cls:
                    found.setdefault(ancestor, []).append(cls)
        return found

    def decide(
        self, isa: RuntimeClass, selector: str, exact: bool, protocols: tuple[str, ...] = ()
    ) -> Landing:
        """As the engine's, but a method of a subclass or of a declared protocol lands too.

        It then has an implementation only if there is just one that it could be.
        """
        own = self._decided.get((isa, selector))
        if own is None:
            if len(self._decided) >= _MOST_KEPT:
                self._decided, self._widened = {}, {}
            own = self._decided[isa, selector] = self._decide(isa, selector)
        if exact or own.verdict.lands:
            return own
        key = isa, selector, protocols
        if key not in self._widened:
            self._widened[key] = self._widen(own, *key)
        return self._widened[key]

    def _decide(self, isa: RuntimeClass, selector: str) -> Landing:
        if holder := self._engine.holder(isa, selector):
            return Landing(Verdict.FOUND, holder)
        result = self._engine.decide(isa, selector)
        return Landing(result.verdict, result.implementation, result.doubts)

    def _widen(
        self, own: Landing, isa: RuntimeClass, selector: str, protocols: Iterable[str]
    ) -> Landing:
        sign = isa.kind.sign
        found = list(dict.fromkeys(self._iter_methods_below(isa, selector)))
        if found or any(
            (method_sign, method.selector) == (sign, selector)
            for protocol in self._registry.iter_protocols(protocols)
            for method_sign, _, method in protocol.methods
        ):
            only = found[0] if len(found) == 1 and own.verdict is Verdict.UNRECOGNIZED else None
            return Landing(Verdict.FOUND, only)
        if own.verdict is Verdict.UNRECOGNIZED:
            for cls in self._iter_with_hooks(isa):
                other = self.decide(cls, selector, True)
                if other.verdict is not Verdict.UNRECOGNIZED:
                    return other
        return own

    def _iter_methods_below(self, isa: RuntimeClass, selector: str) -> Iterator[Implementation]:
        classes = list(self.overriders(isa, selector))
        apple = self._registry.apple
        if apple and isa.origin in (Origin.SYSTEM, Origin.BUILT_IN):
            names = apple.classes_with(isa.kind.sign + selector)
            for name in (name for name in names if self._may_descend(name, isa)):
                cls = self._registry.class_named(name)
                classes.append(cls.metaclass if isa.is_meta else cls)
        for cls in classes:
            if isa in cls.iter_chain() and (code := search(cls, selector).implementation):
                yield code

    def _may_descend(self, name: str, isa: RuntimeClass) -> bool:
        """Hundreds of Apple's classes may have one selector, and loading them is slow."""
        registry = self._registry
        if registry.program.declarations or registry.classes_named(name) or not registry.apple:
            return True
        return isa.name in registry.apple.table.lineage_of(name)

    def _iter_with_hooks(self, isa: RuntimeClass) -> Iterator[RuntimeClass]:
        for hook in (FORWARDING_TARGET, FORWARD_INVOCATION):
            yield from self.overriders(isa, hook)
        if isa.is_meta:
            yield from self.overriders(isa, RESOLVE_CLASS)
        else:
            yield from (cls.base for cls in self.overriders(isa.metaclass, RESOLVE_INSTANCE))
