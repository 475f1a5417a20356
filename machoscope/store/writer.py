"""The model as JSON-ready records: what `dump` and `show --json` print."""

from collections import deque
from collections.abc import Iterable, Sequence
from typing import Any

from ..base.demangling import demangled_name
from ..model.program import Image, Program
from ..model.records import Category, Class, Property, Protocol

Record = dict[str, Any]


def image_identity(image: Image) -> Record:
    return {"path": image.path, "member": image.member, "arch": image.arch}


def image_record(image: Image) -> Record:
    """Its classes are a generator, so that a large image's records need not all exist at once."""
    info = image.info
    return image_identity(image) | {
        "file_type": image.file_type,
        "platform": image.platform,
        "install_name": image.install_name,
        "dependencies": image.dependencies,
        "image_info": info
        and {
            "flags": info.flags,
            "flag_names": info.flag_names,
            "swift_abi": info.swift_abi,
            "swift_version": info.swift_version,
        },
        "classes": (class_record(cls, image) for cls in image.classes),
        "categories": list(map(category_record, image.categories)),
        "protocols": list(map(protocol_record, image.protocols)),
        "non_lazy_classes": [cls.name for cls in image.non_lazy_classes],
        "non_lazy_categories": [category.full_name for category in image.non_lazy_categories],
        "selector_refs": tuple(image.selector_refs),
        "class_refs": [{"name": ref.name, "library": ref.library} for ref in image.class_refs],
        "exports": image.exports and sorted(image.exports()),
    }


def program_records(programs: Iterable[Program], images: list[Image]) -> list[list[list[int]]]:
    """Each program's batches in load order, as indexes into `images`."""
    numbers = {image: number for number, image in enumerate(images)}
    return [[[numbers[i] for i in batch if i in numbers] for batch in p.batches] for p in programs]


def _properties(properties: Sequence[Property]) -> list[Record]:
    return [
        {"name": p.name, "attributes": p.attributes, "address": p.address, "decoded": p.decoded}
        for p in properties
    ]


def _members(owner: Class | Category | Protocol) -> Record:
    return {
        "instance_methods": tuple(iter(owner.instance_methods)),
        "class_methods": tuple(iter(owner.class_methods)),
        "properties": _properties(owner.properties),
        "class_properties": _properties(owner.class_properties),
        "protocols": tuple(iter(owner.protocols)),
    }


def class_identity(cls: Class) -> Record:
    return {
        "name": cls.name,
        "demangled_name": cls.demangled_name,
        "superclass": cls.superclass_name,
        "superclass_library": cls.superclass.library if cls.superclass else None,
        "swift": cls.swift,
        "address": cls.address,
    }


def class_record(cls: Class, image: Image) -> Record:
    return {
        **class_identity(cls),
        "weak_superclass": bool(cls.superclass and cls.superclass.weak),
        "flags": cls.flags,
        "flag_names": cls.flag_names,
        "instance_start": cls.instance_start,
        "instance_size": cls.instance_size,
        "strong_offsets": cls.marked_offsets(cls.ivar_layout, image.pointer_size),
        "weak_offsets": cls.marked_offsets(cls.weak_ivar_layout, image.pointer_size),
        "ivars": tuple(iter(cls.ivars)),
        **_members(cls),
        "metaclass": cls.metaclass,
    }


def category_record(category: Category) -> Record:
    return {
        "name": category.name,
        "class": category.target.name,
        "demangled_class": demangled_name(category.target.name or ""),
        "class_library": category.target.library,
        "address": category.address,
        **_members(category),
    }


def protocol_record(protocol: Protocol) -> Record:
    return {
        "name": protocol.name,
        "demangled_name": protocol.demangled_name,
        "address": protocol.address,
        **_members(protocol),
        "optional_instance_methods": tuple(protocol.optional_instance_methods),
        "optional_class_methods": tuple(protocol.optional_class_methods),
        "extended_types": tuple(protocol.extended_types),
    }


def read_everything(images: Iterable[Image]) -> None:
    """Decode every list, so that the diagnostics are complete."""
    for image in images:
        deque(image_record(image)["classes"], maxlen=0)
