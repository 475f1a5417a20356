"""Read the images in the files that a user gave."""

import os
from collections import Counter
from collections.abc import Sequence
from pathlib import PurePosixPath
from typing import BinaryIO

from msgspec import Struct
from msgspec.structs import replace

from machoscope.base.cache import Cache
from machoscope.base.diagnostics import Diagnostic
from machoscope.base.errors import FormatError, InputError
from machoscope.base.files import StrPath, read_at_most
from machoscope.base.limits import MAX_STUB_BYTES
from machoscope.base.text import counted, file_name
from machoscope.formats.containers.folders import file_source
from machoscope.formats.containers.identify import HEAD_SIZE, Kind, explain_not_macho, identify
from machoscope.formats.containers.scan import IN_MEMORY, scan
from machoscope.formats.containers.slices import (
    Slice,
    head_architectures,
    iter_members,
    list_slices,
    read_range,
)
from machoscope.formats.containers.sources import PROGRAM_BUNDLES, Findings, Progress, Source
from machoscope.formats.containers.unopened import list_unopened
from machoscope.formats.containers.xcframework import (
    canonical_platform,
    choose_platform,
    in_xcframework,
    on_platform,
    platforms_among,
)
from machoscope.formats.macho.address_space import AddressSpace
from machoscope.formats.macho.header import read_header
from machoscope.formats.macho.model import Contents
from machoscope.formats.objc.image import read_image
from machoscope.model.architectures import BIG_ENDIAN, PREFERRED, default_architecture, family
from machoscope.model.bundles import Unopened, Variant
from machoscope.model.image import Image, member_path
from machoscope.model.linking import FileType
from machoscope.model.program import Stub

Spaces = dict[Image, AddressSpace]


class Unit(Struct, frozen=True, eq=False):
    """One file: a linked image, or the members of an archive."""

    spaces: Spaces
    location: str
    origin: Findings

    @property
    def images(self) -> tuple[Image, ...]:
        """Its one image, or an archive's members in their order."""
        return tuple(self.spaces)

    @property
    def first(self) -> Image:
        """The image that speaks for the file's architecture, type and links."""
        return next(iter(self.spaces))

    @property
    def bundle(self) -> str | None:
        """The innermost app or extension around a scanned file."""
        parents = PurePosixPath(self.location).parents if self.origin.scanned else ()
        return next((str(parent) for parent in parents if parent.suffix in PROGRAM_BUNDLES), None)


class InputReader:
    """Reads one slice of each file, keeping the whole input to one architecture where it can."""

    def __init__(
        self,
        arch: str | None,
        platform: str | None,
        progress: Progress,
        cache: Cache | None,
        variant: Variant | None = None,
    ) -> None:
        self._cache = cache
        self._variant = variant
        self.platforms: list[str] = []
        self.unopened: list[Unopened] = []
        self.notes: list[str] = []
        self.unreadable: list[Diagnostic] = []
        self.stubs: list[Stub] = []
        self.files_read: list[str] = []
        self.scanned_roots: list[str] = []
        self._asked_arch = arch
        self._platform = platform or (variant.platform if variant else None)
        self._progress = progress
        self._settled_arch = arch or (variant.arch if variant else None)
        self._other_archs: dict[str, None] = {}
        self._lacking_arch: list[str] = []
        self._read_one = False

    def read(self, inputs: Sequence[StrPath | bytes]) -> list[Unit]:
        """Scan the inputs and read each binary once. Raises InputError if one yields nothing."""
        scans = [scan(given, self._progress) for given in inputs]
        seen: set[str] = set()
        for given, findings in zip(inputs, scans, strict=True):
            if not isinstance(given, bytes):
                self._record(given, findings)
            self._filter(findings, seen)
        self._settled_arch = self._settled_arch or _narrowest_choice(scans)
        units = []
        for given, findings in zip(inputs, scans, strict=True):
            units += self._read_input(IN_MEMORY if isinstance(given, bytes) else given, findings)
        units += self._debug_libraries(units, seen)
        if not units and self.unreadable:
            raise InputError(self.unreadable[0].image, self.unreadable[0].message)
        if not units:
            cause = "a text stub holds only class names; give it with --with, beside a binary"
            raise InputError(inputs[0], cause)
        for findings in scans:
            for source in findings.stubs:
                self.stubs += self.read_stubs(source, findings, units[0].first.arch)
        self._note_choices(units)
        return units

    def _record(self, given: StrPath, findings: Findings) -> None:
        sources = [*findings.binaries, *findings.stubs, *findings.resources]
        sources += findings.bundle_plists.values()
        self.files_read += (os.fspath(given), *(source.location for source in sources))
        self.files_read += (diagnostic.image for diagnostic in findings.unreadable)
        self.unopened += list_unopened(findings, every_platform=not self._platform)
        self.platforms += platforms_among(findings.binaries) if findings.scanned else ()
        if findings.scanned:
            self.scanned_roots.append(os.path.realpath(given))

    def _debug_libraries(self, units: list[Unit], seen: set[str]) -> list[Unit]:
        """The library beside each lone executable, in which a debug build keeps its code."""
        found = []
        for unit in units:
            name = f"{PurePosixPath(unit.location).name}.debug.dylib"
            linked = any(file_name(d.name) == name for d in unit.first.dependencies)
            path = os.path.join(os.path.dirname(unit.first.file), name)
            if unit.origin.scanned or not linked or not os.path.isfile(path):
                continue
            source, origin = file_source(path), Findings(scanned=False)
            if source.location not in seen and (library := self.read_unit(source, origin)):
                self.notes.append(f"read {path} too, where a debug build keeps its code")
                self.files_read.append(path)
                found.append(library)
            self.unreadable += origin.unreadable
        return found

    def _filter(self, findings: Findings, seen: set[str]) -> None:
        """Drop other platforms, and files that an earlier input has supplied."""
        if findings.scanned and self._variant and self._variant.platform:
            findings.binaries = on_platform(findings.binaries, self._variant.platform)
        elif findings.scanned:
            notes = [] if self._variant else self.notes
            findings.binaries = choose_platform(
                findings.binaries, self._platform, self._asked_arch, notes
            )
        fresh = [s for s in findings.binaries if s.location == IN_MEMORY or s.location not in seen]
        findings.repeats = len(findings.binaries) - len(fresh)
        findings.binaries = fresh
        seen.update(source.location for source in fresh)

    def _read_input(self, given: StrPath, findings: Findings) -> list[Unit]:
        lacking_before = len(self._lacking_arch)
        units: dict[object, Unit] = {}
        for source in sorted(findings.binaries, key=lambda s: "/Versions/A/" not in s.location):
            self._progress(source.path)
            if (unit := self.read_unit(source, findings)) and self._on_platform(unit, source):
                units.setdefault(_copy_key(unit), unit)
        self.unreadable += findings.unreadable
        self.notes += findings.notes
        is_further = self._variant not in (None, Variant()) and not self._asked_arch
        if units or findings.stubs or findings.repeats or is_further:
            return sorted(units.values(), key=lambda unit: unit.location)
        if findings.unreadable:
            raise InputError(findings.unreadable[0].image, findings.unreadable[0].message)
        if len(self._lacking_arch) > lacking_before:
            available = ", ".join(self._other_archs)
            raise InputError(given, f"no {self._asked_arch} slice; it has {available}")
        if findings.binaries and self._platform:
            raise InputError(given, f"nothing in it is built for {self._platform}")
        raise InputError(given, "no Mach-O file in it" + "".join(f"; {n}" for n in self.notes[:1]))

    def _on_platform(self, unit: Unit, source: Source) -> bool:
        if not self._platform or (unit.origin.scanned and in_xcframework(source)):
            return True
        return _runs_on(unit.spaces, canonical_platform(self._platform))

    def read_unit(self, source: Source, origin: Findings) -> Unit | None:
        """The file's images. None if it is unreadable, which is recorded, or of no concern."""
        try:
            with source.open() as file:
                images = self._read_file(file, source.path, origin)
        except (FormatError, OSError) as error:
            origin.unreadable.append(Diagnostic(source.path, _cause(error)))
            return None
        return Unit(images, source.location, origin) if images else None

    def read_stubs(self, source: Source, origin: Findings, arch: str) -> list[Stub]:
        """The libraries in a `.tbd`. Damage is a note if a scan found it, and else an error."""
        from machoscope.formats.containers.tbd import parse_stubs

        try:
            with source.open() as file:
                return parse_stubs(read_at_most(file, MAX_STUB_BYTES), arch)
        except (FormatError, OSError) as error:
            if not origin.scanned:
                raise InputError(source.path, _cause(error)) from error
            self.notes.append(f"{source.path} is passed over: {_cause(error)}")
            return []

    def _read_file(self, file: BinaryIO, path: str, origin: Findings) -> Spaces:
        slices = list_slices(file)
        chosen = self._choose_slice(slices, path) if slices else None
        if chosen is None:
            return {}
        images = self._read_slice(file, chosen, path, origin)
        wanted = canonical_platform(self._platform or "")
        if wanted and not self._asked_arch and not _runs_on(images, wanted):
            # An old fat file mixes device and simulator.
            for piece in sorted(slices, key=lambda piece: piece.arch not in PREFERRED):
                if piece.arch in BIG_ENDIAN:
                    continue
                tried = self._read_slice(file, piece, path, Findings(origin.scanned))
                if wanted in _platforms(tried):
                    images = self._read_slice(file, piece, path, origin)
                    break
        return {replace(image, slices=tuple(slices)): space for image, space in images.items()}

    def _read_slice(self, file: BinaryIO, chosen: Slice, path: str, origin: Findings) -> Spaces:
        contents = read_range(file, chosen.offset, chosen.size)
        head = bytes(contents[:HEAD_SIZE])
        kind = identify(head)
        if kind is Kind.ARCHIVE:
            if len(contents) < chosen.size:
                origin.unreadable.append(Diagnostic(path, f"cut short inside {chosen.arch}"))
            return _read_members(contents, path, chosen.offset, origin.unreadable, self._cache)
        if kind is not Kind.MACHO:
            raise FormatError(f"its {chosen.arch} slice is {explain_not_macho(head)}")
        if origin.scanned and read_header(contents).file_type == FileType.DSYM:
            return {}
        return dict([read_image(contents, path, None, chosen.offset, self._cache)])

    def _choose_slice(self, slices: list[Slice], path: str) -> Slice | None:
        names = [piece.arch for piece in slices]
        wanted = self._settled_arch or ""
        related = [name for name in names if family(name) == family(wanted)]
        if wanted in names:
            name = wanted
        elif not self._asked_arch or names == ["bitcode"]:
            name = default_architecture(related or names)
        elif related and self._read_one:
            name = related[0]  # an arm64 program's system libraries are arm64e
        else:
            self._other_archs.update(dict.fromkeys(names))
            self._lacking_arch.append(path)
            return None
        self._read_one = True
        if len(names) > 1:
            self._other_archs.update(dict.fromkeys(names))
        return slices[names.index(name)]

    def _note_choices(self, units: list[Unit]) -> None:
        if self._lacking_arch:
            files = counted(len(self._lacking_arch), "file")
            example = self._lacking_arch[0]
            self.notes.append(f"passed over {files} without {self._asked_arch}, such as {example}")
        elif self._other_archs and not (self._asked_arch or self._variant):
            read = ", ".join(dict.fromkeys(unit.first.arch for unit in units))
            self.notes.append(f"read {read} of {', '.join(self._other_archs)} (--arch chooses)")


def _platforms(images: Spaces) -> tuple[str, ...]:
    return next((space.macho.platforms for space in images.values()), ())


def _runs_on(images: Spaces, platform: str) -> bool:
    """Whether the file is built for the platform, or does not say."""
    return platform in (_platforms(images) or [platform])


def _cause(error: Exception) -> str:
    return getattr(error, "strerror", None) or str(error)


def _narrowest_choice(scans: list[Findings]) -> str | None:
    """The default of the shared architectures, so a thin program picks its frameworks' slice."""
    shared: list[str] | None = None
    for source in (source for findings in scans for source in findings.binaries):
        names = head_architectures(source.head)
        common = names if shared is None else [name for name in shared if name in names]
        shared = common or shared
    return default_architecture(shared) if shared else None


def _copy_key(unit: Unit) -> object:
    """What the copies of one image share. Packaging turns a framework's links into copies."""
    framework, marker, inside = unit.location.rpartition(".framework/")
    space = unit.spaces[unit.first]
    if not marker:
        return unit
    return framework, PurePosixPath(inside).name, space.macho.uuid, len(space.stored)


def _read_members(
    contents: Contents, path: str, offset: int, unreadable: list[Diagnostic], cache: Cache | None
) -> Spaces:
    images: Spaces = {}
    counts: Counter[str] = Counter()
    try:
        for name, start, member in iter_members(contents):
            counts[name] += 1
            if counts[name] > 1:  # as when two libraries were merged
                name = f"{name} #{counts[name]}"
            try:
                if identify(member[:HEAD_SIZE]) is not Kind.MACHO:
                    raise FormatError(explain_not_macho(member[:HEAD_SIZE]))
                images.update([read_image(member, path, name, offset + start, cache)])
            except FormatError as error:
                unreadable.append(Diagnostic(member_path(path, name), str(error)))
    except FormatError as error:
        unreadable.append(Diagnostic(path, str(error)))
    return images
