"""Read a stored dump back into the model."""

from typing import Annotated, Any

from msgspec import Meta, Struct, field

from ..base.documents import decode_document
from ..errors import InputError
from ..macho.model import Dependency
from ..model.class_table import ClassTable
from ..model.flags import RO_META, RO_ROOT
from ..model.ivar_layout import layout_bitmap
from ..model.program import Image
from ..model.records import (
    Category,
    Class,
    ClassRef,
    Ivar,
    Metaclass,
    Method,
    Property,
    Protocol,
    has_load,
)
from ..objc.classes import CLASS_SYMBOL
from ..version import SCHEMA_VERSION

Word = Annotated[int, Meta(ge=0, lt=1 << 32)]
Offset = Annotated[int, Meta(ge=0, lt=1 << 24)]
Name = Annotated[str, Meta(min_length=1)]


class _Ivar(Struct):
    name: str
    type: str
    offset: Word | None
    size: Word
    alignment: Annotated[int, Meta(ge=1, lt=1 << 32)] = 1


class _Metaclass(Struct):
    flags: Word = RO_META
    instance_start: Word = 40
    instance_size: Word = 40


class _Members(Struct, kw_only=True):
    name: str
    address: int = 0
    instance_methods: list[Method] = []
    class_methods: list[Method] = []
    properties: list[Property] = []
    class_properties: list[Property] = []
    protocols: list[Name] = []


class _Class(_Members, kw_only=True):
    name: Name
    superclass: Name | None
    superclass_library: str | None = None
    weak_superclass: bool = False
    swift: bool = False
    flags: Word = 0
    instance_start: Word = 8
    instance_size: Word = 8
    strong_offsets: list[Offset] = []
    weak_offsets: list[Offset] = []
    ivars: list[_Ivar] = []
    metaclass: _Metaclass = field(default_factory=_Metaclass)


class _Category(_Members, kw_only=True):
    class_name: Name | None = field(name="class")
    class_library: str | None = None


class _Protocol(_Members, kw_only=True):
    optional_instance_methods: list[Method] = []
    optional_class_methods: list[Method] = []
    extended_types: list[str] = []


class _Reference(Struct):
    name: str | None
    library: str | None = None


class _Image(Struct, kw_only=True):
    path: str = "dump"
    member: str | None = None
    arch: str = "arm64"
    file_type: str = "dylib"
    platform: str | None = None
    install_name: str | None = None
    dependencies: tuple[Dependency, ...] = ()
    classes: list[_Class]
    categories: list[_Category] = []
    protocols: list[_Protocol] = []
    selector_refs: list[str] = []
    class_refs: list[_Reference] = []
    exports: frozenset[str] | None = None


class _Diagnostic(Struct):
    message: str


class _Dump(Struct):
    images: list[_Image]
    programs: list[list[list[int]]] = []
    diagnostics: list[_Diagnostic] = []


class StoredDump(Struct):
    """`programs` gives each program's batches of images; `problems` is what the dump lacks."""

    images: list[Image]
    programs: list[list[list[Image]]]
    problems: list[str]


def decode_dump(text: str, path: object) -> StoredDump:
    dump = decode_document(text, path, _Dump, "a document from `machoscope dump`", SCHEMA_VERSION)
    images = list(map(_image, dump.images))
    numbers = {number for program in dump.programs for batch in program for number in batch}
    if not images or not all(map(any, dump.programs)) or not numbers <= set(range(len(images))):
        raise InputError(path, "the dump lacks its images")
    programs = [[[images[n] for n in batch] for batch in program] for program in dump.programs]
    return StoredDump(images, programs or [[images]], [d.message for d in dump.diagnostics])


def _members(entry: _Members) -> dict[str, Any]:
    return {name: getattr(entry, name) for name in _Members.__struct_fields__}


def _reference(name: str | None, library: str | None, weak: bool = False) -> ClassRef:
    return ClassRef(name, None, CLASS_SYMBOL + name if name and library else None, library, weak)


def _class(entry: _Class) -> Class:
    root = entry.superclass is None and not entry.swift
    meta, root_flag = entry.metaclass, RO_ROOT * root
    return Class(
        **_members(entry),
        superclass=None
        if root
        else _reference(entry.superclass, entry.superclass_library, entry.weak_superclass),
        ivars=[Ivar(v.name, v.type, v.offset, v.size, v.alignment) for v in entry.ivars],
        flags=entry.flags | root_flag,
        instance_start=entry.instance_start,
        instance_size=entry.instance_size,
        ivar_layout=layout_bitmap(entry.strong_offsets, entry.instance_start),
        weak_ivar_layout=layout_bitmap(entry.weak_offsets, entry.instance_start),
        swift=entry.swift,
        metaclass=Metaclass(
            0, meta.flags | RO_META | root_flag, meta.instance_start, meta.instance_size
        ),
    )


def _image(entry: _Image) -> Image:
    classes = list(map(_class, entry.classes))
    categories = [
        Category(target=_reference(c.class_name, c.class_library), **_members(c))
        for c in entry.categories
    ]
    return Image(
        file=entry.path.removesuffix(f"({entry.member})") if entry.member else entry.path,
        member=entry.member,
        arch=entry.arch,
        file_type=entry.file_type,
        platform=entry.platform,
        install_name=entry.install_name,
        dependencies=entry.dependencies,
        classes=ClassTable.of(classes),
        categories=categories,
        non_lazy_classes=[cls for cls in classes if has_load(cls)],
        non_lazy_categories=[category for category in categories if has_load(category)],
        protocols=[
            Protocol(
                optional_instance_methods=p.optional_instance_methods,
                optional_class_methods=p.optional_class_methods,
                extended_types=p.extended_types,
                **_members(p),
            )
            for p in entry.protocols
        ],
        exports=None if entry.exports is None else entry.exports.copy,
        selector_refs=entry.selector_refs,
        class_refs=[_reference(ref.name, ref.library) for ref in entry.class_refs],
    )
