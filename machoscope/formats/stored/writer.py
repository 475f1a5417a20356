"""Turn the model into the records of a dump."""

from collections.abc import Mapping, Sequence
from typing import Any

from machoscope.model.demangling import demangled_name
from machoscope.model.image import Image
from machoscope.model.lazy import is_whole
from machoscope.model.program import Program
from machoscope.model.records import Category, Class, ClassRef, Owner, Property, Protocol

from .schema import (
    CategoryRecord,
    ClassRecord,
    ImageInfoRecord,
    ImageRecord,
    LinksRecord,
    PropertyRecord,
    ProtocolRecord,
    SymbolsRecord,
)

_NO_CLASS = ClassRef(None)


def identity_of(image: Image) -> dict[str, Any]:
    """The fields of an `ImageIdentity`."""
    return {"path": image.path, "member": image.member, "arch": image.arch}


def image_record(image: Image, classes: list[ClassRecord]) -> ImageRecord:
    """The record of an image, around those of its classes."""
    info, symbols = image.info, image.symbols
    record = ImageRecord(
        **identity_of(image),
        file_type=image.file_type,
        platform=image.platform,
        minimum_os=image.minimum_os,
        sdk=image.sdk,
        install_name=image.install_name,
        dependencies=image.dependencies,
        rpaths=image.rpaths,
        classes=classes,
        stub_classes=[class_record(cls, image) for cls in image.stub_classes],
        categories=[category_record(category) for category in image.categories],
        protocols=[protocol_record(protocol) for protocol in image.protocols],
        swift_types=tuple(image.swift_types),
        swift_extensions=tuple(image.swift_extensions),
        non_lazy_classes=[cls.name for cls in image.non_lazy_classes],
        non_lazy_categories=[category.full_name for category in image.non_lazy_categories],
        selector_refs=tuple(image.selector_refs),
        class_refs=tuple(image.class_refs),
        exports=None if symbols.exports is None else tuple(symbols.exports),
        symbols=SymbolsRecord(
            classes=dict(symbols.classes.items()),
            imports=tuple(symbols.imports),
            merged_methods=tuple(symbols.merged_methods),
        ),
        unlisted_classes=[class_record(cls, image) for cls in image.all_classes.unlisted],
        damaged_lists=_damaged({"categories": image.categories, "protocols": image.protocols}),
    )
    if info:
        record.image_info = ImageInfoRecord(
            info.flags, info.flag_names, info.swift_abi, info.swift_version
        )
    return record


def batches_of(program: Program, numbers: Mapping[Image, int]) -> list[list[int]]:
    """The program's batches, as the `numbers` of those images that are dumped."""
    return [[numbers[image] for image in batch if image in numbers] for batch in program.batches]


def links_of(program: Program, numbers: Mapping[Image, int]) -> LinksRecord:
    """Which image each install name led to, among those that are dumped."""
    libraries = {
        numbers[user]: {name: numbers[image] for name, image in found.items() if image in numbers}
        for user, found in program.libraries.items()
        if user in numbers
    }
    return LinksRecord(libraries=libraries, absent_libraries=sorted(program.absent_libraries))


def class_record(cls: Class, image: Image) -> ClassRecord:
    """A class as a dump stores it. The image supplies the pointer size and the ivars' types."""
    superclass = cls.superclass or _NO_CLASS
    record = ClassRecord(
        **_members(cls),
        demangled_name=cls.demangled_name,
        superclass=superclass.name,
        superclass_library=superclass.library,
        superclass_address=superclass.address,
        superclass_symbol=superclass.symbol,
        weak_superclass=superclass.weak,
        swift=cls.swift,
        flags=cls.flags,
        flag_names=cls.flag_names,
        instance_start=cls.instance_start,
        instance_size=cls.instance_size,
        strong_offsets=cls.marked_offsets(cls.ivar_layout, image.pointer_size),
        weak_offsets=cls.marked_offsets(cls.weak_ivar_layout, image.pointer_size),
        ivars=image.typed_ivars(cls),
        metaclass=cls.metaclass,
    )
    if image.diagnostics or cls.stub:
        record.damaged_lists = _damaged(cls.lists)
    return record


def category_record(category: Category) -> CategoryRecord:
    """A category as a dump stores it, with the names of its damaged lists."""
    target = category.target
    return CategoryRecord(
        **_members(category),
        class_name=target.name,
        demangled_class=demangled_name(target.name or ""),
        class_library=target.library,
        class_address=target.address,
        class_symbol=target.symbol,
        weak_class=target.weak,
        damaged_lists=_damaged(category.lists),
    )


def protocol_record(protocol: Protocol) -> ProtocolRecord:
    """A protocol as a dump stores it, with the names of its damaged lists."""
    return ProtocolRecord(
        **_members(protocol),
        demangled_name=protocol.demangled_name,
        optional_instance_methods=tuple(protocol.optional_instance_methods),
        optional_class_methods=tuple(protocol.optional_class_methods),
        extended_types=tuple(protocol.extended_types),
        damaged_lists=_damaged(protocol.lists),
    )


def _members(owner: Owner) -> dict[str, Any]:
    return {
        "name": owner.name,
        "address": owner.address,
        "instance_methods": tuple(iter(owner.instance_methods)),
        "class_methods": tuple(iter(owner.class_methods)),
        "properties": _properties(owner.properties),
        "class_properties": _properties(owner.class_properties),
        "protocols": tuple(iter(owner.protocols)),
    }


def _properties(properties: Sequence[Property]) -> list[PropertyRecord]:
    return [PropertyRecord(p.name, p.attributes, p.address, p.decoded) for p in properties]


def _damaged(lists: Mapping[str, Sequence[object]]) -> tuple[str, ...]:
    return tuple(name for name, listed in lists.items() if not is_whole(listed))
