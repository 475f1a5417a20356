"""Say what kind of object the sender of an unrecognized message had in mind."""

from itertools import islice

from machoscope.base.text import listed
from machoscope.loading.apple.classes import AppleClasses
from machoscope.loading.apple.clusters import VALUE_CLASSES
from machoscope.model.resolution import Resolution

from .classes import RuntimeClass
from .lookup import search
from .registry import Registry

_MOST_NAMED = 3
_EVERYDAY_FRAMEWORKS = ("Foundation", "UIKit", "AppKit")


def diagnose(result: Resolution, isa: RuntimeClass, registry: Registry) -> None:
    """Fill in `expected`, the classes that have the method, and say what probably went wrong."""
    apple = registry.apple
    if apple is None:
        return
    if mutable := _mutable_twin(isa, result.selector, registry, apple):
        result.expected = (mutable.name,)
        thing = VALUE_CLASSES.get(isa.name, "object")
        result.notes.append(
            f"The {thing} is not mutable: {result.selector} is a method of {mutable}. A copy, a "
            "`copy` property, a literal and parsed JSON are immutable; `mutableCopy` makes a "
            "mutable one."
        )
        return
    everyday = _value_classes_with(isa, result.selector, registry, apple)
    if isa.compiled:  # an object of the program's own says little of what was meant
        result.expected = tuple(everyday)
        if everyday:
            result.notes.append(f"The sender may have expected {_any_of(everyday)}.")
        return
    others = [name for name in _declarers(result, registry, apple) if name not in everyday]
    result.expected = (*everyday, *others)
    if likeliest := everyday or others[:_MOST_NAMED]:
        note = f"The sender expected {_any_of(likeliest)}, and got {_described(isa)}."
        if rest := result.expected[len(likeliest) :]:
            note += f" Less likely: {listed(rest, _MOST_NAMED)}."
        result.notes.append(note)
    if isa.name == "NSNull":
        result.notes.append(
            "NSNull is what a null in JSON becomes. Unlike nil, it takes no message in silence."
        )


def _has(cls: RuntimeClass, like: RuntimeClass, selector: str) -> bool:
    return search(cls.metaclass if like.is_meta else cls, selector).implementation is not None


def _mutable_twin(
    isa: RuntimeClass, selector: str, registry: Registry, apple: AppleClasses
) -> RuntimeClass | None:
    name = isa.name.replace("NS", "NSMutable", 1)
    if isa.is_meta or name == isa.name or not apple.has_class(name):
        return None
    twin = registry.class_named(name)
    return twin if _has(twin, isa, selector) else None


def _value_classes_with(
    isa: RuntimeClass, selector: str, registry: Registry, apple: AppleClasses
) -> list[str]:
    """The value classes that answer, without the subclasses of one that does."""
    classes = (registry.class_named(name) for name in VALUE_CLASSES if apple.has_class(name))
    having = [cls for cls in classes if _has(cls, isa, selector)]
    return [cls.name for cls in having if cls.superclass not in having]


def _declarers(result: Resolution, registry: Registry, apple: AppleClasses) -> list[str]:
    """The public classes that declare it: those that the program uses, then the everyday ones."""
    declarers = apple.table.declarers(result.kind.sign + result.selector)
    names = [name for name, is_class in declarers if is_class]

    def obscurity(name: str) -> tuple[bool, bool, int]:
        declared = apple.declaration(name)
        everyday = declared is not None and declared.framework in _EVERYDAY_FRAMEWORKS
        return not registry.mentions(name), not everyday, len(name)

    return sorted((name for name in names if name != result.receiver), key=obscurity)


def _any_of(names: list[str]) -> str:
    *first, last = islice(names, _MOST_NAMED + 1)
    text = f"{', '.join(first)} or {last}" if first else last
    return f"{_article(text)} {text}"


def _described(isa: RuntimeClass) -> str:
    """The receiver in words. A private string class does not tell whether it is mutable."""
    if isa.is_meta:
        return f"the class {isa}"
    if isa.name in VALUE_CLASSES and isa.name != "NSNull":
        thing = VALUE_CLASSES[isa.name]
        return thing if thing == "data" else f"{_article(thing)} {thing}"
    return f"{_article(isa.name)} {isa}"


def _article(word: str) -> str:
    """`a` or `an`. A prefix such as NS is spoken letter by letter."""
    vowel_sounds = "AEFHILMNORSX" if word[:2].isupper() else "aeiouAEIOU"
    return "an" if word[0] in vowel_sounds else "a"
