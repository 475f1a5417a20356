"""The classes and the constant objects that code points at."""

from functools import cached_property

from machoscope.analysis.dataflow.code_section import CodeSection
from machoscope.analysis.dataflow.values import Import, Value
from machoscope.loading.apple.clusters import public_name
from machoscope.model.demangling import class_name_of_metadata
from machoscope.model.linking import CLASS_SYMBOL, CONSTANT_STRING_SYMBOL, METACLASS_SYMBOL
from machoscope.model.records import Class, ClassRef
from machoscope.model.sends import Evidence
from machoscope.runtime.classes import RuntimeClass
from machoscope.runtime.registry import Registry

from .declared import Declared
from .types import InferredType

_IMPORTED_OBJECTS = {
    "___NSArray0__struct": "NSArray",
    "___NSDictionary0__struct": "NSDictionary",
    "___kCFBooleanTrue": "NSNumber",
    "___kCFBooleanFalse": "NSNumber",
}


class Constants:
    """Gives a class to the addresses and the imports that one image's code uses."""

    def __init__(self, text: CodeSection, registry: Registry, declared: Declared) -> None:
        self._text = text
        self._image = text.image
        self._registry = registry
        self._declared = declared

    @cached_property
    def _by_metaclass(self) -> dict[int, Class]:
        return {cls.metaclass.address: cls for cls in self._image.all_classes}

    def class_at(self, value: Value) -> RuntimeClass | None:
        """The class or metaclass that a constant points at."""
        if type(value) is int:
            if self._image.all_classes.name_at(value):
                return self._registry.follow(ClassRef(None, value), self._image)
            record = self._by_metaclass.get(value) if value else None
            return self._registry.realize(record, self._image).metaclass if record else None
        if type(value) is not Import or value.addend:
            return None
        symbol, library = value.symbol, self._text.space.library_of(value)
        is_meta = symbol.startswith(METACLASS_SYMBOL)
        symbol = symbol.replace(METACLASS_SYMBOL, CLASS_SYMBOL)
        if symbol.startswith(CLASS_SYMBOL):
            name: str | None = symbol.removeprefix(CLASS_SYMBOL)
        else:
            name = class_name_of_metadata(symbol)
        if name is None:
            return None
        cls = self._registry.follow(ClassRef(name, None, symbol, library, value.weak), self._image)
        return cls.metaclass if is_meta else cls

    def known(self, value: int | Import) -> InferredType | None:
        """The type of a class reference, or of a literal such as `@"text"` or `@[]`."""
        if cls := self.class_at(value):
            return (
                None if cls.is_meta else InferredType(cls.metaclass, True, Evidence.CLASS_REFERENCE)
            )
        name = None
        if type(value) is Import:
            name = _IMPORTED_OBJECTS.get(value.symbol)
        elif type(value) is int and type(isa := self._text.pointer(value)) is Import:
            if isa.symbol == CONSTANT_STRING_SYMBOL:
                name = "NSString"
            elif isa.symbol.startswith(CLASS_SYMBOL + "NSConstant"):
                name = public_name(isa.symbol.removeprefix(CLASS_SYMBOL))
        cls = self._declared.class_named(name, self._image) if name else None
        return InferredType(cls, True, Evidence.CONSTANT) if cls else None
