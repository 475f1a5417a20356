"""What `find` found."""

from machoscope.query.names import Match

from .. import output
from ..output import DIM, NAME, Span
from ..session import Session
from .listing import library_name


def print_matches(session: Session, matches: list[Match]) -> None:
    if session.as_json:
        session.print_json(matches=matches)
        return
    several = len(session.images) > 1
    rows: list[list[Span]] = [
        [
            match.kind,
            ("" if match.address is None else f"{match.imp or match.address:#x}", DIM),
            (library_name(match.image) * several, DIM),
            (match.label, NAME),
            (f"via {match.via}" if match.via else "", DIM),
        ]
        for match in matches
    ]
    output.show(output.table([row if several else row[:2] + row[3:] for row in rows]))
