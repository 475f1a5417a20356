"""Read which type conforms to which protocol."""

from typing import NamedTuple

from machoscope.formats.macho.model import Target
from machoscope.model.class_table import ClassTable
from machoscope.model.demangling import readable_name

from .descriptors import Descriptors
from .names import UNKNOWN, Names

TYPE, WITNESS_TABLE, FLAGS = 4, 8, 12
_DIRECT_DESCRIPTOR, _INDIRECT_DESCRIPTOR, _OBJC_NAME, _INDIRECT_OBJC_CLASS = range(4)


class Conformance(NamedTuple):
    """A type that adopts a protocol. `descriptor` is the type's, if this image has it."""

    type_name: str
    descriptor: int | None
    protocol: str


def read_conformance(
    read: Descriptors, names: Names, classes: ClassTable, address: int
) -> Conformance:
    """Name the type and the protocol of the conformance descriptor at `address`."""
    protocol = names.of(read.indirectable(address))
    kind = read.number(address + FLAGS) >> 3 & 7
    target: Target = read.relative(address + TYPE)
    if kind == _OBJC_NAME:
        return Conformance(readable_name(read.space.string(target)), None, protocol)
    if kind in (_INDIRECT_DESCRIPTOR, _INDIRECT_OBJC_CLASS) and isinstance(target, int):
        target = read.space.pointer(target)
    if not isinstance(target, int):
        return Conformance(names.of(target), None, protocol)
    if kind == _INDIRECT_OBJC_CLASS:
        return Conformance(readable_name(classes.name_at(target) or UNKNOWN), None, protocol)
    return Conformance(names.of(target), target, protocol)
