"""The classes of the values in Swift's code, where Objective-C's metadata is silent."""

from __future__ import annotations

import re
from functools import cached_property
from typing import TYPE_CHECKING

from msgspec.structs import replace

from machoscope.analysis.dataflow.facts import CallFact, SendFact
from machoscope.analysis.dataflow.image_facts import Facts
from machoscope.analysis.dataflow.values import (
    Argument,
    Import,
    Loaded,
    Result,
    Selector,
    Value,
    choices_of,
)
from machoscope.model.demangling import class_name_of_metadata, readable_name
from machoscope.model.records import Class
from machoscope.model.sends import Evidence
from machoscope.model.swift import SwiftObjects
from machoscope.model.swift_names import is_swift_symbol

from .swift_signatures import SwiftSignature, bridged, registers_taken, swift_signature
from .types import InferredType, merge

if TYPE_CHECKING:
    from .inference import Inference

_BRIDGE = re.compile(r"_\$s\w+19_bridgeToObjectiveCSo([1-9]\d?)(NS\w+)CyF")
_SELF = Selector("self")
_CASTS = (
    "_swift_dynamicCastClass",
    "_swift_dynamicCastClassUnconditional",
    "_swift_dynamicCastObjCClass",
    "_swift_dynamicCastObjCClassUnconditional",
)


def _caches_a_class(facts: Facts, function: int) -> bool:
    """Whether all it does is to give `*cache`, after filling that with `[*reference self]`."""
    body = facts.body_of(function)
    loads = {place: Loaded(site) for site, place in body.loads.items()}
    cache, reference = Argument(function, 1), Argument(function, 2)
    if loads.keys() != {(cache, 0), (reference, 0)} or len(body.calls) > 1:
        return False
    made: Value = loads[reference, 0]
    for site, call in body.calls.items():
        if type(call) is not SendFact or (call.receiver, call.selector) != (made, _SELF):
            return False
        made = Result(site)
    is_kept = list(body.stores.values()) == [(cache, 0, made)]
    return is_kept and set(choices_of(body.returned)) == {loads[cache, 0], made}


class SwiftValues:
    """Infers classes from Swift's type metadata, and from calls to its runtime."""

    def __init__(self, inference: Inference) -> None:
        self._inference = inference
        self._has_swift = inference.image.has_swift

    @cached_property
    def _objects(self) -> SwiftObjects:
        return self._inference.image.swift_objects()

    def field(self, owner: Class, ivar_name: str) -> InferredType | None:
        """The class that Swift's field descriptor gives a stored property."""
        name = self._objects.fields.get(owner.name, {}).get(ivar_name)
        if name and name.startswith("_$s"):
            name = class_name_of_metadata(name.removeprefix("_"))
        if name:
            return self._inference.named(name, Evidence.IVAR)
        described = self._inference.image.swift_type_of(owner)
        for field in described.fields if described else ():
            if field.name == ivar_name and field.type:
                return self._as_protocol(field.type.removesuffix("?"), Evidence.IVAR)
        return None

    def argument(self, argument: Argument) -> InferredType | None:
        """The class of `self` in a method of a vtable, or of what a function's symbol declares."""
        function, is_self = (
            argument.function,
            argument.register == self._inference.text.processor.context,
        )
        if is_self and (owners := self._objects.methods.get(function)):
            return merge(self._inference.named(name, Evidence.SELF) for name in owners)
        if is_self:
            return merge(map(self._self_of, self._signatures(function)))
        return merge(self._in_register(s, argument.register) for s in self._signatures(function))

    def objc_argument(self, thunk: int, position: int) -> InferredType | None:
        """The same for the argument of an `@objc` method. The first is at 0."""
        listed = (
            (s.arguments or [])[position:] if s and s.is_objc else []
            for s in self._signatures(thunk)
        )
        return merge(
            self._typed(types[0], Evidence.ARGUMENT, True) if types else None for types in listed
        )

    def returned_by(self, function: int) -> InferredType | None:
        """The class that its symbol declares."""
        return merge(
            self._typed(s.result, Evidence.RETURN_TYPE, s.is_objc) if s and s.result else None
            for s in self._signatures(function)
        )

    def _signatures(self, function: int) -> list[SwiftSignature | None]:
        """Several if the linker has folded functions, and one None if there is none."""
        names = self._inference.text.space.symbols.names_at(function) if self._has_swift else ()
        return [swift_signature(name) if is_swift_symbol(name) else None for name in names] or [
            None
        ]

    def _self_of(self, signature: SwiftSignature | None) -> InferredType | None:
        if signature is None or signature.owner is None or signature.is_objc:
            return None
        known = self._typed(signature.owner, Evidence.SELF)
        if known is None or known.isa is None:
            return None
        return known.class_object() if signature.is_static else known

    def _in_register(self, signature: SwiftSignature | None, register: int) -> InferredType | None:
        for type_ in signature.arguments or () if signature and not signature.is_objc else ():
            known = self._typed(type_, Evidence.ARGUMENT)
            if register == 0 and known:
                return known
            taken = 1 if known else registers_taken(type_)
            if taken is None or taken > register:
                return None
            register -= taken
        return None

    def _typed(
        self, type_: str, evidence: Evidence, is_bridged: bool = False
    ) -> InferredType | None:
        name = bridged(type_.removesuffix("?")) if is_bridged else type_.removesuffix("?")
        name = self._objc_names.get(name, name)
        if registers_taken(name) is not None:
            return None
        known = self._inference.named(name, evidence) if name.isidentifier() else None
        return known or self._as_protocol(name, evidence)

    def _as_protocol(self, name: str, evidence: Evidence) -> InferredType | None:
        """Only a value of an Objective-C protocol is a bare pointer."""
        protocol = self._protocols.get(name.removeprefix("any ").removeprefix("__C."))
        return InferredType(None, False, evidence, (protocol,)) if protocol else None

    @cached_property
    def _protocols(self) -> dict[str, str]:
        return {readable_name(p.name): p.name for p in self._inference.image.protocols}

    @cached_property
    def _objc_names(self) -> dict[str, str]:
        return {t.name: t.objc_name for t in self._inference.image.swift_types if t.objc_name}

    def result_of(self, call: CallFact) -> InferredType | None:
        """The class that a metadata accessor, a cast, an allocation or a bridging call returns."""
        if type(call.target) is int:
            known = self._class_from_accessor(call.target) or self.returned_by(call.target)
            return known or self._class_from_shared_accessor(call.target, call.arguments)
        if type(call.target) is not Import:
            return None
        symbol, (first, second, *_) = call.target.symbol, call.arguments
        if symbol in _CASTS:
            known = self._instance_of(self._inference.of(second), Evidence.KIND_CHECK)
            return known and replace(known, exact=False, like_self=False)
        if symbol == "_swift_allocObject":
            return self._instance_of(self._inference.of(first), Evidence.ALLOCATION)
        if symbol == "_swift_getObjectType":
            return self._class_of(self._inference.of(first))
        if (bridge := _BRIDGE.fullmatch(symbol)) and len(bridge[2]) == int(bridge[1]):
            return self._inference.named(bridge[2], Evidence.RETURN_TYPE)
        return None

    def _class_from_accessor(self, function: int) -> InferredType | None:
        names = self._objects.accessors.get(function, ())
        if len(names) != 1:
            return None
        known = self._inference.named(names[0], Evidence.CLASS_REFERENCE)
        return known and replace(known.class_object(), exact=True)

    def _class_from_shared_accessor(
        self, function: int, arguments: tuple[Value, ...]
    ) -> InferredType | None:
        """The optimizer merges the accessors of Objective-C's classes into one function.

        That takes a request, the address of a cache, and the address of a class reference.
        """
        inference, (_, cache, reference, *_) = self._inference, arguments
        if not self._has_swift or type(cache) is not int or type(reference) is not int:
            return None
        known = inference.of(inference.text.constant(reference))
        if known is None or known.evidence is not Evidence.CLASS_REFERENCE:
            return None
        is_cache = inference.text.is_variable(cache)
        return known if is_cache and _caches_a_class(inference.facts, function) else None

    def _instance_of(self, cls: InferredType | None, evidence: Evidence) -> InferredType | None:
        return cls.instance(evidence) if cls and cls.isa and cls.isa.is_meta else None

    def _class_of(self, instance: InferredType | None) -> InferredType | None:
        if instance is None or instance.isa is None or instance.isa.is_meta:
            return None
        # An instance of one of Apple's classes may be of a private subclass.
        return replace(instance.class_object(), exact=instance.exact and instance.isa.compiled)
