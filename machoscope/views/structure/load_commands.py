"""The header and the load commands, field by field."""

import struct
from collections.abc import Iterator

from ...base.text import decode
from ...macho.address_space import AddressSpace
from ...macho.container import PLATFORMS
from ...macho.model import LoadCommand
from .records import FieldView, RecordView

# A field is `name:kind`. Kinds: d and x are 32-bit decimal and hex, q is 64-bit, w is a word,
# n is a 16-byte name, s an offset to a string, v a version, u a UUID and p a platform.
_HEADER = "magic:x cputype:x cpusubtype:x filetype:d ncmds:d sizeofcmds:d flags:x"
_SEGMENT = "segname:n vmaddr:w vmsize:w fileoff:w filesize:w maxprot:d initprot:d nsects:d flags:x"
_SECTION = "sectname:n segname:n addr:w size:w offset:x align:d reloff:x nreloc:d flags:x"
_DYLIB = "name:s timestamp:d current_version:v compatibility_version:v"
_DATA = "dataoff:x datasize:d"
_VERSION = "version:v sdk:v"
_ENCRYPTION = "cryptoff:x cryptsize:d cryptid:d"
_DYLD_INFO = " ".join(
    f"{t}_off:x {t}_size:d" for t in ("rebase", "bind", "weak_bind", "lazy_bind", "export")
)
_DYSYMTAB = """ilocalsym:d nlocalsym:d iextdefsym:d nextdefsym:d iundefsym:d nundefsym:d tocoff:x
ntoc:d modtaboff:x nmodtab:d extrefsymoff:x nextrefsyms:d indirectsymoff:x nindirectsyms:d
extreloff:x nextrel:d locreloff:x nlocrel:d"""
_COMMANDS = {
    0x1: ("SEGMENT", _SEGMENT),
    0x2: ("SYMTAB", "symoff:x nsyms:d stroff:x strsize:d"),
    0x5: ("UNIXTHREAD", "flavor:d count:d"),
    0xB: ("DYSYMTAB", _DYSYMTAB),
    0xC: ("LOAD_DYLIB", _DYLIB),
    0xD: ("ID_DYLIB", _DYLIB),
    0xE: ("LOAD_DYLINKER", "name:s"),
    0x12: ("SUB_FRAMEWORK", "umbrella:s"),
    0x14: ("SUB_CLIENT", "client:s"),
    0x16: ("TWOLEVEL_HINTS", "offset:x nhints:d"),
    0x19: ("SEGMENT_64", _SEGMENT),
    0x1B: ("UUID", "uuid:u"),
    0x1D: ("CODE_SIGNATURE", _DATA),
    0x1E: ("SEGMENT_SPLIT_INFO", _DATA),
    0x20: ("LAZY_LOAD_DYLIB", _DYLIB),
    0x21: ("ENCRYPTION_INFO", _ENCRYPTION),
    0x22: ("DYLD_INFO", _DYLD_INFO),
    0x24: ("VERSION_MIN_MACOSX", _VERSION),
    0x25: ("VERSION_MIN_IPHONEOS", _VERSION),
    0x26: ("FUNCTION_STARTS", _DATA),
    0x27: ("DYLD_ENVIRONMENT", "name:s"),
    0x29: ("DATA_IN_CODE", _DATA),
    0x2A: ("SOURCE_VERSION", "version:q"),
    0x2B: ("DYLIB_CODE_SIGN_DRS", _DATA),
    0x2C: ("ENCRYPTION_INFO_64", _ENCRYPTION),
    0x2D: ("LINKER_OPTION", "count:d"),
    0x2E: ("LINKER_OPTIMIZATION_HINT", _DATA),
    0x2F: ("VERSION_MIN_TVOS", _VERSION),
    0x30: ("VERSION_MIN_WATCHOS", _VERSION),
    0x31: ("NOTE", "data_owner:n offset:q size:q"),
    0x32: ("BUILD_VERSION", "platform:p minos:v sdk:v ntools:d"),
    0x36: ("ATOM_INFO", _DATA),
    0x80000018: ("LOAD_WEAK_DYLIB", _DYLIB),
    0x8000001C: ("RPATH", "path:s"),
    0x8000001F: ("REEXPORT_DYLIB", _DYLIB),
    0x80000022: ("DYLD_INFO_ONLY", _DYLD_INFO),
    0x80000023: ("LOAD_UPWARD_DYLIB", _DYLIB),
    0x80000028: ("MAIN", "entryoff:q stacksize:q"),
    0x80000033: ("DYLD_EXPORTS_TRIE", _DATA),
    0x80000034: ("DYLD_CHAINED_FIXUPS", _DATA),
}
SEGMENT_CODES = (0x1, 0x19)


def _spell(kind: str, raw: bytes, command: bytes) -> str:
    number = int.from_bytes(raw, "little")
    match kind:
        case "d":
            return str(number)
        case "n" | "s":
            return decode((raw if kind == "n" else command[number:]).partition(b"\0")[0])
        case "v":
            return f"{number >> 16}.{number >> 8 & 0xFF}.{number & 0xFF}"
        case "u":
            return raw.hex().upper()
        case "p":
            return PLATFORMS.get(number, str(number))
    return hex(number)


def _record(space: AddressSpace, kind: str, fields: str, offset: int, size: int) -> RecordView:
    content, views, position = bytes(space.stored[offset : offset + size]), [], 0
    for name, _, field_kind in (field.partition(":") for field in fields.split()):
        width = {"n": 16, "u": 16, "q": 8, "w": space.pointer_size}.get(field_kind, 4)
        if len(raw := content[position : position + width]) == width:
            place = space.slice_offset + offset + position
            views.append(FieldView(name, place, raw.hex(), _spell(field_kind, raw, content)))
        position += width
    names = (view.value for view in views if view.name in ("sectname", "segname", "name", "path"))
    address = space.regions.address_of(offset)
    return RecordView(kind, next(names, None), address, space.slice_offset + offset, views)


def header_record(space: AddressSpace) -> RecordView:
    return _record(space, "mach_header" + "_64" * (space.pointer_size == 8), _HEADER, 0, 28)


def command_record(space: AddressSpace, command: LoadCommand) -> RecordView:
    name, fields = _COMMANDS.get(command.code, (hex(command.code), ""))
    return _record(
        space, f"LC_{name}", f"cmd:x cmdsize:d {fields}", command.file_offset, command.size
    )


def iter_section_records(space: AddressSpace, segment: LoadCommand) -> Iterator[RecordView]:
    header, size = (72, 80) if segment.code == 0x19 else (56, 68)
    first = segment.file_offset + header
    (count,) = struct.unpack_from("<I", space.stored, first - 8)
    for index in range(count):
        yield _record(space, "section", _SECTION, first + index * size, size)
