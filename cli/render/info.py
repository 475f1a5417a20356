"""What `info` says of an image, and of an address."""

from collections.abc import Iterable, Iterator
from typing import Any

from machoscope.errors import RequestError
from machoscope.model.program import Image
from machoscope.views.structure.locate import Location, locate
from machoscope.views.structure.summary import summarize
from machoscope.views.structure.tree import ImageTree, Node

from .. import output
from ..output import DIM, HEADING, Line, Span
from ..session import Session
from .fields import iter_record


def print_info(session: Session, images: list[Image], parts: list[str]) -> None:
    documents = []
    for number, image in enumerate(images):
        tree, summary = ImageTree(image), summarize(image)
        nodes: dict[str, Iterable[Node]] = {part: getattr(tree, part)() for part in sorted(parts)}
        if session.as_json:
            documents.append(
                summary | {part: [n.facts for n in listed] for part, listed in nodes.items()}
            )
            continue
        output.show([*[""] * bool(number), *_iter_summary(summary)])
        for part, listed in nodes.items():
            output.show(["", (part.replace("_", " ").capitalize(), HEADING)])
            output.show(_iter_part(part, listed))
    if session.as_json:
        session.print_json(images=documents)


def _iter_facts(facts: Iterable[tuple[str, object]]) -> Iterator[Line]:
    return ([(f"  {label:14}", DIM), str(value)] for label, value in facts if value)


def _iter_summary(summary: dict[str, Any]) -> Iterator[Line]:
    yield [(summary["path"], HEADING), (f" ({summary['arch']} {summary['file_type']})", DIM)]
    counts = summary["counts"]
    libraries = [d.name + f" ({d.kind})" * (d.kind != "load") for d in summary["dependencies"]]
    yield from _iter_facts(
        [
            ("slices", ", ".join(piece["arch"] for piece in summary["slices"])),
            ("install name", summary["install_name"]),
            ("platform", summary["platform"]),
            ("minimum OS", summary["minimum_os"]),
            ("SDK", summary["sdk"]),
            ("UUID", summary["uuid"]),
            ("encrypted", "yes (FairPlay)" if summary["encrypted"] else "no"),
            ("fixups", summary["fixup_format"]),
            ("classes", f"{counts['classes']:,} ({counts['swift_classes']:,} in Swift)"),
            *((key.replace("_", " "), f"{counts[key]:,}") for key in list(counts)[2:]),
            *(("" if n else "rpaths", path) for n, path in enumerate(summary["rpaths"])),
            *(("" if n else "dependencies", name) for n, name in enumerate(libraries)),
        ]
    )


def _iter_part(part: str, nodes: Iterable[Node]) -> Iterator[Line]:
    if part == "sections":
        rows: list[list[Span]] = [
            output.heading_row("SEGMENT", "SECTION", "ADDRESS", "SIZE", "OFFSET")
        ]
        for facts in (node.facts or {} for node in nodes):
            offset = "-" if facts["file_offset"] is None else hex(facts["file_offset"])
            rows.append(
                [
                    facts["segment"],
                    facts["name"],
                    hex(facts["address"]),
                    f"{facts['size']:,}",
                    offset,
                ]
            )
        yield from output.table(rows, (2, 3, 4), "  ")
        return
    for node in nodes:
        facts = node.facts or {}
        if part == "load_commands" and node.record:
            yield from iter_record(node.record())
        elif part == "symbols":
            yield f"  {hex(facts['address']) if facts['defined'] else '':>12}  {node.title}"
        else:
            yield f"  {node.title}"


def print_locations(session: Session, images: list[Image], address: int) -> None:
    places = [place for image in images if (place := locate(image, address))]
    if not places:
        base = images[0].space.macho.base_address if images[0].space else 0
        start = f"{images[0].name} starts at {base:#x}"
        raise RequestError(f"no segment holds {address:#x}; {start}, so subtract any slide")
    if session.as_json:
        session.print_json(locations=places)
        return
    for number, place in enumerate(places):
        output.show([*[""] * bool(number), *_iter_location(place)])


def _iter_location(place: Location) -> Iterator[Line]:
    yield [(f"{place.address:#x}", HEADING), f" in {place.image}"]
    yield from _iter_facts(
        [
            (
                "section" if place.section else "segment",
                ",".join(filter(None, (place.segment, place.section))),
            ),
            ("file offset", None if place.file_offset is None else hex(place.file_offset)),
            ("belongs to", place.owner),
            ("record", place.record.title if place.record else None),
            ("field", place.field.name if place.field else None),
            ("at", place.near),
        ]
    )
    if place.record:
        yield ""
        yield from iter_record(place.record, place.field)
