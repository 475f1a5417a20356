"""Find the Swift classes that Objective-C knows by a stub.

A class whose superclass is in a library built for evolution has no class object in the file.
`__objc_stublist` names a stub in its place, and Swift's descriptor of the class leads from the stub
to its class_ro_t and its metaclass (`TargetClassDescriptor`, in Swift's Metadata.h).
"""

import struct
from contextlib import suppress
from typing import NamedTuple

from machoscope.base.errors import FormatError
from machoscope.formats.macho.address_space import AddressSpace
from machoscope.formats.macho.model import Import, Target

_UINT, _OFFSET = struct.Struct("<I"), struct.Struct("<i")
_KIND_MASK, _CLASS_KIND, _GENERIC = 0x1F, 16, 0x80
_INITIALIZATION_MASK, _SINGLETON_INITIALIZATION = 3 << 16, 1 << 16
_RESILIENT_SUPERCLASS, _OVERRIDE_TABLE, _VTABLE = 1 << 29, 1 << 30, 1 << 31
_SUPERCLASS_KIND_SHIFT = 25
_DIRECT_DESCRIPTOR, _INDIRECT_DESCRIPTOR, _INDIRECT_OBJC_CLASS = 0, 1, 3
_EXTRA_FLAGS, _HAS_STUB = 28, 1
# What follows the descriptor's fixed fields, in a class that is not generic.
_SUPERCLASS, _PATTERN, _TABLES = 44, 52, 60
_DATA_IN_PATTERN, _METACLASS_IN_PATTERN = 16, 20


class StubClass(NamedTuple):
    """The parts of one class. `superclass` is None where the descriptor does not lead to it."""

    descriptor: int
    class_ro: int
    metaclass: int
    superclass: Target


def describe_stubs(space: AddressSpace) -> dict[int, StubClass]:
    """By the address of its stub, each class that a Swift descriptor tells of."""
    found: dict[int, StubClass] = {}
    for section in space.macho.sections_named("__swift5_types"):
        with suppress(FormatError):  # a stub without a descriptor is still named by its symbol
            size = min(section.size, space.room(section.address))
            for entry in range(section.address, section.address + size - 3, 4):
                with suppress(FormatError):
                    found |= _described(space, _relative(space, entry))
    stubs = {described.descriptor: stub for stub, described in found.items()}
    return {stub: _with_superclass(space, described, stubs) for stub, described in found.items()}


def _relative(space: AddressSpace, address: int) -> int:
    return address + int(space.unpack(_OFFSET, address)[0])


def _described(space: AddressSpace, descriptor: int) -> dict[int, StubClass]:
    (flags,) = space.unpack(_UINT, descriptor)
    mask = _KIND_MASK | _GENERIC | _INITIALIZATION_MASK | _RESILIENT_SUPERCLASS
    if flags & mask != _CLASS_KIND | _SINGLETON_INITIALIZATION | _RESILIENT_SUPERCLASS:
        return {}
    if not space.unpack(_UINT, descriptor + _EXTRA_FLAGS)[0] & _HAS_STUB:
        return {}
    position = descriptor + _TABLES
    if flags & _VTABLE:
        position += 8 + 8 * space.unpack(_UINT, position + 4)[0]
    if flags & _OVERRIDE_TABLE:
        position += 4 + 12 * space.unpack(_UINT, position)[0]
    pattern = _relative(space, descriptor + _PATTERN)
    class_ro = _relative(space, pattern + _DATA_IN_PATTERN)
    metaclass = _relative(space, pattern + _METACLASS_IN_PATTERN)
    return {_relative(space, position): StubClass(descriptor, class_ro, metaclass, None)}


def _with_superclass(space: AddressSpace, cls: StubClass, stubs: dict[int, int]) -> StubClass:
    """The class, with a pointer to its superclass as a class object would hold one."""
    kind = space.unpack(_UINT, cls.descriptor)[0] >> _SUPERCLASS_KIND_SHIFT & 7
    if kind not in (_DIRECT_DESCRIPTOR, _INDIRECT_DESCRIPTOR, _INDIRECT_OBJC_CLASS):
        return cls
    try:
        address = _relative(space, cls.descriptor + _SUPERCLASS)
        target = address if kind == _DIRECT_DESCRIPTOR else space.pointer(address)
    except FormatError:
        return cls
    if kind == _INDIRECT_OBJC_CLASS:
        return cls._replace(superclass=target)
    if isinstance(target, Import) and target.symbol.endswith("Mn"):
        metadata = Import(target.symbol.removesuffix("Mn") + "N", target.ordinal, target.weak)
        return cls._replace(superclass=metadata)
    return cls._replace(superclass=stubs.get(target) if isinstance(target, int) else None)
