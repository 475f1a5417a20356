"""Objective-C metadata as a file states it. Addresses are unslid.

Records are frozen: attached categories, caches and added methods belong to a `Runtime`.
"""

from collections.abc import Hashable, Sequence
from typing import Annotated

from msgspec import Meta, Struct

from machoscope.model.encoding.properties import PropertyAttributes, parse_attributes

from .demangling import demangled_name
from .flags import RO_HAS_IVAR_LAYOUTS, RO_META, ClassFlag, ImageFlag, flag_names

# The bounds are checked only where a stored dump is read.
UInt32 = Annotated[int, Meta(ge=0, lt=1 << 32)]


class Method(Struct, frozen=True, gc=False):
    """One entry of a method list, which lies at `address`. `imp` is None in a protocol."""

    selector: str
    types: str = ""
    imp: int | None = None
    address: int | None = None


class SystemMethod(Method, frozen=True, gc=False, kw_only=True):
    """A public method of Apple's, with approximate `types`.

    It did not exist before the version `introduced`. One that is not `certain` is optional, or
    declared and perhaps not implemented.
    """

    introduced: str | None = None
    framework: str
    certain: bool = True


class Ivar(Struct, frozen=True, gc=False):
    """An instance variable. `offset` is None where Swift sets it at run time."""

    name: str
    type: str
    offset: UInt32 | None
    size: UInt32
    alignment: Annotated[int, Meta(ge=1, lt=1 << 32)] = 1
    address: int | None = None


class Property(Struct, frozen=True, gc=False):
    """A declared property. `attributes` is the string in the file; `decoded` takes it apart."""

    name: str
    attributes: str
    address: int | None = None

    @property
    def decoded(self) -> PropertyAttributes:
        """The attribute string taken apart: the type, ownership, accessors and ivar."""
        return parse_attributes(self.attributes)


class ClassRef(Struct, frozen=True, gc=False):
    """A pointer to a class: by `address` in the same image, or by `symbol` in `library`.

    A flat bind has both: the symbol, and the address of the image's own definition.
    `name` is None where the file does not tell, as with a superclass that Swift sets at run time.
    """

    name: str | None
    address: int | None = None
    symbol: str | None = None
    library: str | None = None
    weak: bool = False


class Metaclass(Struct, frozen=True, gc=False):
    """The metaclass's own fields. Its lists are the class's class methods and properties."""

    address: int = 0
    flags: UInt32 = RO_META
    instance_start: UInt32 = 0
    instance_size: UInt32 = 0


class Class(Struct, frozen=True):
    """A class with its own lists; categories stay separate. A root has no `superclass`.

    Swift builds a `stub` class at run time, so its `address` is that of the stub.
    """

    name: str
    superclass: ClassRef | None = None
    instance_methods: Sequence[Method] = ()
    class_methods: Sequence[Method] = ()
    ivars: Sequence[Ivar] = ()
    properties: Sequence[Property] = ()
    class_properties: Sequence[Property] = ()
    protocols: Sequence[str] = ()
    address: int = 0
    flags: int = 0
    instance_start: int = 0
    instance_size: int = 0
    ivar_layout: bytes | None = None
    weak_ivar_layout: bytes | None = None
    swift: bool = False
    metaclass: Metaclass = Metaclass()
    stub: bool = False

    @property
    def demangled_name(self) -> str | None:
        """`Module.Name` for a mangled Swift name, else None."""
        return demangled_name(self.name)

    @property
    def lists(self) -> dict[str, Sequence[object]]:
        """Its methods, ivars, properties and protocols, by the names of their attributes."""
        return _lists(self, "ivars")

    @property
    def superclass_name(self) -> str | None:
        """The superclass's runtime name; None for a root, and where the file does not tell."""
        return self.superclass.name if self.superclass else None

    @property
    def flag_names(self) -> list[str]:
        """objc4's names for the bits that are set in `flags`, such as `IS_ARC`."""
        return flag_names(ClassFlag, self.flags)

    def marked_offsets(self, layout: bytes | None, pointer_size: int) -> list[int]:
        """The byte offsets that `ivar_layout` marks as strong, or `weak_ivar_layout` as weak."""
        if not layout or not self.flags & RO_HAS_IVAR_LAYOUTS:
            return []
        offsets: list[int] = []
        word = -(-self.instance_start // pointer_size)
        for skipped, marked in (divmod(byte, 16) for byte in layout):
            word += skipped + marked
            offsets += range((word - marked) * pointer_size, word * pointer_size, pointer_size)
        return offsets


class Category(Struct, frozen=True):
    """Methods, properties and protocols added to the class `target`."""

    name: str
    target: ClassRef
    instance_methods: Sequence[Method] = ()
    class_methods: Sequence[Method] = ()
    properties: Sequence[Property] = ()
    class_properties: Sequence[Property] = ()
    protocols: Sequence[str] = ()
    address: int = 0

    @property
    def lists(self) -> dict[str, Sequence[object]]:
        """Its methods, properties and protocols, by the names of their attributes."""
        return _lists(self)

    @property
    def full_name(self) -> str:
        """`Class(Category)`, with `?` for a class that the file does not name."""
        return f"{self.target.name or '?'}({self.name})"


class Protocol(Struct, frozen=True):
    """A protocol. `instance_methods` and `class_methods` are the required ones.

    `extended_types` name classes and block signatures. They follow the order of `methods`.
    """

    name: str
    protocols: Sequence[str] = ()
    instance_methods: Sequence[Method] = ()
    class_methods: Sequence[Method] = ()
    optional_instance_methods: Sequence[Method] = ()
    optional_class_methods: Sequence[Method] = ()
    properties: Sequence[Property] = ()
    class_properties: Sequence[Property] = ()
    extended_types: Sequence[str] = ()
    address: int = 0

    @property
    def demangled_name(self) -> str | None:
        """`Module.Name` for a mangled Swift name, else None."""
        return demangled_name(self.name)

    @property
    def lists(self) -> dict[str, Sequence[object]]:
        """All its lists, the optional methods too, by the names of their attributes."""
        return _lists(self, "optional_instance_methods", "optional_class_methods", "extended_types")

    @property
    def outline(self) -> Hashable:
        """What two copies of one version of a protocol have in common."""
        methods = frozenset((sign, required, m.selector) for sign, required, m in self.methods)
        return self.name, frozenset(self.protocols), methods

    @property
    def methods(self) -> list[tuple[str, bool, Method]]:
        """(sign, required, method) for all four lists, with extended types where there are any."""
        lists = (
            ("-", True, self.instance_methods),
            ("+", True, self.class_methods),
            ("-", False, self.optional_instance_methods),
            ("+", False, self.optional_class_methods),
        )
        listed = [(sign, required, m) for sign, required, methods in lists for m in methods]
        if len(self.extended_types) != len(listed):
            return listed
        return [
            (sign, required, Method(method.selector, types or method.types, None, method.address))
            for (sign, required, method), types in zip(listed, self.extended_types, strict=True)
        ]


Owner = Class | Category | Protocol


def _lists(owner: Owner, *more: str) -> dict[str, Sequence[object]]:
    """The owner's lists, by the names of their attributes."""
    shared = "instance_methods", "class_methods", "properties", "class_properties", "protocols"
    return {name: getattr(owner, name) for name in (*shared, *more)}


def has_load(owner: Class | Category) -> bool:
    """Whether the class or category has a `+load` of its own."""
    return any(method.selector == "load" for method in owner.class_methods)


class Literal(Struct, frozen=True, gc=False):
    """A constant string. One that is an NSString has that object at `object_address`."""

    address: int
    text: str
    object_address: int | None = None


class ImageInfo(Struct, frozen=True):
    """The flag word of `__objc_imageinfo`."""

    flags: int

    @property
    def flag_names(self) -> list[str]:
        """objc4's names for the bits that are set, such as `IS_SIMULATED`."""
        return flag_names(ImageFlag, self.flags)

    @property
    def swift_abi(self) -> int:
        """The version of Swift's ABI that the image was built for; 0 without Swift."""
        return self.flags >> 8 & 0xFF

    @property
    def swift_version(self) -> str | None:
        """The `major.minor` version of Swift that the compiler recorded, if any."""
        return f"{self.flags >> 24}.{self.flags >> 16 & 0xFF}" if self.flags >> 16 else None
