"""Read a stored dump back into the model."""

from collections.abc import Sequence
from typing import Any

from msgspec.structs import replace

from machoscope.base.diagnostics import Diagnostic
from machoscope.base.errors import InputError
from machoscope.base.text import file_name
from machoscope.formats.documents import decode_document
from machoscope.model.architectures import pointer_size_of
from machoscope.model.class_table import ClassTable
from machoscope.model.flags import RO_META, RO_ROOT
from machoscope.model.image import Image
from machoscope.model.ivar_layout import layout_bitmap
from machoscope.model.lazy import damaged
from machoscope.model.linking import CLASS_SYMBOL, Symbols
from machoscope.model.program import Program
from machoscope.model.records import (
    Category,
    Class,
    ClassRef,
    ImageInfo,
    Property,
    Protocol,
    has_load,
)
from machoscope.version import SCHEMA_VERSION

from .schema import (
    CategoryRecord,
    ClassRecord,
    Dump,
    ImageRecord,
    LinksRecord,
    OwnerRecord,
    ProtocolRecord,
)


def decode_dump(text: str, path: object) -> list[Program]:
    """The programs in the text of a dump, the main one first."""
    dump = decode_document(text, path, Dump, "a document from `machoscope dump`", SCHEMA_VERSION)
    _check_numbers(dump, path)
    problems: dict[str, list[Diagnostic]] = {record.path: [] for record in dump.images}
    elsewhere: list[Diagnostic] = []
    for diagnostic in dump.diagnostics:
        problems.get(diagnostic.image, elsewhere).append(diagnostic)
    images = [_ImageReader(record).image(problems[record.path]) for record in dump.images]
    note = f"{path} is a dump of files that were not read whole"
    programs = []
    for index, numbers in enumerate(dump.programs or [[list(range(len(images)))]]):
        batches = tuple(tuple(images[number] for number in batch) for batch in numbers)
        program = Program(
            tuple(image for batch in batches for image in batch),
            batches,
            unreadable=tuple(elsewhere),
            notes=(note,) if dump.diagnostics else (),
        )
        if dump.links:
            programs.append(_linked(program, dump.links[index], images))
        else:
            programs.append(_linked_by_file_name(program))
    return programs


def _check_numbers(dump: Dump, path: object) -> None:
    numbers = {number for program in dump.programs for batch in program for number in batch}
    for links in dump.links:
        for user, found in links.libraries.items():
            numbers.update((user, *found.values()))
    has_images = dump.images and all(map(any, dump.programs))
    if not has_images or not numbers <= set(range(len(dump.images))):
        raise InputError(path, "the dump lacks its images")
    if dump.links and len(dump.links) != len(dump.programs):
        raise InputError(path, "the dump's links do not match its programs")


def _linked(program: Program, links: LinksRecord, images: list[Image]) -> Program:
    libraries = {
        images[user]: {name: images[number] for name, number in found.items()}
        for user, found in links.libraries.items()
    }
    return replace(program, libraries=libraries, absent_libraries=frozenset(links.absent_libraries))


def _linked_by_file_name(program: Program) -> Program:
    by_name = {file_name(i.install_name or i.file): i for i in reversed(program.images)}
    libraries = {
        image: {d.name: lib for d in image.dependencies if (lib := by_name.get(file_name(d.name)))}
        for image in program.images
    }
    return replace(program, libraries=libraries)


class _ImageReader:
    def __init__(self, record: ImageRecord) -> None:
        self._record = record
        self._pointer_size = pointer_size_of(record.arch)
        self._names = {
            c.address: c.name
            for c in (*record.classes, *record.stub_classes, *record.unlisted_classes)
        }

    def image(self, diagnostics: list[Diagnostic]) -> Image:
        record = self._record
        stubs = [replace(self._class(stub), stub=True) for stub in record.stub_classes]
        classes = ClassTable.of(
            [*map(self._class, record.classes), *stubs], map(self._class, record.unlisted_classes)
        )
        categories = list(map(self._category, record.categories))
        lists = {"categories": categories, "protocols": list(map(_protocol, record.protocols))}
        return Image(
            file=record.file,
            member=record.member,
            arch=record.arch,
            pointer_size=self._pointer_size,
            file_type=record.file_type,
            platform=record.platform,
            minimum_os=record.minimum_os,
            sdk=record.sdk,
            install_name=record.install_name,
            dependencies=record.dependencies,
            rpaths=record.rpaths,
            all_classes=classes,
            stub_count=len(stubs),
            swift_types=record.swift_types,
            swift_extensions=record.swift_extensions,
            non_lazy_classes=_non_lazy_classes(classes, record.non_lazy_classes),
            non_lazy_categories=_non_lazy_categories(categories, record.non_lazy_categories),
            selector_refs=record.selector_refs,
            class_refs=list(map(self._checked, record.class_refs)),
            symbols=self._symbols(),
            info=ImageInfo(record.image_info.flags) if record.image_info else None,
            diagnostics=tuple(diagnostics),
            **_marked(lists, record.damaged_lists),
        )

    def _symbols(self) -> Symbols:
        record = self._record
        exports = None if record.exports is None else dict.fromkeys(record.exports).keys()
        if record.symbols is None:
            classes = {CLASS_SYMBOL + cls.name: cls.address for cls in reversed(record.classes)}
            return Symbols(exports=exports, classes=classes)
        return Symbols(
            exports=exports,
            classes=record.symbols.classes,
            imports=dict.fromkeys(record.symbols.imports).keys(),
            merged_methods=record.symbols.merged_methods,
        )

    def _checked(self, reference: ClassRef) -> ClassRef:
        """The reference as its name has it. A dump may be older, or edited for `synth`."""
        name, symbol = reference.name, reference.symbol
        if reference.address is not None and self._names.get(reference.address) != name:
            return ClassRef(name)
        if self._record.symbols is None and reference.library:
            symbol = CLASS_SYMBOL
        if name and symbol and symbol.startswith(CLASS_SYMBOL):
            return replace(reference, symbol=CLASS_SYMBOL + name)
        return reference

    def _class(self, record: ClassRecord) -> Class:
        flags, meta_flags = record.flags, record.metaclass.flags | RO_META
        stated = ClassRef(
            record.superclass,
            record.superclass_address,
            record.superclass_symbol,
            record.superclass_library,
            record.weak_superclass,
        )
        superclass: ClassRef | None = self._checked(stated)
        # Swift may leave a superclass to be set at run time, and damage may hide one.
        may_be_unknown = record.swift or self._record.symbols is not None
        if record.superclass is None and (flags & RO_ROOT or not may_be_unknown):
            superclass, flags, meta_flags = None, flags | RO_ROOT, meta_flags | RO_ROOT
        start, word = record.instance_start, self._pointer_size
        return Class(
            **_members(record, ivars=record.ivars),
            superclass=superclass,
            flags=flags,
            instance_start=start,
            instance_size=record.instance_size,
            ivar_layout=layout_bitmap(record.strong_offsets, start, word),
            weak_ivar_layout=layout_bitmap(record.weak_offsets, start, word),
            swift=record.swift,
            metaclass=replace(record.metaclass, flags=meta_flags),
        )

    def _category(self, record: CategoryRecord) -> Category:
        target = ClassRef(
            record.class_name,
            record.class_address,
            record.class_symbol,
            record.class_library,
            record.weak_class,
        )
        return Category(target=self._checked(target), **_members(record))


def _protocol(record: ProtocolRecord) -> Protocol:
    members = _members(
        record,
        optional_instance_methods=record.optional_instance_methods,
        optional_class_methods=record.optional_class_methods,
        extended_types=record.extended_types,
    )
    return Protocol(**members)


def _members(record: OwnerRecord, **more: Sequence[object]) -> dict[str, Any]:
    lists: dict[str, Sequence[object]] = {
        "instance_methods": record.instance_methods,
        "class_methods": record.class_methods,
        "properties": [Property(p.name, p.attributes, p.address) for p in record.properties],
        "class_properties": [
            Property(p.name, p.attributes, p.address) for p in record.class_properties
        ],
        "protocols": record.protocols,
    }
    marked = _marked(lists | more, record.damaged_lists)
    return {"name": record.name, "address": record.address, **marked}


def _marked(lists: dict[str, Any], damaged_names: Sequence[str]) -> dict[str, Any]:
    return lists | {name: damaged(lists[name]) for name in damaged_names if name in lists}


def _non_lazy_classes(classes: ClassTable, names: list[str] | None) -> list[Class]:
    if names is None:
        return list(filter(has_load, classes))
    return [cls for name in names if (cls := classes.named(name))]


def _non_lazy_categories(categories: list[Category], names: list[str] | None) -> list[Category]:
    loading = list(filter(has_load, categories))
    if names is None:
        return loading
    places = {name: place for place, name in reversed(list(enumerate(names)))}
    return sorted((c for c in loading if c.full_name in places), key=lambda c: places[c.full_name])
