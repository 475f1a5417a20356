"""The classes that ivars, properties, protocols and Apple's methods are declared with."""

import re
from collections.abc import Iterable, Iterator
from functools import cached_property, lru_cache

from machoscope.model.encoding.parser import EncodingError, parse_signature
from machoscope.model.encoding.sizes import size_and_alignment
from machoscope.model.encoding.types import (
    Object,
    Primitive,
    Record,
    Signature,
    Type,
    unqualified,
    walk,
)
from machoscope.model.image import Image, Origin
from machoscope.model.records import Property
from machoscope.model.sends import Evidence
from machoscope.runtime.classes import RuntimeClass
from machoscope.runtime.registry import Registry

from .types import InferredType

INSTANCETYPE = '@"instancetype"'
_LEADING_OBJECT = re.compile(r'[rnNoORV]*@"([^"<]*)((?:<[^>"]*>)*)"')
_MOST_CLASSES_KEPT = 4096
_FLOATS = "fdD"
_LARGEST_IN_REGISTERS = 16

# A method's extended type encoding, and where that is stated.
Declaration = tuple[str, Evidence]


class Declared:
    """Looks up declared types, and turns the class names in them into runtime classes."""

    def __init__(self, registry: Registry) -> None:
        self._registry = registry
        self._classes: dict[str, RuntimeClass | None] = {}
        self._of_classes: dict[RuntimeClass, dict[str, list[Declaration]]] = {}
        self._of_protocols: dict[str, dict[str, str]] = {}

    def class_named(self, name: str, image: Image) -> RuntimeClass | None:
        """The class that code in `image` means by the name."""
        if record := image.all_classes.named(name):
            return self._registry.realize(record, image)
        if name not in self._classes:
            self._classes[name] = None
            if self._registry.knows(name):
                self._classes[name] = self._registry.class_named(name)
        return self._classes[name]

    def of_encoding(self, encoding: str, evidence: Evidence, image: Image) -> InferredType | None:
        """The object type that an encoding starts with, which for a method is its result."""
        match = _LEADING_OBJECT.match(encoding)
        if match is None:
            return None
        protocols = tuple(filter(None, match[2].replace(">", "").split("<")))
        return self.of_type(Object(match[1] or None, protocols), evidence, image)

    def of_type(self, type_: Type, evidence: Evidence, image: Image) -> InferredType | None:
        """What a declared type says of an object. None if it names no known class or protocol."""
        type_ = unqualified(type_)
        if not isinstance(type_, Object):
            return None
        cls = self.class_named(type_.class_name, image) if type_.class_name else None
        return (
            InferredType(cls, False, evidence, type_.protocols) if cls or type_.protocols else None
        )

    def iter_declarations(self, known: InferredType, selector: str) -> Iterator[Declaration]:
        """What declares a method of such an object with class names, the nearest first.

        One of the program's classes that declares it anew may widen a type to `id`, so what lies
        above that class does not count.
        """
        for cls in known.isa.iter_chain() if known.isa else ():
            stated = self._stated_by(cls).get(selector, ())
            yield from stated
            if stated and cls.compiled and _is_own_declaration(cls, selector, stated):
                break
            for methods in cls.lists_with(selector):
                if methods.origin in (Origin.SYSTEM, Origin.BUILT_IN):
                    yield methods.by_selector[selector].types, Evidence.RETURN_TYPE
        sign = known.isa.kind.sign if known.isa else "-"
        for methods_of_protocol in self._iter_protocols(known.protocols):
            if types := methods_of_protocol.get(sign + selector):
                yield types, Evidence.RETURN_TYPE

    def apples_types(self, selector: str) -> list[str]:
        """The different encodings of Apple's methods of that name."""
        tables = self._registry.apple.tables if self._registry.apple else ()
        found = (types for t in tables for sign in "-+" for types in t.iter_types(sign + selector))
        return list(dict.fromkeys(found))

    def promised_types(self, selector: str) -> list[str]:
        """The same for the program's protocols, and for its `@dynamic` properties."""
        return [*self._in_protocols.get(selector, ()), *self._dynamic.get(selector, {}).values()]

    def dynamic_holders(self, selector: str) -> list[RuntimeClass]:
        """The classes with a `@dynamic` property that has this accessor."""
        return list(self._dynamic.get(selector, ()))

    @cached_property
    def _in_protocols(self) -> dict[str, list[str]]:
        found: dict[str, list[str]] = {}
        for image in self._registry.program.own_images:
            for _, _, method in (each for protocol in image.protocols for each in protocol.methods):
                found.setdefault(method.selector, []).append(method.types)
        return found

    @cached_property
    def _dynamic(self) -> dict[str, dict[RuntimeClass, str]]:
        found: dict[str, dict[RuntimeClass, str]] = {}
        for cls in self._registry.iter_classes():
            for entry in (
                e for listed in cls.property_lists for e in listed if ",D" in e.attributes
            ):
                for selector, types in _accessors(entry):
                    found.setdefault(selector, {})[cls] = types
        return found

    def _iter_protocols(self, names: Iterable[str]) -> Iterator[dict[str, str]]:
        for protocol in self._registry.iter_protocols(names):
            if protocol.name not in self._of_protocols:
                types = {sign + m.selector: m.types for sign, _, m in protocol.methods}
                self._of_protocols[protocol.name] = types
            yield self._of_protocols[protocol.name]

    def _stated_by(self, cls: RuntimeClass) -> dict[str, list[Declaration]]:
        """By selector, what the class's own properties and protocols declare."""
        if cls not in self._of_classes:
            if len(self._of_classes) >= _MOST_CLASSES_KEPT:
                self._of_classes.clear()
            stated = self._of_classes[cls] = {}
            for entry in (entry for listed in cls.property_lists for entry in listed):
                for selector, types in _accessors(entry):
                    stated.setdefault(selector, []).append((types, Evidence.PROPERTY))
            adopted = (name for names in cls.protocol_lists for name in names)
            for methods in self._iter_protocols(adopted):
                for signed, types in methods.items():
                    if signed[0] == cls.kind.sign:
                        stated.setdefault(signed[1:], []).append((types, Evidence.RETURN_TYPE))
        return self._of_classes[cls]


def _is_own_declaration(cls: RuntimeClass, selector: str, stated: Iterable[Declaration]) -> bool:
    """Adopting a protocol says nothing new of a method that the class only inherits."""
    return bool(cls.lists_with(selector)) or any(by is Evidence.PROPERTY for _, by in stated)


def _accessors(entry: Property) -> Iterator[tuple[str, str]]:
    """The selector and the encoding of its getter, and of any setter."""
    type_ = entry.decoded.type
    return zip(entry.decoded.accessors(entry.name), (f"{type_}@:", f"v@:{type_}"), strict=False)


@lru_cache(maxsize=4096)
def signature_of(types: str) -> Signature | None:
    """A method's parsed type encoding, or None if it is malformed."""
    try:
        return parse_signature(types)
    except EncodingError:
        return None


def argument_type(types: str, position: int) -> Type | None:
    """That of a method's argument. The first after the selector is at 0."""
    signature = signature_of(types)
    arguments = signature.arguments[position + 2 :] if signature else ()
    return unqualified(arguments[0]) if arguments else None


@lru_cache(maxsize=4096)
def argument_positions(types: str, arch: str) -> dict[int, int]:
    """By register, the position of the argument that arrives in it, as far as that is plain."""
    signature = signature_of(types)
    if signature is None:
        return {}
    register, positions = 0, {}
    if arch.startswith("x86") and isinstance(unqualified(signature.returns), Record):
        measured = size_and_alignment(signature.returns, arch)
        if measured is None:
            return {}
        if measured[0] > _LARGEST_IN_REGISTERS:
            register = 1  # the first holds the address for the result
    for position, argument in enumerate(map(unqualified, signature.arguments)):
        taken = _registers_taken(argument, arch)
        if taken is None:
            break
        if taken == 1:
            positions[register] = position
        register += taken
    return positions


def _registers_taken(type_: Type, arch: str) -> int | None:
    measured = size_and_alignment(type_, arch)
    if measured is None:
        return None
    if isinstance(type_, Primitive) and type_.code in _FLOATS:
        return 0
    if not isinstance(type_, Record):
        return 1 if measured[0] <= 8 else None
    scalars = [part for part in walk(type_) if not isinstance(part, Record)]
    if all(part == Primitive("d") for part in scalars) and len(scalars) <= 4:
        return 0  # a point or a rectangle
    if scalars == [Primitive("Q")] * 2:
        return 2  # a range
    return None
