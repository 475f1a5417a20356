"""Say which record and field lie at an address."""

from msgspec import Struct, field

from ...macho.address_space import AddressSpace
from ...macho.function_starts import read_function_starts
from ...macho.model import Section
from ...model.image import Image
from ...model.records import Category, Class
from ...model.resolution import MethodKind, method_name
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


def locate(image: Image, space: AddressSpace, address: int) -> Location | None:
    """What lies at the address; None if the image does not map it."""
    reader = RecordReader(image, space)
    segment = next(
        (s for s in space.macho.segments if 0 <= address - s.address < s.size and s.protection),
        None,
    )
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
        place.near = None if place.record else _nearest_name(reader, section, address)
    else:
        records = [header_record(space)]
        for command in space.macho.commands:
            records.append(command_record(space, command))
            records += iter_section_records(space, command)
        place.record = next((r for r in records if _field_at(r, place.file_offset)), None)
    place.field = _field_at(place.record, place.file_offset) if place.record else None
    return place


def _field_at(record: RecordView, offset: int | None) -> FieldView | None:
    return next(
        (f for f in record.fields if offset is not None and 0 <= offset - f.file_offset < f.size),
        None,
    )


def _find_record(reader: RecordReader, section: Section, place: Location) -> None:
    for link, size, owner in iter_extents(reader, section):
        if 0 <= place.address - link.address < size:
            entries = (entry for entry in reader.entries(link) if entry.address <= place.address)
            place.record = reader.read([link, *entries][-1])
            place.class_name = owner.name if isinstance(owner, Class) else None
            place.owner = owner_label(owner) if owner else None
            return


def _nearest_name(reader: RecordReader, section: Section, address: int) -> str | None:
    image, space = reader.image, reader.space
    starts = [(symbol.value, symbol.name) for symbol in space.symbols.defined]
    owners: list[Class | Category] = []
    if section.holds_code:
        owners += (*image.all_classes, *image.categories)
    for owner in owners:
        title = owner.full_name if isinstance(owner, Category) else owner.name
        for kind, methods in (
            (MethodKind.INSTANCE, owner.instance_methods),
            (MethodKind.CLASS, owner.class_methods),
        ):
            starts += [
                (space.code_address(method.imp), method_name(kind, title, method.selector))
                for method in methods
                if method.imp
            ]
    if section.holds_code:
        named = {start for start, _ in starts}
        unnamed = (start for start in read_function_starts(space) if start not in named)
        starts += [(start, f"the unnamed function at {start:#x}") for start in unnamed]
    before = [pair for pair in starts if section.address <= pair[0] <= address]
    if not before:
        return None
    start, name = max(before, key=lambda pair: (pair[0], pair[1].endswith("]")))
    return name if start == address else f"{address - start:#x} bytes after the start of {name}"
