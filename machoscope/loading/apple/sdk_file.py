"""The file that `machoscope sdk` writes: what headers declare, by framework."""

from typing import Any

import msgspec
from msgspec import Struct, field

from machoscope.base.files import StrPath
from machoscope.formats.documents import read_document
from machoscope.model.class_table import ClassTable
from machoscope.model.image import Image, Origin
from machoscope.model.records import Category, Class, ClassRef, Method, Protocol

FORMAT = "machoscope-sdk"
FORMAT_VERSION = 1


class Declared(Struct, kw_only=True, omit_defaults=True):
    """A class, category or protocol. Property accessors are among its selectors."""

    name: str
    protocols: list[str] = []
    instance_methods: list[str] = []
    class_methods: list[str] = []


class DeclaredClass(Declared, kw_only=True):
    """An `@interface`, under the name that the runtime knows."""

    superclass: str | None = None


class DeclaredCategory(Declared, kw_only=True):
    """A category or a class extension, and the class that it adds to."""

    class_name: str = field(name="class")


class DeclaredProtocol(Declared, kw_only=True):
    """A `@protocol`, with its `@optional` selectors apart from the required."""

    optional_instance_methods: list[str] = []
    optional_class_methods: list[str] = []


class Framework(Struct, kw_only=True):
    """The declarations from one framework, or from one folder of headers."""

    name: str
    classes: list[DeclaredClass] = []
    categories: list[DeclaredCategory] = []
    protocols: list[DeclaredProtocol] = []


class SdkFile(Struct, kw_only=True):
    """The whole document. `diagnostics` are the errors that clang recovered from."""

    format: str = FORMAT
    schema_version: int = FORMAT_VERSION
    target: str | None = None
    frameworks: list[Framework]
    diagnostics: list[str] = []

    def encode(self) -> bytes:
        """The file's bytes, as indented JSON."""
        return msgspec.json.format(msgspec.json.encode(self), indent=1) + b"\n"


def _methods(selectors: list[str]) -> tuple[Method, ...]:
    return tuple(map(Method, selectors))


def _members(declared: Declared) -> dict[str, Any]:
    return {
        "name": declared.name,
        "protocols": declared.protocols,
        "instance_methods": _methods(declared.instance_methods),
        "class_methods": _methods(declared.class_methods),
    }


def read_sdk(path: StrPath, notes: list[str]) -> list[Image]:
    """One image for each framework, marked as declared rather than compiled."""
    sdk = read_document(path, SdkFile, "an SDK file from `machoscope sdk`", FORMAT_VERSION)
    if sdk.diagnostics:
        notes.append(f"{path} was made from headers with errors, so it may lack declarations")
    return [_image(framework) for framework in sdk.frameworks]


def _image(framework: Framework) -> Image:
    def read_class(index: int) -> Class:
        cls = framework.classes[index]
        superclass = ClassRef(cls.superclass) if cls.superclass else None
        return Class(superclass=superclass, **_members(cls))

    names = [cls.name for cls in framework.classes]
    return Image(
        file=framework.name,
        origin=Origin.SDK,
        file_type=Origin.SDK,
        all_classes=ClassTable(names, [0] * len(names), read_class),
        categories=[
            Category(target=ClassRef(category.class_name), **_members(category))
            for category in framework.categories
        ],
        protocols=[
            Protocol(
                **_members(protocol),
                optional_instance_methods=_methods(protocol.optional_instance_methods),
                optional_class_methods=_methods(protocol.optional_class_methods),
            )
            for protocol in framework.protocols
        ],
    )
