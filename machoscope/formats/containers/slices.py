"""Cut a file into its architectures, and a static archive into its members."""

import io
import mmap
import struct
from collections.abc import Iterator
from typing import BinaryIO, NamedTuple

import ar

from machoscope.base.errors import FormatError
from machoscope.base.limits import MAX_SLICES, MIB
from machoscope.base.mapping import map_part
from machoscope.formats.macho.header import BIG_ENDIAN_MAGICS
from machoscope.formats.macho.model import Contents
from machoscope.model.architectures import CPU_TYPES, architecture_name

from .identify import FAT_MAGICS, HEAD_SIZE, Kind, identify

# Mapping costs a file descriptor, so only the few large files are mapped.
_WORTH_MAPPING = 32 * MIB
_MEMBER_HEADER_SIZE = 60


class Slice(NamedTuple):
    """One architecture's part of a file. `size` is as stated; a truncated file may hold less."""

    arch: str
    offset: int
    size: int


class Member(NamedTuple):
    """One file of a static archive. `offset` counts from the archive's start."""

    name: str
    offset: int
    contents: bytes


def read_range(file: BinaryIO, offset: int, size: int) -> Contents:
    """The bytes of a slice, as far as the file has them. A large one is mapped, not copied."""
    size = min(size, file.seek(0, io.SEEK_END) - offset)
    if size <= 0:
        raise FormatError(f"cut short: the file ends before the slice at offset {offset:,}")
    mappable = not isinstance(file, io.BytesIO) and offset % mmap.ALLOCATIONGRANULARITY == 0
    if size >= _WORTH_MAPPING and mappable:
        return map_part(file, offset, size)
    file.seek(offset)
    return file.read(size)


def list_slices(file: BinaryIO) -> list[Slice]:
    """The slices of a file: one if it is thin, none for an archive with no Mach-O or bitcode."""
    size = file.seek(0, io.SEEK_END)
    file.seek(0)
    head = file.read(HEAD_SIZE)
    match identify(head):
        case Kind.FAT:
            return _fat_slices(file, head)
        case Kind.ARCHIVE:
            arch = _archive_architecture(read_range(file, 0, size))
            return [Slice(arch, 0, size)] if arch else []
    return [Slice(_thin_architecture(head), 0, size)]


def _archive_architecture(contents: Contents) -> str | None:
    """The architecture of the first Mach-O member, or "bitcode" if there is only that."""
    has_bitcode = False
    for member in iter_members(contents):
        head = member.contents[:HEAD_SIZE]
        kind = identify(head)
        if kind is Kind.MACHO:
            return _thin_architecture(head)
        if kind is Kind.BITCODE:
            has_bitcode = True
    return "bitcode" if has_bitcode else None


def head_architectures(head: bytes) -> list[str]:
    """What a file's first bytes tell of its architectures; for a thin archive, nothing."""
    if identify(head) is Kind.ARCHIVE:
        return []
    try:
        return [piece.arch for piece in list_slices(io.BytesIO(head))]
    except FormatError:  # reported when the file is read
        return []


def _thin_architecture(head: bytes) -> str:
    if len(head) < 12:
        raise FormatError("cut short inside the Mach-O header")
    order = ">" if head.startswith(BIG_ENDIAN_MAGICS) else "<"
    return architecture_name(*struct.unpack_from(order + "II", head, 4))


def _fat_slices(file: BinaryIO, head: bytes) -> list[Slice]:
    entry = struct.Struct(">IIII4x" if head.startswith(FAT_MAGICS[0]) else ">IIQQ8x")
    count = int.from_bytes(head[4:8])
    if not 0 < count <= MAX_SLICES:
        raise FormatError(f"the fat header states {count:,} slices; 1 to {MAX_SLICES} are possible")
    file.seek(8)
    table = file.read(count * entry.size)
    if len(table) < count * entry.size:
        raise FormatError("cut short inside the fat header")
    slices = [
        Slice(architecture_name(cpu, subtype), offset, size)
        for cpu, subtype, offset, size in entry.iter_unpack(table)
    ]
    # dyld's Universal::forEachSlice takes one more entry, past the count, if it is for arm64.
    extra = file.read(entry.size)
    if head.startswith(FAT_MAGICS[0]) and len(extra) == entry.size:
        cpu, subtype, offset, size = entry.unpack(extra)
        if (cpu, subtype) == CPU_TYPES["arm64"] and all(s.arch != "arm64" for s in slices):
            slices.append(Slice("arm64", offset, size))
    return slices


def iter_members(contents: Contents) -> Iterator[Member]:
    """A static archive's members, less its symbol table. Damage raises FormatError when met."""
    stream = contents if isinstance(contents, mmap.mmap) else io.BytesIO(contents)
    stream.seek(0)
    end = 8
    try:
        # The library takes cut files and negative sizes as they come, so each entry is checked.
        for entry in ar.archive.load(stream):
            if entry.size < 0 or entry.offset <= end:
                raise FormatError(f"archive member {entry.name} has an impossible size")
            end = entry.offset + entry.size
            if end > len(contents):
                raise FormatError(f"cut short inside archive member {entry.name}")
            if not entry.name.startswith("__.SYMDEF"):
                yield Member(entry.name, entry.offset, bytes(contents[entry.offset : end]))
    except (ar.ArchiveError, ValueError) as error:
        raise FormatError(f"the archive member after offset {end:,} has a bad header") from error
    if 1 < len(contents) - end < _MEMBER_HEADER_SIZE:
        raise FormatError("cut short inside an archive member's header")
