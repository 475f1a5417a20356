"""Give the model its view of Swift's metadata, each part read on first use."""

from collections.abc import Sequence
from functools import partial
from typing import Any

from machoscope.formats.macho.address_space import AddressSpace
from machoscope.model.class_table import ClassTable
from machoscope.model.lazy import LazyList
from machoscope.model.records import Protocol

from .functions import FunctionOwners
from .objects import read_objects
from .types import TYPE_SECTIONS, SwiftReader


def swift_metadata(
    space: AddressSpace, classes: ClassTable, stubs: dict[int, int], protocols: Sequence[Protocol]
) -> dict[str, Any]:
    """The fields of an `Image`."""
    reader = SwiftReader(space, classes, stubs, protocols)
    stated = sum(s.size // 4 for s in space.macho.sections if s.name in TYPE_SECTIONS)
    return {
        "swift_types": LazyList(stated, reader.types),
        "swift_extensions": LazyList(0, reader.extensions),
        "swift_functions": FunctionOwners(reader),
        "swift_objects": partial(read_objects, reader),
    }
