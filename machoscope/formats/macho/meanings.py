"""Names for the numbers in the header, the load commands and the symbol table (`loader.h`)."""

from machoscope.model.architectures import architecture_name, family

from .header import FILE_TYPES
from .load_commands import RawRecord
from .symbols import Symbol

_HEADER_FLAGS = """NOUNDEFS INCRLINK DYLDLINK BINDATLOAD PREBOUND SPLIT_SEGS LAZY_INIT TWOLEVEL
    FORCE_FLAT NOMULTIDEFS NOFIXPREBINDING PREBINDABLE ALLMODSBOUND SUBSECTIONS_VIA_SYMBOLS
    CANONICAL WEAK_DEFINES BINDS_TO_WEAK ALLOW_STACK_EXECUTION ROOT_SAFE SETUID_SAFE
    NO_REEXPORTED_DYLIBS PIE DEAD_STRIPPABLE_DYLIB HAS_TLV_DESCRIPTORS NO_HEAP_EXECUTION
    APP_EXTENSION_SAFE NLIST_OUTOFSYNC_WITH_DYLDINFO SIM_SUPPORT"""
_SEGMENT_FLAGS = "HIGHVM FVMLIB NORELOC PROTECTED_VERSION_1 READ_ONLY"
_SECTION_TYPES = """REGULAR ZEROFILL CSTRING_LITERALS 4BYTE_LITERALS 8BYTE_LITERALS LITERAL_POINTERS
    NON_LAZY_SYMBOL_POINTERS LAZY_SYMBOL_POINTERS SYMBOL_STUBS MOD_INIT_FUNC_POINTERS
    MOD_TERM_FUNC_POINTERS COALESCED GB_ZEROFILL INTERPOSING 16BYTE_LITERALS DTRACE_DOF
    LAZY_DYLIB_SYMBOL_POINTERS THREAD_LOCAL_REGULAR THREAD_LOCAL_ZEROFILL THREAD_LOCAL_VARIABLES
    THREAD_LOCAL_VARIABLE_POINTERS THREAD_LOCAL_INIT_FUNCTION_POINTERS INIT_FUNC_OFFSETS"""
_LOW_ATTRIBUTES = "LOC_RELOC EXT_RELOC SOME_INSTRUCTIONS"
_HIGH_ATTRIBUTES = """DEBUG SELF_MODIFYING_CODE LIVE_SUPPORT NO_DEAD_STRIP STRIP_STATIC_SYMS NO_TOC
    PURE_INSTRUCTIONS"""
_N_TYPES = {0x0: "undefined", 0x2: "absolute", 0xA: "indirect", 0xC: "prebound", 0xE: "section"}
_N_STAB, _N_PEXT, _N_TYPE = 0xE0, 0x10, 0x0E


def _set_bits(number: int, names: str) -> list[str]:
    return [name for bit, name in enumerate(names.split()) if number >> bit & 1]


def meaning_of(record: RawRecord, field: str) -> str | None:
    """A field's number in words, for CPU types, file types, protections and flags."""
    number = record.number(field)
    if field in ("cputype", "cpusubtype"):
        arch = architecture_name(record.number("cputype"), record.number("cpusubtype"))
        return family(arch) if field == "cputype" else arch
    if field == "filetype":
        return FILE_TYPES.get(number)
    if field in ("maxprot", "initprot"):
        return "".join(letter if number >> bit & 1 else "-" for bit, letter in enumerate("rwx"))
    if field != "flags":
        return None
    if record.kind == "section":
        return " ".join(section_flags(number))
    names = _HEADER_FLAGS if record.kind.startswith("mach_header") else _SEGMENT_FLAGS
    return " ".join(_set_bits(number, names)) or None


def section_flags(flags: int) -> list[str]:
    """The names of a section's type and then of its attributes."""
    kind = _SECTION_TYPES.split()[flags & 0xFF :][:1]
    return kind + _set_bits(flags >> 25, _HIGH_ATTRIBUTES) + _set_bits(flags >> 8, _LOW_ATTRIBUTES)


def symbol_type(symbol: Symbol) -> str:
    """What `n_type` makes of a symbol, in a word such as "undefined" or "common"."""
    if symbol.type & _N_STAB:
        return "debug"
    if symbol.external and not symbol.type & _N_TYPE and symbol.value:
        return "common"
    return _N_TYPES.get(symbol.type & _N_TYPE, "unknown")


def symbol_scope(symbol: Symbol) -> str:
    """A symbol's visibility: local, external or private external."""
    if symbol.type & (_N_STAB | _N_PEXT) == _N_PEXT:
        return "private external"
    return "external" if symbol.external else "local"
