"""Have lief parse a header and its load commands. This is the only module that imports it.

Importing lief takes longer than most answers do, so a helper may run this module while the rest
of the package is imported. Hence it needs little else, and gives plain records.
"""

import warnings
from typing import Any, NamedTuple

from machoscope.base.text import decode


class ParsedSection(NamedTuple):
    """The first fields of a `Section`."""

    segment: str
    name: str
    address: int
    size: int
    file_offset: int
    flags: int
    relocation_offset: int


class ParsedSegment(NamedTuple):
    """The fields of a `Segment`."""

    name: str
    address: int
    size: int
    file_offset: int
    file_size: int
    protection: int
    sections: list[ParsedSection]
    flags: int


class ParsedCommands(NamedTuple):
    """`segments` and `paths`, of libraries and rpaths, go by the number of their command.

    `tables` and `encrypted` have a file offset and a size.
    """

    segments: dict[int, ParsedSegment]
    paths: dict[int, str]
    tables: dict[str, tuple[int, int]]
    uuid: bytes | None
    encrypted: tuple[int, int] | None
    has_dyld_info: bool


def parse_commands(front: bytes, count: int, pointer_size: int) -> ParsedCommands | None:
    """From the header and the commands alone. None unless all `count` are well-formed."""
    import lief  # `--help`, a refused file and a cached one do without it

    lief.logging.disable()
    try:
        with warnings.catch_warnings(action="ignore"):  # about values that its enums lack
            parsed = lief.MachO.parse(front, config=lief.MachO.ParserConfig.quick)
            binary = parsed.at(0) if parsed else None
            if binary is None or len(binary.commands) != count:
                return None
            return _describe(binary, pointer_size)
    except (ValueError, AttributeError):
        return None


def _describe(binary: Any, pointer_size: int) -> ParsedCommands:
    segments, paths = {}, {}
    for number, command in enumerate(binary.commands):
        if hasattr(command, "sections"):
            segments[number] = _segment(command)
        elif hasattr(command, "path"):
            paths[number] = _text(command.path)
        elif hasattr(command, "name"):
            paths[number] = _text(command.name)
    encryption = binary.encryption_info
    is_encrypted = encryption is not None and encryption.crypt_id and encryption.crypt_size
    return ParsedCommands(
        segments,
        paths,
        _tables(binary, pointer_size),
        bytes(binary.uuid.uuid) if binary.has_uuid else None,
        (encryption.crypt_offset, encryption.crypt_size) if is_encrypted else None,
        binary.has_dyld_info,
    )


def _text(name: str | bytes) -> str:
    return (decode(name) if isinstance(name, bytes) else name).partition("\0")[0]


def _segment(segment: Any) -> ParsedSegment:
    sections = [
        ParsedSection(
            _text(section.segment_name),
            _text(section.name),
            section.virtual_address,
            section.size,
            section.offset,
            int(section.flags) | _number(section.type),
            section.relocation_offset,
        )
        for section in segment.sections
    ]
    return ParsedSegment(
        _text(segment.name),
        segment.virtual_address,
        segment.virtual_size,
        segment.file_offset,
        segment.file_size,
        segment.init_protection,
        sections,
        segment.flags,
    )


def _number(enumerated: Any) -> int:
    """The value of one of lief's enums, which is a plain integer where the enum lacks it."""
    return int(getattr(enumerated, "value", enumerated))


def _tables(binary: Any, pointer_size: int) -> dict[str, tuple[int, int]]:
    spans: dict[str, tuple[int, int]] = {}
    if (info := binary.dyld_info) is not None:
        spans["rebase"], spans["bind"] = info.rebase, info.bind
        spans["weak bind"], spans["lazy bind"] = info.weak_bind, info.lazy_bind
        spans["export"] = info.export_info
    if (chained := binary.dyld_chained_fixups) is not None:
        spans["chained fixups"] = chained.data_offset, chained.data_size
    if (trie := binary.dyld_exports_trie) is not None:
        spans["export"] = trie.data_offset, trie.data_size
    if (symbols := binary.symbol_command) is not None:
        spans["symbol"] = symbols.symbol_offset, symbols.numberof_symbols * (8 + pointer_size)
        spans["string"] = symbols.strings_offset, symbols.strings_size
    if (dynamic := binary.dynamic_symbol_command) is not None:
        external, local = dynamic.nb_external_relocations, dynamic.nb_local_relocations
        spans["external relocation"] = dynamic.external_relocation_offset, external * 8
        spans["local relocation"] = dynamic.local_relocation_offset, local * 8
        spans["indirect symbol"] = dynamic.indirect_symbol_offset, dynamic.nb_indirect_symbols * 4
    return {name: span for name, span in spans.items() if span[1]}
