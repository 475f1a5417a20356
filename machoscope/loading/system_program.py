"""The program to ask when no binary is given."""

from machoscope.formats.containers.xcframework import canonical_platform
from machoscope.model.image import Image
from machoscope.model.program import Program

from .apple.classes import apple_classes_of
from .apple.clusters import public_name


def system_program(class_name: str, platform: str | None = None) -> Program | None:
    """A program of nothing but Apple's classes, on the first platform that has the named one."""
    for candidate in [canonical_platform(platform)] if platform else ["ios", "macos"]:
        apple = apple_classes_of(candidate.removesuffix("-simulator"))
        names = class_name, public_name(class_name) or ""
        if apple and any(map(apple.has_class, names)):
            note = f"no binary was given, so this is {apple.title} alone; name yours with -b PATH"
            return Program((Image(file=apple.title, platform=candidate),), notes=(note,))
    return None
