"""Check the header and the frame of the load commands before native code sees them."""

from collections import Counter
from typing import NamedTuple

from ..base.limits import MAX_LOAD_COMMAND_BYTES, MAX_SEGMENTS
from ..errors import FormatError
from ..model.linking import FileType
from .architectures import architecture_name
from .load_commands import (
    DEPENDENCY_KINDS,
    LC,
    SEGMENT_COMMANDS,
    decode_command,
    decode_header,
    frame_at,
    iter_sections,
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
_REPEATABLE = {
    *DEPENDENCY_KINDS,
    LC.PREBOUND_DYLIB,
    LC.SUB_UMBRELLA,
    LC.SUB_CLIENT,
    LC.SUB_LIBRARY,
    LC.RPATH,
    LC.DYLD_ENVIRONMENT,
    LC.LINKER_OPTION,
    LC.NOTE,
}
_MOST_REPEATS = 16


class Header(NamedTuple):
    arch: str
    pointer_size: int
    file_type: str
    flags: int
    command_count: int
    command_bytes: int

    @property
    def size(self) -> int:
        return 24 + self.pointer_size


def read_header(contents: Contents) -> Header:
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
        raise FormatError(
            f"{header.command_bytes:,} bytes of load commands, past the limit of "
            f"{MAX_LOAD_COMMAND_BYTES:,}"
        )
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
            _check_segment(contents, command, end)
        offset += command.size
    if end - offset >= 8 and any(contents[offset:end]):
        raise FormatError(f"{len(commands)} load commands stated, but more follow")
    _check_repeats(commands)
    return tuple(commands)


def _check_segment(contents: Contents, command: LoadCommand, end_of_commands: int) -> None:
    segment = decode_command(contents, command)
    if command.size < segment.full_size:
        raise FormatError(f"the segment command at {command.file_offset:#x} is too small")
    if segment.full_size + sections_size(contents, command) > command.size:
        count = segment.number("nsects")
        raise FormatError(f"a segment states {count:,} sections, more than its command holds")
    for section in iter_sections(contents, command):
        if section.number("nreloc") and section.number("reloff") < end_of_commands:
            raise FormatError("a section's relocations overlap the load commands")


def _check_repeats(commands: list[LoadCommand]) -> None:
    counts = Counter(command.code for command in commands)
    if not counts.keys() & set(SEGMENT_COMMANDS):
        raise FormatError("no segment among the load commands")
    for code, count in counts.items():
        most = MAX_SEGMENTS if code in SEGMENT_COMMANDS else _MOST_REPEATS
        if count > most and code not in _REPEATABLE:
            raise FormatError(f"load command {code:#x} repeats {count:,} times")
