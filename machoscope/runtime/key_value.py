"""Search a class for a key, as NSObject's key-value coding does."""

from collections.abc import Iterator

from machoscope.base.text import near_names
from machoscope.model.image import Origin
from machoscope.model.keys import KeyResolution
from machoscope.model.resolution import Verdict

from .classes import RuntimeClass
from .engine import Engine
from .lookup import search

_OVERRIDES = {
    False: ("valueForKey:", "valueForUndefinedKey:"),
    True: ("setValue:forKey:", "setValue:forUndefinedKey:"),
}
_TAKE_ANY_KEY = "CAAnimation CALayer NSArray NSManagedObject NSOrderedSet NSSet NSUserDefaults"
_OWN_WAYS = {
    False: f"{_TAKE_ANY_KEY} NSDictionary NSNull".split(),
    True: f"{_TAKE_ANY_KEY} NSMutableDictionary".split(),
}
_MOST_SUGGESTIONS = 4


def _capital(key: str) -> str:
    return key[:1].upper() + key[1:]


def accessors_for(key: str, setter: bool) -> list[str]:
    """The selectors that key-value coding tries for a key, in order."""
    name = _capital(key)
    if setter:
        return [f"set{name}:", f"_set{name}:", f"setIs{name}:"]
    return [f"get{name}", key, f"is{name}", f"_get{name}", f"_{key}", f"countOf{name}"]


def _has_collection_accessors(cls: RuntimeClass, key: str) -> bool:
    """Whether it has what must stand beside `countOf<Key>`, for an array or for a set."""

    def has(selector: str) -> bool:
        return search(cls, selector).implementation is not None

    name = _capital(key)
    if has(f"objectIn{name}AtIndex:") or has(f"{key}AtIndexes:"):
        return True
    return has(f"enumeratorOf{name}") and has(f"memberOf{name}:")


def ivars_for(key: str) -> list[str]:
    """The ivar names that key-value coding tries once no accessor is found, in order."""
    return [f"_{key}", f"_is{_capital(key)}", key, f"is{_capital(key)}"]


def _ivar_names(cls: RuntimeClass, swift: bool = False) -> dict[str, RuntimeClass]:
    """Each ivar's class. Swift's are apart, as they have no type that Foundation could read."""
    return {
        ivar.name: ancestor
        for ancestor in cls.iter_chain()
        if ancestor.record and ancestor.record.swift == swift
        for ivar in ancestor.record.ivars
    }


def resolve_key(engine: Engine, cls: RuntimeClass, key: str, setter: bool) -> KeyResolution:
    """Find the accessor or ivar that takes a key, or else say how sure the miss is."""
    result = KeyResolution(
        class_name=cls.name,
        key=key,
        setter=setter,
        verdict=Verdict.FOUND,
        accessors=accessors_for(key, setter),
        ivars=ivars_for(key),
    )
    for selector in result.accessors:
        if code := search(cls, selector).implementation:
            if selector == f"countOf{_capital(key)}" and not _has_collection_accessors(cls, key):
                continue
            result.implementation = code
            return result
    ivars = _ivar_names(cls)
    result.ivar = next((name for name in result.ivars if name in ivars), None)
    if result.ivar is None:
        unsure = next(_iter_doubts(engine, cls, result), None)
        result.verdict, result.reason = unsure or (Verdict.UNRECOGNIZED, None)
        return result
    code = search(cls.metaclass, "accessInstanceVariablesDirectly").implementation
    if code and code.imp is not None:
        result.verdict, result.reason = Verdict.DYNAMIC, f"{code} may forbid the use of ivars"
    return result


def _iter_doubts(
    engine: Engine, cls: RuntimeClass, result: KeyResolution
) -> Iterator[tuple[Verdict, str]]:
    for selector in _OVERRIDES[result.setter]:
        code = search(cls, selector).implementation
        if code and code.imp is not None:
            yield Verdict.DYNAMIC, f"{code} may take it"
    for ancestor in cls.iter_chain():
        if ancestor.name in _OWN_WAYS[result.setter]:
            yield Verdict.DYNAMIC, f"{ancestor} has its own way with keys"
    usual = engine.decide(cls, result.accessors[0 if result.setter else 1])
    if usual.external or any(hook.imp for hook in usual.hooks):
        yield usual.verdict, usual.doubts[0].text
    getters = (search(cls, name).implementation for name in accessors_for(result.key, False))
    if code := next((c for c in getters if c and c.origin is not Origin.BINARY), None):
        yield Verdict.EXTERNAL, f"{code} may have a private setter or ivar"


def explain_key(result: KeyResolution, cls: RuntimeClass) -> None:
    """Add the near misses of a key that was not found."""
    if result.verdict is Verdict.FOUND:
        return
    key, own = result.key, [c for c in cls.iter_chain() if c.compiled]
    keys = {name.removeprefix("_") for name in _ivar_names(cls)}
    for ancestor in cls.iter_chain():
        for selector in (s for methods in ancestor.method_lists for s in methods.by_selector):
            if not result.setter and ":" not in selector:
                keys.add(selector)
            elif result.setter and selector.startswith("set") and selector.count(":") == 1:
                keys.add(selector[3:4].lower() + selector[4:-1])
    result.suggestions = near_names(key, sorted(keys - {key}), _MOST_SUGGESTIONS)
    if holder := _ivar_names(cls, swift=True).get(key):
        result.notes.append(f"{holder} has the Swift property {key}, which needs @objc.")
    elif result.setter and (getter := search(cls, key).implementation):
        result.notes.append(f"{getter} reads it, but nothing sets it.")
    if not result.setter and (count := search(cls, f"countOf{_capital(key)}").implementation):
        result.notes.append(f"{count} also needs objectIn{_capital(key)}AtIndex: or its kin.")
    if search(cls.metaclass, key).implementation and own:
        result.notes.append(f"+[{cls} {key}] belongs to the class, and not to an instance.")
    if len(own) < sum(c.origin is not Origin.BUILT_IN for c in cls.iter_chain()):
        result.notes.append("The ivars and private methods of Apple's classes are not known.")
