"""Decode the first word of an object, by the layouts of objc4's isa.h."""

from typing import NamedTuple, Unpack

from msgspec import Struct

from machoscope.base.enums import PlainEnum
from machoscope.base.errors import RequestError
from machoscope.model.architectures import baseline
from machoscope.model.image import Image
from machoscope.workspace.programs import Input, LoadOptions, Report, opened


class _Layout(NamedTuple):
    class_mask: int
    magic_mask: int
    magic: int
    destructor_bit: int | None
    weak_bit: int
    side_table_bit: int
    bits: int = 64


_MAC_ADDRESS, _DEVICE_ADDRESS = 0x00007FFFFFFFFFF8, 0x0000000FFFFFFFF8
_INDEXED = _Layout(0x0001FFFC, 0x001E0001, 0x001C0001, 21, 22, 24, bits=32)
_LAYOUTS = {
    "x86_64": _Layout(_MAC_ADDRESS, 0x001F800000000001, 0x001D800000000001, 2, 53, 55),
    "arm64": _Layout(_DEVICE_ADDRESS, 0x000003F000000001, 0x000001A000000001, 2, 42, 44),
    "arm64e": _Layout(_MAC_ADDRESS, 1, 1, None, 2, 55),
    "armv7k": _INDEXED,
    "arm64_32": _INDEXED,
}
_ON_A_MAC = ("macos", "simulator", "catalyst")


class Isa(Struct, kw_only=True):
    """The fields of an isa. A watch's has a `class_index`, into a table made at run time."""

    value: int
    layout: str
    nonpointer: bool
    class_address: int | None = None
    class_index: int | None = None
    has_associated_objects: bool | None = None
    has_cxx_destructor: bool | None = None
    weakly_referenced: bool | None = None
    has_side_table_count: bool | None = None
    extra_retain_count: int | None = None


class ClassObject(PlainEnum):
    """What an isa points at: an instance's leads to a class, and a class's to a metaclass."""

    CLASS = "class"
    METACLASS = "metaclass"


class IsaReport(Report, kw_only=True):
    """An isa, and what it points at. `searched` is whether there was a binary to look in."""

    isa: Isa
    searched: bool = False
    class_name: str | None = None
    kind: ClassObject | None = None


def explain_isa(
    value: int,
    path: Input | None = None,
    *,
    slide: int = 0,
    image: str | None = None,
    **options: Unpack[LoadOptions],
) -> IsaReport:
    """Decode an isa, for the option `arch` or for a binary, which also names the class."""
    arch, platform = options.get("arch"), options.get("platform")
    if path is None:
        if arch is None:
            raise RequestError("give --arch, or a binary")
        return IsaReport(isa=decode_isa(value, arch, platform))
    if arch == "arm64e":  # an arm64 app runs on an arm64e system, whose layout its objects have
        options["arch"] = None
    with opened(path, **options) as workspace:
        home = workspace.images_named(image)[0]
        decoded = decode_isa(value, arch or home.arch, platform or home.platform)
        report = IsaReport(isa=decoded, searched=True)
        if decoded.class_address is None:
            report.notes.append("only the running process can turn a class index into a class")
        elif found := _class_at(home, address := decoded.class_address - slide):
            report.class_name, report.kind = found
        else:
            note = f"{home.name} has no class at {address:#x}; check --slide and --image"
            report.notes.append(note)
        return workspace.finish(report)


def decode_isa(value: int, arch: str, platform: str | None = None) -> Isa:
    """The fields, by the layout of the system's libobjc. On newer hardware that is arm64e's."""
    arch = baseline(arch)
    if arch not in _LAYOUTS:
        raise RequestError(f"{arch} has no non-pointer isa; these do: {', '.join(_LAYOUTS)}")
    on_a_mac = platform is not None and platform.endswith(_ON_A_MAC)
    layout = _LAYOUTS[arch]
    if arch == "arm64" and (on_a_mac or (value & 1 and value & layout.magic_mask != layout.magic)):
        arch, layout = "arm64e", _LAYOUTS["arm64e"]
    if not 0 <= value < 1 << layout.bits:
        raise RequestError(f"{value:#x} does not fit in {layout.bits} bits")
    mask = _DEVICE_ADDRESS if arch == "arm64e" and platform and not on_a_mac else layout.class_mask
    if not value & 1:
        address = value & mask if arch == "arm64e" else value
        return Isa(value=value, layout=arch, nonpointer=False, class_address=address)
    if value & layout.magic_mask != layout.magic:
        raise RequestError(
            f"{value:#x} lacks the magic bits of an isa on {arch}; was the object freed?"
        )
    indexed = layout is _INDEXED
    destructor = bool(value >> layout.destructor_bit & 1) if layout.destructor_bit else None
    return Isa(
        value=value,
        layout=arch,
        nonpointer=True,
        class_address=None if indexed else value & mask,
        class_index=(value & mask) >> 2 if indexed else None,
        has_associated_objects=bool(value & 2),
        has_cxx_destructor=destructor,
        weakly_referenced=bool(value >> layout.weak_bit & 1),
        has_side_table_count=bool(value >> layout.side_table_bit & 1),
        extra_retain_count=value >> layout.side_table_bit + 1,
    )


def _class_at(image: Image, address: int) -> tuple[str, ClassObject] | None:
    if name := image.all_classes.name_at(address):
        return name, ClassObject.CLASS
    for cls in image.all_classes:
        if cls.metaclass.address == address:
            return cls.name, ClassObject.METACLASS
    return None
