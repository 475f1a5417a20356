"""Lists of classes, categories and protocols."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any, TypeVar

from machoscope.base.demangling import readable_name
from machoscope.base.text import counted
from machoscope.model.lazy import stated_length
from machoscope.model.program import Image
from machoscope.model.records import Category, Protocol
from machoscope.query.hierarchy import Selection, record_of
from machoscope.runtime.classes import RuntimeClass
from machoscope.runtime.queries import family_tree
from machoscope.store.writer import category_record, class_identity, image_identity, protocol_record

from .. import output
from ..output import DIM, HEADING, NAME, Line, Span
from ..session import Session

T = TypeVar("T")
_DEEPEST_INDENT = 40


def library_name(path: str | None) -> str:
    return (path or "").rpartition("/")[2]


def _print_json(
    session: Session, key: str, chosen: Mapping[Image, list[T]], record: Callable[[T], Any]
) -> None:
    images = [image_identity(i) | {key: list(map(record, items))} for i, items in chosen.items()]
    session.print_json(images=images)


def _note_if_empty(session: Session, chosen: Mapping[Image, list[T]], key: str) -> None:
    if any(chosen.values()):
        return
    if total := sum(len(getattr(image, key)) for image in chosen):
        output.note(f"none of the {total:,} {key} matches")
    elif session.diagnostics:
        output.note(f"no {key} could be read")
    elif any(image.info or image.classes for image in chosen):
        output.note(f"it has Objective-C metadata, but no {key}")
    else:
        output.note("it has no Objective-C metadata")


def _iter_tables(
    chosen: Mapping[Image, list[T]],
    nouns: tuple[str, str],
    titles: Sequence[str],
    row: Callable[[T], list[Span]],
) -> Iterator[Line]:
    """A table for each file. Its columns from the third on are counts."""
    by_file: dict[str, list[tuple[Image, T]]] = {}
    for image, items in chosen.items():
        by_file.setdefault(image.file, []).extend((image, item) for item in items)
    for index, (file, entries) in enumerate(pair for pair in by_file.items() if pair[1]):
        first = entries[0][0]
        yield from [""] * bool(index)
        yield [(file, HEADING), (f" ({first.arch}): {counted(len(entries), *nouns)}", DIM)]
        rows = [output.heading_row(*titles), *(row(item) for _, item in entries)]
        if first.member:
            members = [("MEMBER", HEADING), *((image.member or "", DIM) for image, _ in entries)]
            rows = [[*cells, member] for cells, member in zip(rows, members, strict=True)]
        yield from output.table(rows, right=range(2, len(titles)))


def _counts(*lists: Sequence[object]) -> list[str]:
    return [str(stated_length(items)) for items in lists]


def _class_summary(cls: RuntimeClass) -> dict[str, Any]:
    record = record_of(cls)
    lists = ("instance_methods", "class_methods", "ivars", "properties", "protocols")
    counts = {name: stated_length(getattr(record, name)) for name in lists}
    return class_identity(record) | {"counts": counts}


def _class_row(cls: RuntimeClass) -> list[Span]:
    record = record_of(cls)
    parent = readable_name(record.superclass.name or "?") if record.superclass else "(root)"
    counts = _counts(record.instance_methods, record.class_methods, record.ivars, record.properties)
    return [(readable_name(record.name), NAME), parent, *counts]


def print_classes(session: Session, chosen: Selection, tree: bool) -> None:
    if session.as_json:
        _print_json(session, "classes", chosen, _class_summary)
    elif tree:
        output.show(
            _iter_tree([cls for listed in chosen.values() for cls in listed], len(chosen) > 1)
        )
    else:
        titles = ("CLASS", "SUPERCLASS", "-METH", "+METH", "IVARS", "PROPS")
        output.show(_iter_tables(chosen, ("class", "classes"), titles, _class_row))
    _note_if_empty(session, chosen, "classes")


def _iter_tree(classes: list[RuntimeClass], name_images: bool) -> Iterator[Line]:
    """The classes under their ancestors, which are dimmed where they were not asked for."""
    children = family_tree(classes)
    chosen = set(classes)
    pending = [(root, "", "") for root in sorted(children.get(None, []), key=str, reverse=True)]
    while pending:
        cls, stem, branch = pending.pop()
        home = cls.external.library if cls.external else cls.image.name if cls.image else None
        shown = home and (name_images or not cls.compiled)
        yield [
            (stem + branch, DIM),
            (str(cls), NAME if cls in chosen else DIM),
            (f"  ({library_name(home)})" if shown else "", DIM),
        ]
        stem = (stem + {"├─ ": "│  ", "└─ ": "   ", "": ""}[branch])[-3 * _DEEPEST_INDENT :]
        below = sorted(children.get(cls, []), key=str, reverse=True)
        pending += [(child, stem, "├─ " if n else "└─ ") for n, child in enumerate(below)]


def _category_row(category: Category) -> list[Span]:
    target = category.target
    home = "this image" if target.address is not None else library_name(target.library)
    counts = _counts(category.instance_methods, category.class_methods, category.properties)
    return [(f"{readable_name(target.name or '?')}({category.name})", NAME), home or "?", *counts]


def print_categories(session: Session, chosen: Mapping[Image, list[Category]]) -> None:
    if session.as_json:
        _print_json(session, "categories", chosen, category_record)
    else:
        titles = ("CATEGORY", "CLASS FROM", "-METH", "+METH", "PROPS")
        output.show(_iter_tables(chosen, ("category", "categories"), titles, _category_row))
    _note_if_empty(session, chosen, "categories")


def _protocol_row(protocol: Protocol) -> list[Span]:
    required = [is_required for _, is_required, _ in protocol.methods]
    return [
        (readable_name(protocol.name), NAME),
        ", ".join(map(readable_name, protocol.protocols)) or "-",
        *map(str, (required.count(True), required.count(False), len(protocol.properties))),
    ]


def print_protocols(session: Session, chosen: Mapping[Image, list[Protocol]]) -> None:
    if session.as_json:
        _print_json(session, "protocols", chosen, protocol_record)
    else:
        titles = ("PROTOCOL", "INHERITS", "REQUIRED", "OPTIONAL", "PROPS")
        output.show(_iter_tables(chosen, ("protocol", "protocols"), titles, _protocol_row))
    _note_if_empty(session, chosen, "protocols")
