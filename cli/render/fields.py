"""Records field by field."""

from collections.abc import Iterator

from machoscope.queries.structure.fields import FieldView, RecordView

from .. import output
from ..output import BAD, DIM, HEADING, Line

_SHOWN_BYTES = 8


def iter_record(record: RecordView, marked: FieldView | None = None) -> Iterator[Line]:
    """A record's title, then each field's offset, bytes and value. `marked` gets an arrow."""
    place = "" if record.address is None else f" at {record.address:#x}"
    yield [(record.title, HEADING), (place, DIM)]
    width = max((len(field.name) for field in record.fields), default=0)
    for field in record.fields:
        raw = field.raw if field.size <= _SHOWN_BYTES else field.raw[: 2 * _SHOWN_BYTES - 2] + ".."
        stored = f"{field.file_offset:08x}  {raw:16}  ", DIM
        marker = "> " if field is marked else "  "
        yield [marker, stored, f"{field.name:{width}}  {field.explained}"]
    if record.problem:
        yield from output.paragraph(f"unreadable: {record.problem}", "  ", BAD)
