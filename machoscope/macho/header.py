"""Check the header and the frame of the load commands before native code sees them."""

import struct
from collections import Counter
from typing import NamedTuple

from ..base.limits import MAX_LOAD_COMMAND_BYTES, MAX_SEGMENTS
from ..errors import FormatError
from .architectures import architecture_name
from .model import Contents, LoadCommand

POINTER_SIZE_BY_MAGIC = {b"\xce\xfa\xed\xfe": 4, b"\xcf\xfa\xed\xfe": 8}
BIG_ENDIAN_MAGICS = (b"\xfe\xed\xfa\xce", b"\xfe\xed\xfa\xcf")
FILE_TYPES = {
    1: "object",
    2: "executable",
    4: "core",
    5: "preload",
    6: "dylib",
    7: "dylinker",
    8: "bundle",
    9: "stub",
    10: "dsym",
    11: "kext",
    12: "fileset",
}
MH_DYLIB_IN_CACHE = 0x80000000
CUT_FROM_SHARED_CACHE = (
    "an image cut from a dyld shared cache, whose selectors and pointers stayed behind in the "
    "cache; read the framework from a simulator runtime, or describe it with `machoscope sdk`"
)
DEPENDENCY_KINDS = {
    0xC: "load",
    0x80000018: "weak",
    0x8000001F: "reexport",
    0x20: "lazy",
    0x80000023: "upward",
}

# By command: the size of the segment's header, and of each section's.
_SEGMENT_COMMANDS = {0x1: (56, 68), 0x19: (72, 80)}
# Libraries, prebinding, sub-clients, paths, environment, linker options, notes: these may repeat.
_REPEATABLE = {*DEPENDENCY_KINDS, 0x10, 0x13, 0x14, 0x15, 0x8000001C, 0x27, 0x2D, 0x31}
_MOST_REPEATS = 16
_REFUSED_TYPES = {
    "dsym": "a dSYM, which holds only debug information; give the binary that it was made from",
    "core": "a core dump; give the binary that crashed",
    "fileset": "a kernel collection, which holds no Objective-C",
}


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
    cpu, subtype, file_type, count, size, flags = struct.unpack_from("<6I", contents, 4)
    kind = FILE_TYPES.get(file_type, f"type {file_type:#x}")
    arch = architecture_name(cpu, subtype)
    return Header(arch, POINTER_SIZE_BY_MAGIC[magic], kind, flags, count, size)


def check_commands(contents: Contents, header: Header) -> tuple[LoadCommand, ...]:
    """lief skips what it cannot read and says so only in its log, so the frame is checked here."""
    if header.file_type in _REFUSED_TYPES:
        raise FormatError(_REFUSED_TYPES[header.file_type])
    if header.flags & MH_DYLIB_IN_CACHE:
        raise FormatError(CUT_FROM_SHARED_CACHE)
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
        code, size = struct.unpack_from("<II", contents, offset)
        if size < 8 or offset + size > end:
            raise FormatError(f"load command {index} has an impossible size, {size:,}")
        commands.append(LoadCommand(code, offset, size))
        if code in _SEGMENT_COMMANDS:
            _check_segment(contents, commands[-1], end)
        offset += size
    if end - offset >= 8 and any(contents[offset:end]):
        raise FormatError(f"{len(commands)} load commands stated, but more follow")
    _check_repeats(commands)
    return tuple(commands)


def _check_segment(contents: Contents, command: LoadCommand, end_of_commands: int) -> None:
    header_size, section_size = _SEGMENT_COMMANDS[command.code]
    if command.size < header_size:
        raise FormatError(f"the segment command at {command.file_offset:#x} is too small")
    first = command.file_offset + header_size
    (count,) = struct.unpack_from("<I", contents, first - 8)
    if header_size + count * section_size > command.size:
        raise FormatError(f"a segment states {count:,} sections, more than its command holds")
    relocations_field = 48 if section_size == 68 else 56
    for section in range(first, first + count * section_size, section_size):
        offset, relocations = struct.unpack_from("<II", contents, section + relocations_field)
        if relocations and offset < end_of_commands:
            raise FormatError("a section's relocations overlap the load commands")


def _check_repeats(commands: list[LoadCommand]) -> None:
    counts = Counter(command.code for command in commands)
    if not counts.keys() & _SEGMENT_COMMANDS:
        raise FormatError("no segment among the load commands")
    for code, count in counts.items():
        most = MAX_SEGMENTS if code in _SEGMENT_COMMANDS else _MOST_REPEATS
        if count > most and code not in _REPEATABLE:
            raise FormatError(f"load command {code:#x} repeats {count:,} times")
