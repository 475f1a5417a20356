"""The files that one input holds."""

import os
import posixpath
import re
from collections.abc import Callable, Iterable
from contextlib import AbstractContextManager, suppress
from pathlib import PurePosixPath
from typing import BinaryIO
from unicodedata import normalize

from msgspec import Struct, field
from msgspec.structs import replace

from machoscope.base.diagnostics import Diagnostic
from machoscope.base.errors import FormatError
from machoscope.base.limits import MIB
from machoscope.base.text import decode

from .identify import BINARY_KINDS, Kind, explain_not_macho, identify
from .layout import LIBRARY_SUFFIXES, is_bundle_binary, is_versioned_binary, leads_to_code
from .layout import PROGRAM_BUNDLES as PROGRAM_BUNDLES
from .resources import resource_kind

Opener = Callable[[], AbstractContextManager[BinaryIO]]
Progress = Callable[[str], None]

NOT_A_FILE = "a pipe or a device, where a binary belongs"
_IGNORED_FOLDERS = ("__MACOSX", ".git")
_BINARY_SUFFIXES = (".a", ".dylib", ".so", ".o")
# Any other archive is looked into first, since many a document is a zip too.
_PACKED_NAME = re.compile(
    r"\.(zip|ipa|whl|tgz|tbz2?|txz|tzst|tar(\.\w+)?|7z|rar|cpio|dmg|pkg|xip)$", re.IGNORECASE
)


class Source(Struct, frozen=True, eq=False):
    """A file, on disk or inside a zip or a tar.

    `path` is what users see; `location` is absolute and free of links, for matching. To open one
    inside an archive takes its `inflated_size` in the temporary folder.
    """

    path: str
    location: str
    open: Opener
    head: bytes = b""
    inflated_size: int = 0


class Findings(Struct, eq=False):
    """What a scan of one input found. `scanned` is false for a file that was named itself."""

    scanned: bool
    binaries: list[Source] = field(default_factory=list)
    stubs: list[Source] = field(default_factory=list)
    resources: list[Source] = field(default_factory=list)
    bundle_plists: dict[str, Source] = field(default_factory=dict)
    unreadable: list[Diagnostic] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    unopened: list[Source] = field(default_factory=list)
    compressed: list[Source] = field(default_factory=list)
    absent_platforms: list[str] = field(default_factory=list)
    leading_out: list[str] = field(default_factory=list)
    repeats: int = 0
    _in_bundles: dict[str, Source] = field(default_factory=dict)
    _executable_names: dict[str, str | None] = field(default_factory=dict)

    def report(self, path: str, cause: str) -> None:
        """Record a file that could not be read."""
        self.unreadable.append(Diagnostic(shown(path), shown(cause)))

    def consider(self, source: Source, head: bytes) -> None:
        """Keep a scanned file if its content makes it matter."""
        location = PurePosixPath(source.location)
        kind = identify(head, location.name)
        if kind in BINARY_KINDS:
            self.binaries.append(replace(source, head=head))
        elif kind is Kind.STUB:
            self.stubs.append(source)
        elif location.name == "Info.plist":
            self.resources.append(source)
            folder = location.parent
            bundle = folder.parent if folder.name == "Contents" else folder
            if bundle.suffix in PROGRAM_BUNDLES:
                self.bundle_plists[str(bundle)] = source
        elif resource_kind(location):
            self.resources.append(source)
        elif should_be_binary(location, head):
            self.report(source.path, explain_not_macho(head))
        elif head and is_packed(location.name):
            self.unopened.append(replace(source, head=head))
        else:
            if kind in (Kind.ZIP, Kind.TAR):
                self.compressed.append(replace(source, head=head))
            if location.parent.suffix in PROGRAM_BUNDLES or location.parent.name == "MacOS":
                self._in_bundles[_folded(source.location)] = replace(source, head=head)

    def expects_code_at(self, location: PurePosixPath) -> bool:
        """Whether a file or folder that cannot be reached there would hide an image."""
        if leads_to_code(location):
            return True
        bundle = str(location.parent)
        return bundle in self.bundle_plists and self.main_executable_name(bundle) == location.name

    def main_executable_name(self, bundle: str) -> str:
        """A bundle's CFBundleExecutable, or else its own name, which by convention is the same."""
        return self._stated_executable(bundle) or PurePosixPath(bundle).stem

    def _stated_executable(self, bundle: str) -> str | None:
        if bundle not in self._executable_names:
            source = self.bundle_plists.get(bundle)
            name = _entry_of(source, "CFBundleExecutable") if source else None
            self._executable_names[bundle] = name if isinstance(name, str) else None
        return self._executable_names[bundle]

    def report_missing_executables(self, locations: Iterable[str]) -> None:
        """Of each app or extension whose Info.plist names a file that is not among `locations`,
        or that is no program. Record what an xcframework lists and lacks, too.
        """
        present = set(map(_folded, locations)) if self.bundle_plists else set()
        for bundle, plist in self.bundle_plists.items():
            name, folder = self._stated_executable(bundle), posixpath.dirname(plist.location)
            folders = (f"{folder}/MacOS", folder, bundle)
            places = present.intersection(_folded(f"{each}/{name}") for each in folders)
            for other in filter(None, map(self._in_bundles.get, places)):
                if not other.head.startswith(b"#!"):
                    self.report(other.path, explain_not_macho(other.head))
            if not name or places:
                continue
            # A zip need not say how its names are encoded.
            beside = (posixpath.dirname(binary.location) in folders for binary in self.binaries)
            if name.isascii() or not any(beside):
                cause = f"it names the executable {name}, which is not in the bundle"
                self.report(plist.path, cause)
        for plist in self.resources:
            if plist.location.endswith(".xcframework/Info.plist"):
                self._record_absent_platforms(plist)

    def _record_absent_platforms(self, plist: Source) -> None:
        libraries = _entry_of(plist, "AvailableLibraries")
        for library in libraries if isinstance(libraries, list) else ():
            name = library.get("LibraryIdentifier") if isinstance(library, dict) else None
            folder = f"{posixpath.dirname(plist.location)}/{name}/"
            if name and not any(s.location.startswith(folder) for s in self.binaries + self.stubs):
                self.absent_platforms.append(f"{plist.path.removesuffix('Info.plist')}{name}")


def _entry_of(plist: Source, key: str) -> object:
    from machoscope.formats.plists import parse_plist  # slow to import

    with suppress(FormatError, OSError), plist.open() as file:
        entries = parse_plist(file.read(MIB))
        return entries.get(key) if isinstance(entries, dict) else None
    return None


def _folded(path: str) -> str:
    """A path as Apple's file systems compare it."""
    return normalize("NFC", path).casefold()


def is_packed(name: str) -> bool:
    """Whether a file is named like an archive or an installer."""
    return _PACKED_NAME.search(name) is not None


def shown(path: str) -> str:
    """A path as users see it. A name that is not UTF-8 could not be written as JSON."""
    return decode(os.fsencode(path))


def is_read_later(name: str, head: bytes) -> bool:
    """Whether `Findings.consider` may keep this file, so that more than its head is needed."""
    if resource_kind(PurePosixPath(name)):
        return True
    return identify(head, name) in (*BINARY_KINDS, Kind.STUB)


def should_be_binary(location: PurePosixPath, head: bytes) -> bool:
    """Whether ignoring this file, which is no binary, would hide an image that is expected."""
    if is_bundle_binary(location):
        # Where links were flattened, a versioned framework has a text file here.
        return b"Versions/" not in head[:128]
    if is_versioned_binary(location):
        return True
    in_macos = location.parent.name == "MacOS"
    if not head:
        is_executable = in_macos and location.parent.parent.parent.stem == location.name
        return is_executable or location.suffix in LIBRARY_SUFFIXES
    named_like_binary = location.suffix in _BINARY_SUFFIXES or in_macos
    return named_like_binary and identify(head) in (Kind.LFS_POINTER, Kind.BITCODE)


def is_ignored(name: str) -> bool:
    """Whether a scan skips this name. dSYMs and Finder's metadata look like binaries."""
    return name.startswith("._") or name.lower().endswith(".dsym") or name in _IGNORED_FOLDERS
