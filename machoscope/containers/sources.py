"""The files that one input holds."""

import plistlib
from collections.abc import Callable
from contextlib import AbstractContextManager
from pathlib import PurePosixPath
from typing import BinaryIO

from msgspec import Struct, field
from msgspec.structs import replace

from ..base.diagnostics import Diagnostic
from ..base.limits import MIB
from .identify import BINARY_KINDS, Kind, explain_not_macho, identify

Opener = Callable[[], AbstractContextManager[BinaryIO]]
Progress = Callable[[str], None]

PROGRAM_BUNDLES = (".app", ".appex", ".xpc", ".systemextension")
_IGNORED_FOLDERS = ("__MACOSX", ".git")
_BINARY_SUFFIXES = (".a", ".dylib", ".so", ".o")


class Source(Struct, frozen=True, eq=False):
    """A file, on disk or inside a zip.

    `path` is what users see; `location` is absolute and free of links, for matching.
    """

    path: str
    location: str
    open: Opener
    head: bytes = b""


class Findings(Struct, eq=False):
    """What a scan of one input found. `scanned` is false for a file that was named itself."""

    scanned: bool
    binaries: list[Source] = field(default_factory=list)
    stubs: list[Source] = field(default_factory=list)
    bundle_plists: dict[str, Source] = field(default_factory=dict)
    unreadable: list[Diagnostic] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    repeats: int = 0

    def consider(self, source: Source, head: bytes) -> None:
        """Keep a scanned file if its content makes it matter."""
        location = PurePosixPath(source.location)
        kind = identify(head, location.name)
        if kind in BINARY_KINDS:
            self.binaries.append(replace(source, head=head))
        elif kind is Kind.STUB:
            self.stubs.append(source)
        elif location.name == "Info.plist":
            folder = location.parent
            bundle = folder.parent if folder.name == "Contents" else folder
            if bundle.suffix in PROGRAM_BUNDLES:
                self.bundle_plists[str(bundle)] = source
        elif _should_be_binary(location, kind, head):
            self.unreadable.append(Diagnostic(source.path, explain_not_macho(head)))

    def main_executable_name(self, bundle: str) -> str:
        """A bundle's CFBundleExecutable, or else its own name, which by convention is the same."""
        name = None
        if source := self.bundle_plists.get(bundle):
            try:
                with source.open() as file:
                    name = plistlib.loads(file.read(MIB)).get("CFBundleExecutable")
            except Exception:  # plistlib's errors share no base
                name = None
        return name if isinstance(name, str) else PurePosixPath(bundle).stem


def _should_be_binary(location: PurePosixPath, kind: Kind, head: bytes) -> bool:
    """Whether ignoring this file would hide an image that the user expects to see."""
    parent = location.parent
    if parent.stem == location.name and parent.suffix in (".framework", *PROGRAM_BUNDLES):
        # Where links were flattened, a versioned framework has a text file here.
        return b"Versions/" not in head[:128]
    if parent.parent.name == "Versions" and parent.parent.parent.stem == location.name:
        return True
    named_like_binary = location.suffix in _BINARY_SUFFIXES or parent.name == "MacOS"
    return named_like_binary and kind in (Kind.LFS_POINTER, Kind.BITCODE)


def is_ignored(name: str) -> bool:
    """Whether a scan skips this name.

    Debug information and Finder's metadata files look like binaries, or mirror them.
    """
    return name.startswith("._") or name.lower().endswith(".dsym") or name in _IGNORED_FOLDERS
