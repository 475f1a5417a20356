"""The flag words of class_ro_t and objc_image_info, by objc4's names."""

from enum import IntFlag
from functools import cache


class ClassFlag(IntFlag):
    """The `RO_` bits of `class_ro_t.flags`."""

    META = 0x1
    ROOT = 0x2
    HAS_CXX_STRUCTORS = 0x4
    HAS_LOAD_METHOD = 0x8
    HIDDEN = 0x10
    EXCEPTION = 0x20
    HAS_SWIFT_INITIALIZER = 0x40
    IS_ARC = 0x80
    HAS_CXX_DTOR_ONLY = 0x100
    HAS_WEAK_WITHOUT_ARC = 0x200
    FORBIDS_ASSOCIATED_OBJECTS = 0x400


class ImageFlag(IntFlag):
    """The low byte of `objc_image_info.flags`; Swift's versions lie above it."""

    DYLD_CATEGORIES_OPTIMIZED = 0x1
    SUPPORTS_GC = 0x2
    REQUIRES_GC = 0x4
    OPTIMIZED_BY_DYLD = 0x8
    SIGNED_CLASS_RO = 0x10
    IS_SIMULATED = 0x20
    HAS_CATEGORY_CLASS_PROPERTIES = 0x40
    OPTIMIZED_BY_DYLD_CLOSURE = 0x80


# Plain integers, because enum arithmetic is slow enough to show in a loop over classes.
RO_META = ClassFlag.META.value
RO_ROOT = ClassFlag.ROOT.value
RO_HAS_IVAR_LAYOUTS = (ClassFlag.IS_ARC | ClassFlag.HAS_WEAK_WITHOUT_ARC).value


@cache
def _bits(kind: type[IntFlag]) -> list[tuple[str, int]]:
    return [(name, flag.value) for name, flag in kind.__members__.items()]


def flag_names(kind: type[IntFlag], value: int) -> list[str]:
    """The names of the bits that are set in `value`. Unknown bits are left out."""
    return [name for name, bit in _bits(kind) if value & bit]
