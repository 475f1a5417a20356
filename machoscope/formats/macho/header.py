"""Check the header and the frame of the load commands before native code sees them."""

from collections import Counter
from typing import NamedTuple

from machoscope.base.errors import FormatError
from machoscope.base.limits import MAX_LOAD_COMMAND_BYTES, MAX_SEGMENTS
from machoscope.model.architectures import architecture_name
from machoscope.model.linking import FileType

from .load_commands import (
    LC,
    SEGMENT_COMMANDS,
    decode_command,
    decode_header,
    frame_at,
    sections_size,
)
from .model import Contents, LoadCommand

POINTER_SIZE_BY_MAGIC = {b"\xce\xfa\xed\xfe": 4, b"\xcf\xfa\xed\xfe": 8}
BIG_ENDIAN_MAGICS = (b"\xfe\xed\xfa\xce", b"\xfe\xed\xfa\xcf")
FILE_TYPES = {
    1: FileType.OBJECT,
    2: FileType.EXECUTABLE,
    4: FileType.CORE,
    5: FileType.PRELOAD,
    6: FileType.DYLIB,
    7: FileType.DYLINKER,
    8: FileType.BUNDLE,
    9: FileType.STUB,
    10: FileType.DSYM,
    11: FileType.KEXT,
    12: FileType.FILESET,
}
# The commands of which an image has one. dyld refuses a second, and lets any other repeat.
SINGLE_COMMANDS = {
    LC.ID_DYLIB,
    LC.UUID,
    LC.SYMTAB,
    LC.DYSYMTAB,
    LC.DYLD_INFO,
    LC.DYLD_INFO_ONLY,
    LC.DYLD_CHAINED_FIXUPS,
    LC.DYLD_EXPORTS_TRIE,
    LC.ENCRYPTION_INFO,
    LC.ENCRYPTION_INFO_64,
}
_MOST_REPEATS = 16
# Tools that drop a command may leave it behind the last. Without one of these, nothing loads.
_ESSENTIAL = {*SEGMENT_COMMANDS, LC.DYLD_INFO, LC.DYLD_INFO_ONLY, LC.DYLD_CHAINED_FIXUPS, LC.SYMTAB}


class Header(NamedTuple):
    """A decoded `mach_header` or `mach_header_64`."""

    arch: str
    pointer_size: int
    file_type: str
    flags: int
    command_count: int
    command_bytes: int

    @property
    def size(self) -> int:
        """The header's bytes, after which the load commands start."""
        return 24 + self.pointer_size


def read_header(contents: Contents) -> Header:
    """The header of a thin, little-endian image. Raises FormatError for anything else."""
    magic = bytes(contents[:4])
    if magic in BIG_ENDIAN_MAGICS:
        raise FormatError("a big-endian PowerPC image, which is not supported")
    if magic not in POINTER_SIZE_BY_MAGIC:
        raise FormatError(f"not a Mach-O image (it starts with {magic.hex(' ') or 'nothing'})")
    if len(contents) < 32:
        raise FormatError("cut short inside the Mach-O header")
    pointer_size = POINTER_SIZE_BY_MAGIC[magic]
    number = decode_header(contents, pointer_size).number
    return Header(
        architecture_name(number("cputype"), number("cpusubtype")),
        pointer_size,
        FILE_TYPES.get(number("filetype"), f"type {number('filetype'):#x}"),
        number("flags"),
        number("ncmds"),
        number("sizeofcmds"),
    )


def check_commands(contents: Contents, header: Header) -> tuple[LoadCommand, ...]:
    """The load commands, with their frame checked: lief skips what it cannot read, in silence."""
    if header.command_bytes > MAX_LOAD_COMMAND_BYTES:
        limit = f"past the limit of {MAX_LOAD_COMMAND_BYTES:,}"
        raise FormatError(f"{header.command_bytes:,} bytes of load commands, {limit}")
    offset, end = header.size, header.size + header.command_bytes
    if end > len(contents):
        raise FormatError(f"cut short inside the load commands, at {len(contents):,} bytes")
    commands = []
    for index in range(header.command_count):
        if offset + 8 > end:
            raise FormatError(f"{header.command_count:,} load commands stated, but {index} fit")
        command = frame_at(contents, offset)
        if command.size < 8 or offset + command.size > end:
            raise FormatError(f"load command {index} has an impossible size, {command.size:,}")
        commands.append(command)
        if command.code in SEGMENT_COMMANDS:
            _check_segment(contents, command)
        offset += command.size
    _check_leftovers(contents, commands, offset, end)
    _check_counts(commands, header)
    return tuple(commands)


def _check_segment(contents: Contents, command: LoadCommand) -> None:
    segment = decode_command(contents, command)
    if command.size < segment.full_size:
        raise FormatError(f"the segment command at {command.file_offset:#x} is too small")
    if segment.full_size + sections_size(contents, command) > command.size:
        count = segment.number("nsects")
        raise FormatError(f"a segment states {count:,} sections, more than its command holds")


def _check_leftovers(
    contents: Contents, commands: list[LoadCommand], offset: int, end: int
) -> None:
    stated = {command.code for command in commands} - set(SEGMENT_COMMANDS)
    while offset + 8 <= end and (command := frame_at(contents, offset)).size >= 8:
        if command.code in _ESSENTIAL - stated:
            raise FormatError(f"{len(commands)} load commands stated, but more follow")
        offset += command.size


def _check_counts(commands: list[LoadCommand], header: Header) -> None:
    counts = Counter(command.code for command in commands)
    segments = sum(counts[code] for code in SEGMENT_COMMANDS)
    if not segments and header.file_type != FileType.OBJECT:
        raise FormatError("no segment among the load commands")
    if segments > MAX_SEGMENTS:
        raise FormatError(f"{segments:,} segments, past the limit of {MAX_SEGMENTS}")
    for code in SINGLE_COMMANDS:
        if counts[code] > _MOST_REPEATS:
            raise FormatError(f"load command {code:#x} repeats {counts[code]:,} times")
