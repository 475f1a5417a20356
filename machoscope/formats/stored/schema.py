"""The dump's schema, for its writer and its reader alike.

A key has a default if a stored dump may lack it: it came later, or is only for people to read.
"""

from typing import Annotated

from msgspec import Meta, Struct, field

from machoscope.base.diagnostics import Diagnostic
from machoscope.model.encoding.properties import PropertyAttributes
from machoscope.model.linking import Dependency, FileType, MergedMethod
from machoscope.model.records import ClassRef, Ivar, Metaclass, Method, UInt32
from machoscope.model.swift import SwiftExtension, SwiftType
from machoscope.version import SCHEMA_VERSION

Offset = Annotated[int, Meta(ge=0, lt=1 << 24)]
Name = Annotated[str, Meta(min_length=1)]
_CLASS_OBJECT_SIZE = 40


class PropertyRecord(Struct, gc=False):
    """A property. `decoded` spells out its `attributes`, and is not read back."""

    name: str
    attributes: str
    address: int | None = None
    decoded: PropertyAttributes | None = None


class OwnerRecord(Struct, kw_only=True):
    """What classes, categories and protocols share. `damaged_lists` are those that lost entries."""

    name: str
    address: int = 0
    instance_methods: tuple[Method, ...] = ()
    class_methods: tuple[Method, ...] = ()
    properties: list[PropertyRecord] = []
    class_properties: list[PropertyRecord] = []
    protocols: tuple[Name, ...] = ()
    damaged_lists: tuple[str, ...] = ()


class ClassRecord(OwnerRecord, kw_only=True):
    """A class, with its superclass reference flattened and its ivar layouts as offsets."""

    name: Name
    demangled_name: str | None = None
    superclass: Name | None
    superclass_library: str | None = None
    superclass_address: int | None = None
    superclass_symbol: str | None = None
    weak_superclass: bool = False
    swift: bool = False
    flags: UInt32 = 0
    flag_names: list[str] = []
    instance_start: UInt32 = 8
    instance_size: UInt32 = 8
    strong_offsets: list[Offset] = []
    weak_offsets: list[Offset] = []
    ivars: tuple[Ivar, ...] = ()
    metaclass: Metaclass = Metaclass(
        instance_start=_CLASS_OBJECT_SIZE, instance_size=_CLASS_OBJECT_SIZE
    )


class CategoryRecord(OwnerRecord, kw_only=True):
    """A category, with the reference to the class that it extends flattened."""

    class_name: Name | None = field(name="class")
    demangled_class: str | None = None
    class_library: str | None = None
    class_address: int | None = None
    class_symbol: str | None = None
    weak_class: bool = False


class ProtocolRecord(OwnerRecord, kw_only=True):
    """A protocol. The lists that it inherits from `OwnerRecord` hold the required methods."""

    demangled_name: str | None = None
    optional_instance_methods: tuple[Method, ...] = ()
    optional_class_methods: tuple[Method, ...] = ()
    extended_types: tuple[str, ...] = ()


class ImageInfoRecord(Struct):
    """The flags of `objc_image_info`. The other fields spell them out, and are not read back."""

    flags: UInt32
    flag_names: list[str] = []
    swift_abi: int = 0
    swift_version: str | None = None


class SymbolsRecord(Struct, kw_only=True):
    """The rest of an image's `Symbols`; its `exports` stand beside this record."""

    classes: dict[str, int | None] = {}
    imports: tuple[str, ...] = ()
    merged_methods: tuple[MergedMethod, ...] = ()


class ImageIdentity(Struct, kw_only=True):
    """How every document names an image."""

    path: str = "dump"
    member: str | None = None
    arch: str = "arm64"

    @property
    def file(self) -> str:
        """The path without the `(member)` that names an object file in an archive."""
        return self.path.removesuffix(f"({self.member})") if self.member else self.path


class ImageRecord(ImageIdentity, kw_only=True):
    """An image. Without `symbols`, its references to classes go by name and library alone."""

    file_type: str = FileType.DYLIB
    platform: str | None = None
    minimum_os: str | None = None
    sdk: str | None = None
    install_name: str | None = None
    dependencies: tuple[Dependency, ...] = ()
    rpaths: tuple[str, ...] = ()
    image_info: ImageInfoRecord | None = None
    classes: list[ClassRecord]
    stub_classes: list[ClassRecord] = []
    categories: list[CategoryRecord] = []
    protocols: list[ProtocolRecord] = []
    swift_types: tuple[SwiftType, ...] = ()
    swift_extensions: tuple[SwiftExtension, ...] = ()
    non_lazy_classes: list[str] | None = None
    non_lazy_categories: list[str] | None = None
    selector_refs: tuple[str, ...] = ()
    class_refs: tuple[ClassRef, ...] = ()
    exports: tuple[str, ...] | None = None
    symbols: SymbolsRecord | None = None
    unlisted_classes: list[ClassRecord] = []
    damaged_lists: tuple[str, ...] = ()


class LinksRecord(Struct, kw_only=True):
    """How one program's libraries were found: by image, the image behind each install name."""

    libraries: dict[int, dict[str, int]] = {}
    absent_libraries: list[str] = []


class Dump(Struct, kw_only=True):
    """`programs` gives each program's batches in load order. An image goes by its index."""

    schema_version: int = SCHEMA_VERSION
    images: list[ImageRecord]
    programs: list[list[list[int]]] = []
    links: list[LinksRecord] = []
    diagnostics: list[Diagnostic] = []
