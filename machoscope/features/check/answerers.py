"""Weigh a message that finds no method: what, if anything, may answer it after all."""

from collections.abc import Iterator, Sequence
from functools import cached_property

from machoscope.analysis.calls.graph import iter_calls_to_import
from machoscope.analysis.calls.swizzles import Change, MethodChange, iter_method_changes
from machoscope.analysis.dataflow.facts import CallFact, SendFact
from machoscope.analysis.dataflow.values import Selector, choices_of
from machoscope.analysis.infer.actions import takes_action
from machoscope.analysis.infer.guards import ASKS
from machoscope.analysis.infer.sites import ImageSites
from machoscope.analysis.infer.types import InferredType
from machoscope.loading.apple.private import (
    is_public_elsewhere,
    links_private_framework,
    looks_private,
)
from machoscope.model.image import Image, Origin
from machoscope.model.linking import SYSTEM_PREFIXES
from machoscope.model.resolution import method_name
from machoscope.model.sends import Evidence
from machoscope.runtime.classes import RuntimeClass
from machoscope.runtime.doubts import METHOD_ADDERS
from machoscope.runtime.engine import Engine
from machoscope.runtime.hooks import FORWARD_INVOCATION, RESOLVE_CLASS, RESOLVE_INSTANCE

_ANSWER_ANYTHING = (FORWARD_INVOCATION, RESOLVE_INSTANCE, RESOLVE_CLASS)
_SELECTOR_MAKERS = ("_NSSelectorFromString", "_sel_registerName", "_sel_getUid")
# No cast can make these wrong.
_FIRM = (Evidence.SELF, Evidence.ALLOCATION, Evidence.KIND_CHECK)


class Answerers:
    """Each reason is a clause that can follow "but"."""

    def __init__(
        self, engine: Engine, holders: Sequence[RuntimeClass], program: Sequence[ImageSites]
    ) -> None:
        self._registry = engine.registry
        self._images = (*engine.program.images, *engine.program.declarations)
        self._holders = holders
        self._program = program

    @cached_property
    def _implementers(self) -> dict[str, str]:
        """By selector, one class that has it, without those of Apple's table."""
        owners = [(c.name, c) for image in self._images for c in image.all_classes]
        found = {
            m.selector: name for name, c in owners for m in (*c.instance_methods, *c.class_methods)
        }
        for category in (category for image in self._images for category in image.categories):
            for method in (*category.instance_methods, *category.class_methods):
                found[method.selector] = category.target.name or "a class"
        for name in ("NSObject", "NSProxy"):
            root = self._registry.class_named(name)
            for methods in (*root.method_lists, *root.metaclass.method_lists):
                found.update(dict.fromkeys(methods.by_selector, name))
        return found

    def implementer_of(self, selector: str) -> str | None:
        """Something loaded or public that has the method."""
        apple = self._registry.apple
        if selector in self._implementers:
            return self._implementers[selector]
        if apple and any(selector in table.selectors for table in apple.tables):
            return "one of Apple's classes"
        return None

    def is_declared(self, selector: str) -> bool:
        """Whether a protocol or a `@dynamic` property promises it. Other rules check those."""
        return selector in self._protocols or selector in self._dynamic_accessors

    @cached_property
    def changes(self) -> list[MethodChange]:
        return list(iter_method_changes(self._program))

    def may_be_added(self, isa: RuntimeClass, selector: str) -> bool:
        """False if the code shows what each call that adds a method adds, and none is this."""
        for method in (c.method for c in self.changes if c.change is not Change.EXCHANGE):
            if method.selector in (None, selector):
                classes = [holder.cls for holder in method.holders]
                if not classes or any(cls and _are_kin(cls, isa) for cls in classes):
                    return True
        return not self._shows_every_addition

    @cached_property
    def _shows_every_addition(self) -> bool:
        """Not if an image that adds methods is unread, or calls the runtime through a pointer."""
        readable = {sites.text.image: sites for sites in self._program}
        for image in self._images:
            for symbol in (symbol for symbol in METHOD_ADDERS if symbol in image.symbols.imports):
                sites = readable.get(image)
                if sites is None or next(iter_calls_to_import(sites, symbol), None) is None:
                    return False
        return True

    def why_unsure(self, sender: Image, known: InferredType | None, selector: str) -> str | None:
        """Why the message may be answered, or never be sent, though no method was found."""
        may_be_apples = not (known and known.isa) or not known.isa.compiled
        if may_be_apples and links_private_framework(sender):
            return f"{sender.name} links a private framework, and so may know private methods"
        if known and known.isa:
            reasons = self._iter_reasons_for_class(known, known.isa, selector)
        else:
            reasons = self._iter_reasons_for_any(known, selector)
        return next(reasons, None) or self.why_named(selector)

    def _iter_reasons_for_class(
        self, known: InferredType, isa: RuntimeClass, selector: str
    ) -> Iterator[str]:
        if looks_private(selector) and inherits_from_system(isa):
            yield "its name suggests a private method"
        for cls in (cls for cls in isa.iter_chain() if cls.origin is Origin.SYSTEM):
            if is_public_elsewhere(cls.name, isa.kind.sign + selector):
                yield "it is public on another of Apple's platforms, and may be private on this one"
        if not is_firm(known):
            if other := self.implementer_of(selector):
                yield f"{other} has it, and a cast would leave no trace"
            if protocol := self.protocol_of(selector):
                yield f"the protocol {protocol} declares it, and a cast would leave no trace"
        if known.evidence is Evidence.SELF and isa.name in self._lenders:
            yield "the code gives methods of this class to others"
        if not self._given_methods.isdisjoint(isa.iter_chain()):
            yield "the code adds methods to the class at run time"

    def _iter_reasons_for_any(self, known: InferredType | None, selector: str) -> Iterator[str]:
        if known and known.protocols:
            yield f"the receiver is an id<{known.protocols[0]}>, which may stay nil"
        if looks_private(selector):
            yield "its name suggests a private method"
        yield from self._open_ends

    @cached_property
    def _protocols(self) -> dict[str, str]:
        protocols = (protocol for image in self._images for protocol in image.protocols)
        return {method.selector: p.name for p in protocols for _, _, method in p.methods}

    @cached_property
    def _dynamic_accessors(self) -> set[str]:
        properties = (p for c in self._holders for listed in c.property_lists for p in listed)
        return {
            selector
            for entry in properties
            if entry.decoded.dynamic
            for selector in entry.decoded.accessors(entry.name)
        }

    @cached_property
    def _given_methods(self) -> set[RuntimeClass | None]:
        """The classes that get methods whose names are not constants."""
        adding = (change.method for change in self.changes if change.change is not Change.EXCHANGE)
        return {holder.cls for m in adding if m.selector is None for holder in m.holders}

    @cached_property
    def _lenders(self) -> set[str]:
        """The classes whose methods may run with an object of another class as `self`."""
        return {
            lender.name
            for change in self.changes
            for lender in change.replacement.holders
            if [holder.name for holder in change.method.holders] != [lender.name]
        }

    @cached_property
    def _open_ends(self) -> list[str]:
        """Why an object of unknown class may answer a selector that nothing is known to have."""
        apple, reasons = self._registry.apple, []
        if apple is None:
            return ["Apple's classes are not known"]
        if why := apple.why_no_miss(self._registry.program.own_images):
            reasons.append(why[1])
        for cls in self._holders:
            for hook in _ANSWER_ANYTHING:
                if any(methods.compiled for methods in cls.lists_with(hook)):
                    reasons.append(f"{method_name(cls.kind, cls.name, hook)} may answer it")
            if any(parent.name == "NSManagedObject" for parent in cls.iter_chain()):
                reasons.append(f"Core Data makes methods for {cls}")
        for image in self._registry.program.own_images:
            for reference in image.imported_classes():
                cls = self._registry.follow(reference, image)
                is_swifts = (reference.library or "").startswith(f"{SYSTEM_PREFIXES[0]}swift/")
                if cls.external and not (cls.missing or is_swifts):
                    reasons.append(f"{cls} is not loaded, and may have it")
        return reasons

    def why_named(self, selector: str) -> str | None:
        """What the code does with the selector, other than send it or make it an action."""
        if self.is_tested(selector):
            return "the code tests for it elsewhere"
        wanted = Selector(selector)
        for sites in self._program:
            for calls in _iter_mentions(sites, wanted):
                if not calls or not all(map(_is_action, calls)):
                    return "the code names it elsewhere, and may add it at run time"
        if self.is_in_string(selector):
            return "the code has its name in a string, and may look it up or add it at run time"
        return None

    def is_in_string(self, selector: str) -> bool:
        return selector in self._strings

    def protocol_of(self, selector: str) -> str | None:
        return self._protocols.get(selector)

    def is_tested(self, selector: str) -> bool:
        return selector in self._tested

    def is_tested_or_added(self, selector: str) -> bool:
        added = (c.method.selector for c in self.changes if c.change is not Change.EXCHANGE)
        return self.is_tested(selector) or selector in added

    @cached_property
    def _tested(self) -> set[str]:
        return {
            choice.name
            for sites in self._program
            for test in ASKS
            for function in sites.facts.senders.get(test.name, ())
            for call in sites.facts.calls_in(function).values()
            if type(call) is SendFact and call.selector == test
            for choice in choices_of(call.arguments[0])
            if type(choice) is Selector
        }

    @cached_property
    def _strings(self) -> set[str | None]:
        """Those that may become selectors."""
        if all(image.symbols.imports.isdisjoint(_SELECTOR_MAKERS) for image in self._images):
            return set()
        return {sites.text.string_at(u) for sites in self._program for u in sites.facts.references}


def is_firm(known: InferredType) -> bool:
    return known.exact or known.evidence in _FIRM


def inherits_from_system(isa: RuntimeClass) -> bool:
    """Whether a private method of Apple's is likely to answer. NSObject has few."""
    return not isa.compiled or any(cls.origin is Origin.SYSTEM for cls in isa.iter_chain())


def _are_kin(first: RuntimeClass, second: RuntimeClass) -> bool:
    return first in second.iter_chain() or second in first.iter_chain()


def _iter_mentions(sites: ImageSites, selector: Selector) -> Iterator[list[SendFact | CallFact]]:
    """For each function that has the `@selector`, the sends and calls that it is given to."""
    functions = map(sites.text.function_at, sites.facts.references.get(selector, ()))
    for function in dict.fromkeys(functions):
        calls = sites.facts.calls_in(function).values()
        yield [call for call in calls if any(selector in choices_of(a) for a in call.arguments)]


def _is_action(call: SendFact | CallFact) -> bool:
    return type(call) is SendFact and takes_action(call.selector)
