"""What a crash report states, whatever its form."""

import re
import uuid
from pathlib import PurePosixPath

from msgspec import Struct

from machoscope.model.linking import SYSTEM_PREFIXES

_ARCH_OF = {"ARM-64": "arm64", "ARM64": "arm64", "X86-64": "x86_64", "X86": "i386", "ARM": "armv7"}
# A report from the simulator hides their folders.
_ALWAYS_APPLES = re.compile(
    r"(Core)?Foundation|UIKit(Core)?|AppKit|SwiftUI|QuartzCore|GraphicsServices|FrontBoardServices"
    r"|dyld(_sim)?|lib(objc|system_|dispatch|dyld|c\+\+|swift).*"
)
_NO_THROW = ("EXC_BAD_ACCESS", "EXC_GUARD", "EXC_RESOURCE", "SIGBUS", "SIGKILL", "SIGSEGV")
_VERSION = re.compile(r"\d{1,3}(\.\d{1,3}){1,2}")


class LoadedImage(Struct, frozen=True):
    """An entry of the report's list of images. `base` is where it lay in the process."""

    name: str
    base: int
    size: int = 0
    uuid: str | None = None
    arch: str | None = None
    path: str = ""

    @property
    def is_apples(self) -> bool:
        """Whether it is part of the system, by its path or else by its name."""
        in_the_system = self.path.startswith(SYSTEM_PREFIXES) or "/RuntimeRoot/" in self.path
        return in_the_system or bool(_ALWAYS_APPLES.fullmatch(self.name))


class StackFrame(Struct):
    """One frame of a backtrace. `address` is in the process, and `offset` in the image."""

    image_name: str | None = None
    address: int | None = None
    offset: int | None = None
    symbol: str | None = None
    symbol_offset: int | None = None
    image: LoadedImage | None = None


class CrashException(Struct):
    """`name` and `reason` are the Objective-C exception's, and `type` and `signal` the system's."""

    name: str | None = None
    reason: str | None = None
    type: str | None = None
    signal: str | None = None

    @property
    def excludes_a_throw(self) -> bool:
        """Whether the process ended in a way that no uncaught exception leads to."""
        return self.name is None and (self.type in _NO_THROW or self.signal in _NO_THROW)


class Parsed(Struct):
    """The `frames` are those of the throw if `thrown`, and else those of the crashed thread."""

    exception: CrashException
    frames: list[StackFrame] = []
    thrown: bool = False
    images: list[LoadedImage] = []
    arch: str | None = None
    os_version: str | None = None
    problems: list[str] = []


def loaded_image(
    name: str, path: str, base: int, size: int, identifier: str, arch: str | None
) -> LoadedImage:
    """An image's entry, named by its path, since macOS reports give its bundle's identifier."""
    try:
        number = uuid.UUID(identifier)
    except ValueError:
        number = uuid.UUID(int=0)
    spelled = str(number).upper() if number.int else None
    return LoadedImage(PurePosixPath(path).name or name, base, size, spelled, arch, path)


def architecture_of(code_type: str) -> str | None:
    """The architecture for a report's code type, such as arm64 for `ARM-64 (Native)`."""
    return _ARCH_OF.get(code_type.partition(" ")[0].upper())


def version_in(text: str) -> str | None:
    """The first dotted version number in the text."""
    match = _VERSION.search(text)
    return match[0] if match else None
