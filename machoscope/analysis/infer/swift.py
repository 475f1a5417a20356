"""The classes of the values in Swift's code, where Objective-C's metadata is silent."""

from __future__ import annotations

import re
from functools import cached_property
from typing import TYPE_CHECKING

from msgspec.structs import replace

from machoscope.analysis.dataflow.facts import CallFact
from machoscope.analysis.dataflow.values import Argument, Import
from machoscope.model.demangling import class_name_of_metadata
from machoscope.model.sends import Evidence
from machoscope.model.swift import SwiftObjects

from .types import InferredType, merge

if TYPE_CHECKING:
    from .inference import Inference

_BRIDGE = re.compile(r"_\$s\w+19_bridgeToObjectiveCSo([1-9]\d?)(NS\w+)CyF")
_CASTS = (
    "_swift_dynamicCastClass",
    "_swift_dynamicCastClassUnconditional",
    "_swift_dynamicCastObjCClass",
    "_swift_dynamicCastObjCClassUnconditional",
)


class SwiftValues:
    """Infers classes from Swift's type metadata, and from calls to its runtime."""

    def __init__(self, inference: Inference) -> None:
        self._inference = inference

    @cached_property
    def _objects(self) -> SwiftObjects:
        return self._inference.image.swift_objects()

    def field(self, class_name: str, ivar_name: str) -> InferredType | None:
        """The class that Swift's field descriptor gives a stored property."""
        name = self._objects.fields.get(class_name, {}).get(ivar_name)
        if name and name.startswith("_$s"):
            name = class_name_of_metadata(name.removeprefix("_"))
        return self._inference.named(name, Evidence.IVAR) if name else None

    def self_in(self, argument: Argument) -> InferredType | None:
        """The class of `self`, if the argument is the context register of a Swift method."""
        if argument.register != self._inference.text.processor.context:
            return None
        owners = self._objects.methods.get(argument.function)
        if owners is None:
            return None
        return merge(self._inference.named(name, Evidence.SELF) for name in owners)

    def result_of(self, call: CallFact) -> InferredType | None:
        """The class that a metadata accessor, a cast, an allocation or a bridging call returns."""
        if type(call.target) is int:
            return self._class_from_accessor(call.target)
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

    def _instance_of(self, cls: InferredType | None, evidence: Evidence) -> InferredType | None:
        return cls.instance(evidence) if cls and cls.isa and cls.isa.is_meta else None

    def _class_of(self, instance: InferredType | None) -> InferredType | None:
        if instance is None or instance.isa is None or instance.isa.is_meta:
            return None
        # An instance of one of Apple's classes may be of a private subclass.
        return replace(instance.class_object(), exact=instance.exact and instance.isa.compiled)
