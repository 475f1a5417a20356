"""The addresses that an image's data and exports give to other code."""

from array import array
from collections.abc import Container, Iterator
from contextlib import suppress

from machoscope.base.errors import FormatError
from machoscope.formats.macho.address_space import AddressSpace
from machoscope.formats.swift.descriptors import HOLD_DISTANCES

_HOLD_POINTERS = ("__data", "__const", "__objc_data", "__got", "__auth_ptr", "__mod_init_func")


def pointed_at(space: AddressSpace, functions: Container[int]) -> set[int]:
    """What is exported, what a pointer in the data holds, and the functions that Swift lists."""
    found = set(space.symbols.exported_addresses)
    for section in space.macho.sections:
        if section.name in _HOLD_POINTERS and section.segment != "__TEXT":
            with suppress(FormatError):
                count = min(section.size, space.room(section.address)) // space.pointer_size
                found.update(p for p in space.pointers(section.address, count) if type(p) is int)
    found.update(target for _, target in iter_swift_distances(space) if target in functions)
    return found


def iter_swift_distances(space: AddressSpace) -> Iterator[tuple[int, int]]:
    """Each word of Swift's descriptors, and where it would lead, were it a relative pointer."""
    sections = [section for section in space.macho.sections if section.segment == "__TEXT"]
    if any(section.name.startswith("__swift5") for section in sections):
        for section in (section for section in sections if section.name in HOLD_DISTANCES):
            with suppress(FormatError):
                distances = array("i", space.read(section.address, section.size & ~3))
                places = range(section.address, section.address + section.size, 4)
                yield from ((at, at + step) for at, step in zip(places, distances, strict=False))
