"""Give a class to the values of one image's code. Where the evidence runs out, it is None."""

from __future__ import annotations

from collections.abc import Iterable
from typing import TYPE_CHECKING

from msgspec.structs import replace

from machoscope.analysis.dataflow.by_address import Owner
from machoscope.analysis.dataflow.code_section import CodeSection
from machoscope.analysis.dataflow.facts import SendFact
from machoscope.analysis.dataflow.image_facts import Facts
from machoscope.analysis.dataflow.values import (
    Argument,
    Either,
    Guards,
    Import,
    Items,
    IvarOffset,
    Loaded,
    Nil,
    Result,
    Selector,
    Value,
    Written,
    choices_of,
    in_order,
)
from machoscope.model.records import Class, Ivar
from machoscope.model.sends import Evidence
from machoscope.runtime.classes import RuntimeClass

from .block_arguments import given_to_block
from .constants import Constants
from .contents import Contents, Part
from .declared import argument_positions, signature_of
from .fields import Fields
from .fixed_point import Answers
from .flows import Held, captured_at, class_of_all, passed_as, stored_to_global
from .guards import KIND_TESTS
from .results import Results
from .swift import SwiftValues
from .types import NIL, InferredType, from_afar, merge

if TYPE_CHECKING:
    from .program import ProgramCode

_IMPORTED_VARIABLES = {
    "___NSArray0__": "NSArray",
    "___NSDictionary0__": "NSDictionary",
    "_NSApp": "NSApplication",
    "_kCFBooleanTrue": "NSNumber",
    "_kCFBooleanFalse": "NSNumber",
}


class Inference:
    """Works out the classes of one image's values as they are asked for, and caches them."""

    def __init__(self, program: ProgramCode, text: CodeSection, facts: Facts) -> None:
        self.program = program
        self.text = text
        self.facts = facts
        self.image = text.image
        self._declared = program.declared
        self.constants = Constants(text, program.engine.registry, program.declared)
        self.swift = SwiftValues(self)
        self.fields = Fields(self)
        self.contents = Contents(self)
        self.results = Results(self)
        # What is known of a value's class on every path, without regard to guards.
        self.of = Answers(program.solver, self._infer).__getitem__
        self._globals = Answers(program.solver, self._global)
        self._ivars = Answers(program.solver, self._stored_to)

    def _infer(self, value: Value) -> InferredType | None:
        if type(value) is Result:
            return self.results.of(self.facts.calls[value.site])
        if type(value) is Loaded:
            return self._loaded(*self.facts.loads[value.site])
        if type(value) is Argument:
            return self._argument(value)
        if type(value) is int or type(value) is Import:
            return NIL if value == 0 else self.constants.known(value)
        if type(value) is Either:
            return merge(map(self.of, in_order(value)))
        return NIL if type(value) is Nil else None

    def sources_of(self, value: Value) -> Iterable[Held] | None:
        """All that an argument or a load may be, in other functions. None if there may be more."""
        if type(value) is Argument:
            return None if self.facts.blocks_of(value.function) else passed_as(self, value)
        if type(value) is not Loaded:
            return None
        base, offset = self.facts.loads[value.site]
        if type(offset) is int and base is None:
            return stored_to_global(self, offset)
        if type(offset) is int and (captured := captured_at(self, base, offset)):
            return captured
        if type(offset) is int and self.of(base) is NIL:
            return [Held(self, 0)]
        field = self.fields.at(base, offset)
        return self.fields.iter_stored(*field) if field else None

    def named(self, name: str, evidence: Evidence) -> InferredType | None:
        """An object of the class of that name, or of a subclass."""
        cls = self._declared.class_named(name, self.image)
        return InferredType(cls, False, evidence) if cls else None

    def receiver_of(self, send: SendFact) -> InferredType | None:
        """The class of a send's receiver, given its guards. None if it is unknown or always nil."""
        known = self.known_under(send.receiver, send.guards)
        return self._narrowed(send.receiver, None, send.guards) if known is NIL else known

    def under_guards(self, send: SendFact) -> InferredType | None:
        """Where a send's search starts, which for `super` is one exact class. It may be NIL."""
        if not send.is_super:
            return self.known_under(send.receiver, send.guards)
        start = self.start_of(send)
        return InferredType(start, True, Evidence.SUPER) if start else None

    def known_under(self, value: Value, guards: Guards) -> InferredType | None:
        """A value's class, narrowed by any `isKindOfClass:` among the guards."""
        known = self.of(value)
        if guards and not (known and known.exact):
            return self._narrowed(value, known, guards)
        return known

    def start_of(self, send: SendFact) -> RuntimeClass | None:
        """Where the search starts for a send to `super`."""
        cls = self.constants.class_at(send.super_class)
        if cls is None and (known := self.of(send.super_class)) and known.isa and known.is_proven:
            # In a final class, Swift takes the class from `self`.
            cls = known.isa.base if known.isa.is_meta else None
        start = cls.superclass if cls and send.skips else cls
        return (
            None if start is None or (start.external and not start.external.class_name) else start
        )

    def selectors_of(self, send: SendFact) -> list[str | None]:
        """The selector on each path. `_cmd` is that of the method."""
        if type(send.selector) is Selector:
            return [send.selector.name]
        names: set[str | None] = set()
        for choice in choices_of(send.selector):
            if type(choice) is Argument and (owners := self.text.methods.get(choice.function)):
                for _, _, method in owners:
                    position = argument_positions(method.types, self.image.arch)
                    names.add(method.selector if position.get(choice.register) == 1 else None)
            else:
                names.add(choice.name if type(choice) is Selector else None)
        return sorted(names, key=lambda name: name or "")

    def _narrowed(
        self, value: Value, known: InferredType | None, guards: Guards
    ) -> InferredType | None:
        """What `isKindOfClass:` has shown of the value. Two choices may differ though equal."""
        if value is None or type(value) is Either:
            return known
        for site in sorted(guard.site for guard in guards if type(guard) is Result):
            test = self.facts.calls[site]
            if type(test) is SendFact and test.selector in KIND_TESTS and test.receiver == value:
                tested = self.of(test.arguments[0])
                if tested and tested.isa and tested.isa.is_meta:
                    cls = tested.isa.base
                    if not (known and known.isa and cls in known.isa.iter_chain()):
                        protocols = known.protocols if known else ()
                        known = InferredType(cls, False, Evidence.KIND_CHECK, protocols)
        return known

    def class_of(self, owner: Owner) -> RuntimeClass | None:
        """The class or metaclass that has the method."""
        record, of_class, _ = owner
        registry = self.program.engine.registry
        if isinstance(record, Class):
            cls = registry.realize(record, self.image)
        elif record.target.name:
            cls = registry.follow(record.target, self.image)
        else:
            return None
        return cls.metaclass if of_class else cls

    def _argument(self, argument: Argument) -> InferredType | None:
        if owners := self.text.methods.get(argument.function):
            declared = merge(self._method_argument(owner, argument) for owner in owners)
            if declared:
                return declared
            return from_afar(class_of_all(passed_as(self, argument)), Evidence.PASSED_VALUE)
        if known := self.swift.argument(argument):
            return known
        if blocks := self.facts.blocks_of(argument.function).values():
            declared = merge(self._block_argument(b.signature, argument.register) for b in blocks)
            return declared or (given_to_block(self, argument) if argument.register else None)
        known = class_of_all(passed_as(self, argument))
        if known is None or known is NIL:
            return known
        return replace(known, evidence=Evidence.PASSED_VALUE, like_self=False)

    def _method_argument(self, owner: Owner, argument: Argument) -> InferredType | None:
        method, isa = owner[2], self.class_of(owner)
        position = argument_positions(method.types, self.image.arch).get(argument.register)
        if isa is None or position is None:
            return None
        own = InferredType(isa, False, Evidence.SELF, like_self=True)
        if position == 0:
            return own
        for types, _ in self._declared.iter_declarations(own, method.selector):
            if known := self._typed_argument(types, position):
                return known
        return self.swift.objc_argument(argument.function, position - 2) if position > 1 else None

    def _block_argument(self, types: str | None, register: int) -> InferredType | None:
        position = argument_positions(types or "", self.image.arch).get(register)
        return self._typed_argument(types, position) if types and position else None

    def _typed_argument(self, types: str, position: int) -> InferredType | None:
        signature = signature_of(types)
        if signature is None or position >= len(signature.arguments):
            return None
        return self._declared.of_type(signature.arguments[position], Evidence.ARGUMENT, self.image)

    def _loaded(self, base: Value, offset: int | IvarOffset) -> InferredType | None:
        if type(offset) is int:
            if base is None:
                return self._globals[offset]
            if type(base) is Items:
                return self.contents.element(base.collection, Part.ENUMERATED)
            if type(base) is Written:
                return self.results.written_by(self.facts.calls[base.site], offset)
            if type(base) is Import:
                name = None if offset else _IMPORTED_VARIABLES.get(base.symbol)
                return self.named(name, Evidence.GLOBAL) if name else None
            if captured := captured_at(self, base, offset):
                return class_of_all(captured)
            if offset and self.of(base) is NIL:
                return NIL
        field = self.fields.at(base, offset)
        return field and self.of_ivar(*field)

    def of_ivar(self, owner: Class, ivar: Ivar) -> InferredType | None:
        """As it is declared, or else what is ever stored to it."""
        known = self._declared.of_encoding(ivar.type, Evidence.IVAR, self.image)
        if known is None and owner.swift:
            return self.swift.field(owner, ivar.name)
        if known is None and ivar.type in ("@", "#") and ivar.address is not None:
            variable = self.text.pointer(ivar.address)
            return self._ivars[variable] if type(variable) is int else None
        return known

    def _stored_to(self, variable: int) -> InferredType | None:
        stored = self.fields.iter_stored(*self.text.ivar_at(variable))
        return from_afar(class_of_all(stored), Evidence.STORED_VALUE)

    def _global(self, address: int) -> InferredType | None:
        known = class_of_all(stored_to_global(self, address))
        if known is None or known is NIL:
            return known
        return replace(known, evidence=Evidence.GLOBAL, like_self=False)
