"""Say which record and field lie at an address."""

from msgspec import Struct, field

from machoscope.formats.macho.address_space import AddressSpace
from machoscope.formats.macho.model import Section
from machoscope.model.image import Image
from machoscope.model.records import Class
from machoscope.model.source import Source

from .fields import FieldView, RecordView
from .load_commands import command_record, header_record, iter_section_records
from .records import RecordReader
from .sections import iter_extents, owner_label


class Location(Struct, kw_only=True):
    """What lies at an address. `near` names the method or symbol at it, or last before it."""

    image: str
    address: int
    file_offset: int | None = None
    segment: str
    section: str | None = None
    owner: str | None = None
    class_name: str | None = field(default=None, name="class")
    record: RecordView | None = None
    near: str | None = None
    field: FieldView | None = None
    function: str | None = None
    function_address: int | None = None
    source: Source | None = None


def locate(image: Image, space: AddressSpace, address: int) -> Location | None:
    """What lies at the address; None if the image does not map it."""
    reader = RecordReader(image, space)
    mapped = (s for s in space.macho.segments if s.protection)
    segment = next((s for s in mapped if 0 <= address - s.address < s.size), None)
    if segment is None:
        return None
    section = space.regions.section_at(address)
    place = Location(
        image=image.path, address=address, segment=section.segment if section else segment.name
    )
    if address - segment.address < segment.file_size and not (section and section.zero_filled):
        place.file_offset = space.slice_offset + segment.file_offset + address - segment.address
    if section:
        place.section = section.name
        _find_record(reader, section, place)
        if not (place.record or section.holds_code):
            place.near = _nearest_symbol(space, section, address)
    else:
        records = [header_record(space)]
        for command in space.macho.commands:
            records.append(command_record(space, command))
            records += iter_section_records(space, command)
        place.record = next((r for r in records if _field_at(r, place.file_offset)), None)
    place.field = _field_at(place.record, place.file_offset) if place.record else None
    return place


def _field_at(record: RecordView, offset: int | None) -> FieldView | None:
    if offset is None:
        return None
    return next((f for f in record.fields if 0 <= offset - f.file_offset < f.size), None)


def _find_record(reader: RecordReader, section: Section, place: Location) -> None:
    for link, size, owner in iter_extents(reader, section):
        if 0 <= place.address - link.address < size:
            entries = (entry for entry in reader.entries(link) if entry.address <= place.address)
            place.record = reader.read([link, *entries][-1])
            place.class_name = owner.name if isinstance(owner, Class) else None
            place.owner = owner_label(owner) if owner else None
            return


def _nearest_symbol(space: AddressSpace, section: Section, address: int) -> str | None:
    symbols = (s for s in space.symbols.defined if section.address <= s.value <= address)
    nearest = max(symbols, key=lambda symbol: symbol.value, default=None)
    return None if nearest is None else distance_from(nearest.name, address - nearest.value)


def distance_from(name: str, distance: int) -> str:
    """Say in words where an address lies that is `distance` bytes past `name`."""
    return f"{distance:#x} bytes after the start of {name}" if distance else name
