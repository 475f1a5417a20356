"""Find the Swift member that a selector may have been meant for, had it been `@objc`."""

import re
from collections.abc import Iterator

from machoscope.model.demangling import readable_function
from machoscope.model.image import Image
from machoscope.model.swift import SwiftType

from .classes import RuntimeClass

_CLASS_DESCRIPTOR = "CMn"
_MEMBER = re.compile(r"(static )?[\w.]+?\.\(?(\w+)(?: in _\w+\))?(\([^()]*|\.[gs]etter)")


def missing_objc_hint(isa: RuntimeClass, selector: str) -> str | None:
    """A clause, where the class or an ancestor has such a member that Objective-C cannot see."""
    for cls in isa.iter_chain():
        own = cls.image.swift_type_of(cls.record) if cls.image and cls.record else None
        if cls.image and own:
            for name, is_static, arguments in _iter_members(cls.image, own):
                if is_static == cls.is_meta and _would_be(selector, name, arguments):
                    return f"{own.name}.{name} is there in Swift, and may lack @objc"
    return None


def _iter_members(image: Image, own: SwiftType) -> Iterator[tuple[str, bool, bool | None]]:
    """Each one's name, whether it is static, and whether it has arguments; None for a property."""
    yield from ((field.name, False, None) for field in own.fields)
    symbols, described = image.symbols.swift, f"nominal type descriptor for {own.name}"
    for descriptor in (symbol for symbol in symbols if symbol.endswith(_CLASS_DESCRIPTOR)):
        if readable_function(descriptor) == described:
            for symbol in (symbol for symbol in symbols if symbol.startswith(descriptor[:-2])):
                spelled = readable_function(symbol)
                match = _MEMBER.match(spelled)
                if match and spelled[len(match[1] or "") :].startswith(f"{own.name}."):
                    is_method = match[3].startswith("(")
                    yield match[2], bool(match[1]), match[3] != "(" if is_method else None


def _would_be(selector: str, name: str, arguments: bool | None) -> bool:
    """Swift joins a method's name and its first label, as in `loadWithUrl:` or `moveToPoint:`."""
    if arguments is None:
        return selector in (name, f"set{name[:1].upper()}{name[1:]}:")
    if not arguments:
        return selector == name
    return re.match(rf"{re.escape(name)}([A-Z]\w*)?:", selector) is not None
