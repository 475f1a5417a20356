"""The load commands: their codes, their fields, and the one decoder of both.

A layout lists its fields as `name:kind`; `FieldKind` explains the letters.
"""

from collections.abc import Iterator
from enum import IntEnum, StrEnum
from functools import cache
from typing import NamedTuple

from machoscope.model.linking import Dependency, DependencyKind

from .model import Contents, LoadCommand


class LC(IntEnum):
    """The codes of `loader.h`, without their `LC_` prefix."""

    SEGMENT = 0x1
    SYMTAB = 0x2
    UNIXTHREAD = 0x5
    DYSYMTAB = 0xB
    LOAD_DYLIB = 0xC
    ID_DYLIB = 0xD
    LOAD_DYLINKER = 0xE
    PREBOUND_DYLIB = 0x10
    SUB_FRAMEWORK = 0x12
    SUB_UMBRELLA = 0x13
    SUB_CLIENT = 0x14
    SUB_LIBRARY = 0x15
    TWOLEVEL_HINTS = 0x16
    SEGMENT_64 = 0x19
    UUID = 0x1B
    CODE_SIGNATURE = 0x1D
    SEGMENT_SPLIT_INFO = 0x1E
    LAZY_LOAD_DYLIB = 0x20
    ENCRYPTION_INFO = 0x21
    DYLD_INFO = 0x22
    VERSION_MIN_MACOSX = 0x24
    VERSION_MIN_IPHONEOS = 0x25
    FUNCTION_STARTS = 0x26
    DYLD_ENVIRONMENT = 0x27
    DATA_IN_CODE = 0x29
    SOURCE_VERSION = 0x2A
    DYLIB_CODE_SIGN_DRS = 0x2B
    ENCRYPTION_INFO_64 = 0x2C
    LINKER_OPTION = 0x2D
    LINKER_OPTIMIZATION_HINT = 0x2E
    VERSION_MIN_TVOS = 0x2F
    VERSION_MIN_WATCHOS = 0x30
    NOTE = 0x31
    BUILD_VERSION = 0x32
    ATOM_INFO = 0x36
    FUNCTION_VARIANTS = 0x37
    FUNCTION_VARIANT_FIXUPS = 0x38
    TARGET_TRIPLE = 0x39
    LAZY_LOAD_DYLIB_INFO = 0x3A
    LOAD_WEAK_DYLIB = 0x80000018
    RPATH = 0x8000001C
    REEXPORT_DYLIB = 0x8000001F
    DYLD_INFO_ONLY = 0x80000022
    LOAD_UPWARD_DYLIB = 0x80000023
    MAIN = 0x80000028
    DYLD_EXPORTS_TRIE = 0x80000033
    DYLD_CHAINED_FIXUPS = 0x80000034


class FieldKind(StrEnum):
    """How wide a field is and how it is shown, by its letter in a layout."""

    DECIMAL = "d"
    HEX = "x"
    HEX_64 = "q"
    NAME = "n"
    STRING_OFFSET = "s"
    VERSION = "v"
    UUID = "u"
    PLATFORM = "p"


class RawField(NamedTuple):
    """One field's bytes, at `offset` in its slice."""

    name: str
    kind: FieldKind
    offset: int
    raw: bytes

    @property
    def number(self) -> int:
        """The bytes as an unsigned little-endian integer."""
        return int.from_bytes(self.raw, "little")


class RawRecord(NamedTuple):
    """The header, a command or a section, at `offset` in its slice."""

    kind: str
    offset: int
    content: bytes
    layout: str

    @property
    def fields(self) -> list[RawField]:
        """Those of the layout's fields that the record is long enough to hold."""
        return [
            RawField(name, kind, self.offset + place.start, self.content[place])
            for name, (kind, place) in _places(self.layout).items()
            if place.stop <= len(self.content)
        ]

    @property
    def full_size(self) -> int:
        """The bytes that the layout needs, which a damaged record may lack."""
        return max(int(place.stop) for _, place in _places(self.layout).values())

    def place_of(self, name: str) -> slice:
        """Where a field lies in the record."""
        return _places(self.layout)[name][1]

    def number(self, name: str) -> int:
        """The named field as an unsigned integer."""
        return int.from_bytes(self.content[self.place_of(name)], "little")


SEGMENT_COMMANDS = (LC.SEGMENT, LC.SEGMENT_64)
DEPENDENCY_KINDS: dict[int, DependencyKind] = {
    LC.LOAD_DYLIB: DependencyKind.LOAD,
    LC.LOAD_WEAK_DYLIB: DependencyKind.WEAK,
    LC.REEXPORT_DYLIB: DependencyKind.REEXPORT,
    LC.LAZY_LOAD_DYLIB: DependencyKind.LAZY,
    LC.LOAD_UPWARD_DYLIB: DependencyKind.UPWARD,
}
PLATFORMS = {
    1: "macos",
    2: "ios",
    3: "tvos",
    4: "watchos",
    5: "bridgeos",
    6: "ios-maccatalyst",
    7: "ios-simulator",
    8: "tvos-simulator",
    9: "watchos-simulator",
    10: "driverkit",
    11: "xros",
    12: "xros-simulator",
}
VERSION_MIN_PLATFORMS: dict[int, str] = {
    LC.VERSION_MIN_MACOSX: "macos",
    LC.VERSION_MIN_IPHONEOS: "ios",
    LC.VERSION_MIN_TVOS: "tvos",
    LC.VERSION_MIN_WATCHOS: "watchos",
}

_WIDTHS = {FieldKind.NAME: 16, FieldKind.UUID: 16, FieldKind.HEX_64: 8}
_HEADER = "magic:x cputype:x cpusubtype:x filetype:d ncmds:d sizeofcmds:d flags:x"
_SEGMENT = "segname:n vmaddr:W vmsize:W fileoff:W filesize:W maxprot:d initprot:d nsects:d flags:x"
_SECTION = (
    "sectname:n segname:n addr:W size:W offset:x align:d reloff:x nreloc:d flags:x reserved1:d"
)
# By segment command: the layout of its sections, and the size of one.
_SECTIONS: dict[int, tuple[str, int]] = {
    LC.SEGMENT: (_SECTION.replace("W", "x"), 68),
    LC.SEGMENT_64: (_SECTION.replace("W", "q"), 80),
}
_DYLIB = "name:s timestamp:d current_version:v compatibility_version:v"
# dylib_use_command (macOS 15) keeps the code of LC_LOAD_DYLIB, and gives the kind as flags.
_DYLIB_USE = "cmd:x cmdsize:d name:s marker:x current_version:v compatibility_version:v flags:x"
_DYLIB_USE_MARKER = 0x1A741800
_USE_WEAK, _USE_REEXPORT, _USE_UPWARD, _USE_DELAYED = 1, 2, 4, 8
_DYLD_INFO = " ".join(
    f"{table}_off:x {table}_size:d"
    for table in ("rebase", "bind", "weak_bind", "lazy_bind", "export")
)
_DYSYMTAB = """ilocalsym:d nlocalsym:d iextdefsym:d nextdefsym:d iundefsym:d nundefsym:d tocoff:x
ntoc:d modtaboff:x nmodtab:d extrefsymoff:x nextrefsyms:d indirectsymoff:x nindirectsyms:d
extreloff:x nextrel:d locreloff:x nlocrel:d"""
_LINKEDIT_DATA = (
    LC.CODE_SIGNATURE,
    LC.SEGMENT_SPLIT_INFO,
    LC.FUNCTION_STARTS,
    LC.DATA_IN_CODE,
    LC.DYLIB_CODE_SIGN_DRS,
    LC.LINKER_OPTIMIZATION_HINT,
    LC.ATOM_INFO,
    LC.FUNCTION_VARIANTS,
    LC.FUNCTION_VARIANT_FIXUPS,
    LC.LAZY_LOAD_DYLIB_INFO,
    LC.DYLD_EXPORTS_TRIE,
    LC.DYLD_CHAINED_FIXUPS,
)
_LAYOUTS: dict[int, str] = {
    **dict.fromkeys((*DEPENDENCY_KINDS, LC.ID_DYLIB), _DYLIB),
    **dict.fromkeys(VERSION_MIN_PLATFORMS, "version:v sdk:v"),
    **dict.fromkeys(_LINKEDIT_DATA, "dataoff:x datasize:d"),
    **dict.fromkeys((LC.DYLD_INFO, LC.DYLD_INFO_ONLY), _DYLD_INFO),
    **dict.fromkeys((LC.LOAD_DYLINKER, LC.DYLD_ENVIRONMENT), "name:s"),
    **dict.fromkeys(
        (LC.ENCRYPTION_INFO, LC.ENCRYPTION_INFO_64), "cryptoff:x cryptsize:d cryptid:d"
    ),
    LC.SEGMENT: _SEGMENT.replace("W", "x"),
    LC.SEGMENT_64: _SEGMENT.replace("W", "q"),
    LC.SYMTAB: "symoff:x nsyms:d stroff:x strsize:d",
    LC.UNIXTHREAD: "flavor:d count:d",
    LC.DYSYMTAB: _DYSYMTAB,
    LC.SUB_FRAMEWORK: "umbrella:s",
    LC.SUB_CLIENT: "client:s",
    LC.TWOLEVEL_HINTS: "offset:x nhints:d",
    LC.UUID: "uuid:u",
    LC.SOURCE_VERSION: "version:q",
    LC.LINKER_OPTION: "count:d",
    LC.NOTE: "data_owner:n offset:q size:q",
    LC.BUILD_VERSION: "platform:p minos:v sdk:v ntools:d",
    LC.RPATH: "path:s",
    LC.TARGET_TRIPLE: "triple:s",
    LC.MAIN: "entryoff:q stacksize:q",
}
_NAMES = {command.value: f"LC_{command.name}" for command in LC}


@cache
def _places(layout: str) -> dict[str, tuple[FieldKind, slice]]:
    places, position = {}, 0
    for name, _, letter in (field.partition(":") for field in layout.split()):
        kind = FieldKind(letter)
        end = position + _WIDTHS.get(kind, 4)
        places[name], position = (kind, slice(position, end)), end
    return places


def decode_header(contents: Contents, pointer_size: int) -> RawRecord:
    """The Mach-O header as a record of named fields."""
    kind = "mach_header_64" if pointer_size == 8 else "mach_header"
    return RawRecord(kind, 0, bytes(contents[:28]), _HEADER)


def frame_at(contents: Contents, offset: int) -> LoadCommand:
    """The code and the stated size of the command at `offset`."""
    frame = RawRecord("", offset, bytes(contents[offset : offset + 8]), "cmd:x cmdsize:d")
    return LoadCommand(frame.number("cmd"), offset, frame.number("cmdsize"))


def decode_command(contents: Contents, command: LoadCommand) -> RawRecord:
    """A load command as a record of named fields. An unknown one has only its frame."""
    start = command.file_offset
    kind = _NAMES.get(command.code, f"LC_{command.code:#x}")
    layout = f"cmd:x cmdsize:d {_LAYOUTS.get(command.code, '')}"
    return RawRecord(kind, start, bytes(contents[start : start + command.size]), layout)


def sections_size(contents: Contents, segment: LoadCommand) -> int:
    """The bytes that a segment command needs for the sections that it states."""
    return decode_command(contents, segment).number("nsects") * _SECTIONS[segment.code][1]


def iter_sections(contents: Contents, segment: LoadCommand) -> Iterator[RawRecord]:
    """The section records that follow a segment command."""
    layout, size = _SECTIONS[segment.code]
    first = segment.file_offset + decode_command(contents, segment).full_size
    for start in range(first, first + sections_size(contents, segment), size):
        yield RawRecord("section", start, bytes(contents[start : start + size]), layout)


def decode_dependency(contents: Contents, command: LoadCommand, name: str) -> Dependency:
    """How a library is linked, by the command's code or a `dylib_use_command`'s flags."""
    use = decode_command(contents, command)._replace(layout=_DYLIB_USE)
    flags = 0
    if use.number("name") == use.full_size and use.number("marker") == _DYLIB_USE_MARKER:
        flags = use.number("flags")
    kind = DEPENDENCY_KINDS[command.code]
    if flags & _USE_REEXPORT:
        kind = DependencyKind.REEXPORT
    elif flags & _USE_UPWARD:
        kind = DependencyKind.UPWARD
    elif flags & _USE_WEAK:
        kind = DependencyKind.WEAK
    delayed = bool(flags & _USE_DELAYED) or kind is DependencyKind.LAZY
    return Dependency(name, kind, delayed, bool(flags & _USE_WEAK) or kind is DependencyKind.WEAK)
