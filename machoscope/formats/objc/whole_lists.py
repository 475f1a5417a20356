"""Read a sound list at once, which is where a dump spends most of its time.

Each reader gives None for anything unusual. The list is then read entry by entry, which tells why.
"""

from array import array
from operator import add
from struct import Struct
from typing import Any

from machoscope.base.limits import MAX_TYPE_DEPTH
from machoscope.formats.macho.address_space import AddressSpace
from machoscope.model.records import Ivar, Method, Property

_WIDEST_ALIGNMENT_BITS = 31
_offset_at = Struct("<I").unpack_from


def _are_plain(names: list[str], encodings: list[str]) -> bool:
    return all(names) and all(encodings) and max(map(len, encodings)) <= MAX_TYPE_DEPTH


def _are_addresses(targets: list[Any]) -> bool:
    return {*map(type, targets)} == {int}


def _methods(space: AddressSpace, places: range, words: list[Any], code: range) -> list[Any] | None:
    """`words` are the name, the types and the code of each."""
    selectors = space.short_strings(words[::3])
    encodings, imps = space.short_strings(words[1::3]), words[2::3]
    if _are_plain(selectors, encodings) and _are_addresses(imps):
        is_inside = min(imps) in code and max(imps) in code
        return list(map(Method, selectors, encodings, imps, places)) if is_inside else None
    return None


def _plain_methods(space: AddressSpace, places: range, code: range) -> list[Any] | None:
    return _methods(space, places, space.pointers(places.start, 3 * len(places)), code)


def _relative_methods(space: AddressSpace, places: range, code: range) -> list[Any] | None:
    offsets = array("i", space.read(places.start, places.stop - places.start))
    if 0 in offsets:
        return None
    words = list(map(add, offsets, range(places.start, places.stop, 4)))
    words[::3] = space.selector_pointers(words[::3])
    return _methods(space, places, words, code)


def _properties(space: AddressSpace, places: range, code: range) -> list[Any] | None:
    texts = space.short_strings(space.pointers(places.start, 2 * len(places)))
    names, attributes = texts[::2], texts[1::2]
    return list(map(Property, names, attributes, places)) if _are_plain(names, attributes) else None


def _ivars(space: AddressSpace, places: range, code: range) -> list[Any] | None:
    """Three pointers each, and then the alignment and the size, which share a word."""
    if space.pointer_size != 8:
        return None
    words: list[Any] = space.pointers(places.start, 4 * len(places))
    numbers = array("I", space.read(places.start, places.stop - places.start))
    names, types = space.short_strings(words[1::4]), space.short_strings(words[2::4])
    variables, bits = words[::4], numbers[6::8]
    if not (_are_plain(names, types) and _are_addresses(variables)):
        return None
    first, last = min(variables), max(variables)
    section = space.regions.section_at(first)
    if section is None or section.zero_filled or last >= section.address + section.size:
        return None
    if last - first > 8 * len(places) or max(bits) > _WIDEST_ALIGNMENT_BITS:
        return None
    stored = space.read(first, last - first + 4)
    offsets = [_offset_at(stored, at - first)[0] for at in variables]
    if 0 in offsets:
        return None
    return list(map(Ivar, names, types, offsets, numbers[7::8], [1 << n for n in bits], places))


READERS = {
    "method_t": _plain_methods,
    "small_method_t": _relative_methods,
    "property_t": _properties,
    "ivar_t": _ivars,
}
