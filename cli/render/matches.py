"""What `find` found."""

from collections.abc import Iterator

from machoscope.base.text import file_name
from machoscope.query.finding import Matches

from .. import output
from ..output import DIM, NAME, Line, Span


def iter_matches(found: Matches) -> Iterator[Line]:
    rows = []
    for match in found.matches:
        address = "" if match.address is None else f"{match.imp or match.address:#x}"
        row: list[Span] = [match.kind, (address, DIM)]
        if found.image_count > 1:
            row.append((file_name(match.image), DIM))
        rows.append([*row, (match.label, NAME), (f"via {match.via}" if match.via else "", DIM)])
    yield from output.table(rows)
