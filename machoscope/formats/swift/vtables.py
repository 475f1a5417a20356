"""The methods that a class's descriptor lists."""

from collections.abc import Iterator
from typing import NamedTuple

from machoscope.formats.macho.model import Target

from . import descriptors as layout
from .descriptors import Descriptors

_RESILIENT_SUPERCLASS, _OVERRIDE_TABLE, _VTABLE = 1 << 29, 1 << 30, 1 << 31
# By the kind of its metadata's initialization, the bytes that a class's descriptor spends on it.
_INITIALIZATION_SIZES = (0, 12, 4, 0)


class VtableMethod(NamedTuple):
    """A vtable entry. `declaration` is the method's descriptor, which starts with its flags."""

    code: int | None
    declaration: Target
    overrides: bool


def iter_vtable(read: Descriptors, descriptor: int) -> Iterator[VtableMethod]:
    """The methods that a class introduces, then those that it overrides."""
    flags, generics = read.number(descriptor), read.generics(descriptor)
    position = generics.end if generics else descriptor + layout.CLASS_SIZE
    if position is None:
        return
    position += 4 * bool(flags & _RESILIENT_SUPERCLASS) + _INITIALIZATION_SIZES[flags >> 16 & 3]
    if flags & _VTABLE:
        entries = read.entries(position + 8, read.number(position + 4), 8)
        for entry in entries:
            yield VtableMethod(read.relative(entry + 4), entry, False)
        position = entries.stop
    if flags & _OVERRIDE_TABLE:
        for entry in read.entries(position + 4, read.number(position), 12):
            yield VtableMethod(read.relative(entry + 8), read.indirectable(entry + 4), True)
