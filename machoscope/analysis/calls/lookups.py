"""The classes, selectors and keys that code names by a constant string."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from machoscope.analysis.dataflow.runtime_functions import CLASS_FINDERS, ROLES, Role
from machoscope.analysis.dataflow.values import Value
from machoscope.analysis.infer.sites import ImageSites
from machoscope.base.enums import PlainEnum
from machoscope.runtime.classes import RuntimeClass

from .graph import Entry, iter_calls_to_import
from .tracing import iter_traced


class Sought(PlainEnum):
    CLASS = "class"
    SELECTOR = "selector"
    GETTER = "getter"
    SETTER = "setter"


class Lookup(NamedTuple):
    """`through` is the function or the selector that takes the string, which `place` supplies.

    A key that is no path has the class of its `receiver`, where that is known.
    """

    sought: Sought
    name: str
    through: str
    place: Entry
    receiver: RuntimeClass | None = None


_FUNCTIONS = dict.fromkeys((*CLASS_FINDERS, "_objc_getMetaClass"), Sought.CLASS)
_FUNCTIONS |= {s: Sought.SELECTOR for s, (role, _) in ROLES.items() if role is Role.NAME_SELECTOR}
# Each with the place of the key among its arguments.
KEY_TAKERS = {
    "valueForKey:": (Sought.GETTER, 0),
    "valueForKeyPath:": (Sought.GETTER, 0),
    "mutableArrayValueForKey:": (Sought.GETTER, 0),
    "mutableSetValueForKey:": (Sought.GETTER, 0),
    "addObserver:forKeyPath:options:context:": (Sought.GETTER, 1),
    "setValue:forKey:": (Sought.SETTER, 1),
    "setValue:forKeyPath:": (Sought.SETTER, 1),
}


def iter_lookups(program: Sequence[ImageSites], sites: ImageSites) -> Iterator[Lookup]:
    """Those that one image makes. A key path gives one for each of its keys."""
    for symbol, sought in _FUNCTIONS.items():
        for entry in iter_calls_to_import(sites, symbol):
            for name, place in _iter_strings(program, entry, entry.call.arguments[0]):
                yield Lookup(sought, name, symbol[1:], place)
    for selector, (sought, index) in KEY_TAKERS.items():
        for site, known, fact in sites.iter_sends_of(selector):
            entry = Entry(sites, site.address, fact)
            for path, place in _iter_strings(program, entry, fact.arguments[index]):
                *leading, last = path.split(".") if "Path" in selector else [path]
                yield from (Lookup(Sought.GETTER, key, selector, place) for key in leading)
                receiver = known.isa if known and "Path" not in selector else None
                yield Lookup(sought, last, selector, place, receiver)


def _iter_strings(
    program: Sequence[ImageSites], entry: Entry, value: Value
) -> Iterator[tuple[str, Entry]]:
    traced = iter_traced(program, entry, lambda trace: [c.string() for c in trace(value).choices()])
    for names, chain in traced:
        if all(link.certain for link in chain):
            yield from ((name, chain[-1]) for name in names if name)
