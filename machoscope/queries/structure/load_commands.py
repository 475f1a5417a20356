"""The header and the load commands as records to show."""

from collections.abc import Iterator

from machoscope.base.text import decode
from machoscope.formats.macho import load_commands
from machoscope.formats.macho.address_space import AddressSpace
from machoscope.formats.macho.load_commands import (
    PLATFORMS,
    SEGMENT_COMMANDS,
    FieldKind,
    RawField,
    RawRecord,
)
from machoscope.formats.macho.meanings import meaning_of
from machoscope.formats.macho.model import LoadCommand

from .fields import FieldView, RecordView

_NAMING_FIELDS = ("sectname", "segname", "name", "path")


def header_record(space: AddressSpace) -> RecordView:
    """The Mach-O header, field by field."""
    return _view(space, load_commands.decode_header(space.stored, space.pointer_size))


def command_record(space: AddressSpace, command: LoadCommand) -> RecordView:
    """One load command, field by field. A segment's sections are separate records."""
    return _view(space, load_commands.decode_command(space.stored, command))


def iter_section_records(space: AddressSpace, command: LoadCommand) -> Iterator[RecordView]:
    """The section headers of a segment command; nothing for any other command."""
    if command.code in SEGMENT_COMMANDS:
        for section in load_commands.iter_sections(space.stored, command):
            yield _view(space, section)


def _view(space: AddressSpace, record: RawRecord) -> RecordView:
    fields = []
    for f in record.fields:
        offset, meaning = space.slice_offset + f.offset, meaning_of(record, f.name)
        fields.append(FieldView(f.name, offset, f.raw.hex(), _spell(f, record), meaning=meaning))
    name = next((field.value for field in fields if field.name in _NAMING_FIELDS), None)
    address = space.regions.address_of(record.offset)
    return RecordView(record.kind, name, address, space.slice_offset + record.offset, fields)


def _spell(field: RawField, record: RawRecord) -> str:
    number = field.number
    match field.kind:
        case FieldKind.DECIMAL:
            return str(number)
        case FieldKind.NAME:
            return decode(field.raw.partition(b"\0")[0])
        case FieldKind.STRING_OFFSET:
            return decode(record.content[number:].partition(b"\0")[0])
        case FieldKind.VERSION:
            return f"{number >> 16}.{number >> 8 & 0xFF}.{number & 0xFF}"
        case FieldKind.UUID:
            return field.raw.hex().upper()
        case FieldKind.PLATFORM:
            return PLATFORMS.get(number, str(number))
    return hex(number)
