"""One class, category or protocol."""

from collections.abc import Iterator, Sequence
from typing import Any

from machoscope.base.demangling import readable_name
from machoscope.base.patterns import is_spelling_of
from machoscope.base.text import near_names
from machoscope.encoding.declarations import describe_method, describe_property, describe_variable
from machoscope.errors import UnknownNameError
from machoscope.model.program import Image
from machoscope.model.records import Category, Class, Method, Owner, Protocol
from machoscope.runtime.classes import RuntimeClass
from machoscope.runtime.ivars import ivar_slide
from machoscope.store import writer as dump

from .. import output
from ..output import DIM, HEADING, NAME, Line, Span
from ..session import Session

Found = list[tuple[Image, Owner]]


def _find(images: list[Image], name: str) -> Found:
    extended, bracket, category = name.removesuffix(")").rpartition("(")
    found: Found = []
    copies: set[str] = set()
    for image in images:
        listed = enumerate(image.classes.names)
        found += [(image, image.classes[n]) for n, own in listed if is_spelling_of(name, own)]
        for entry in image.categories:
            in_full = entry.name == category and is_spelling_of(extended.strip(), entry.target.name)
            if in_full if bracket else entry.name == name:
                found.append((image, entry))
        for protocol in image.protocols:
            if is_spelling_of(name, protocol.name) and protocol.name not in copies:
                copies.add(protocol.name)
                found.append((image, protocol))
    # Of an imported class, the categories are all that the files have.
    on_it = ((i, c) for i in images for c in i.categories if is_spelling_of(name, c.target.name))
    return found if any(isinstance(owner, Class) for _, owner in found) else [*found, *on_it]


def _unknown(images: list[Image], name: str) -> UnknownNameError:
    names = [readable_name(own) for image in images for own in image.classes.names]
    names += [readable_name(p.name) for image in images for p in image.protocols]
    names += [c.full_name for image in images for c in image.categories]
    near = [own for own in names if own.endswith(f".{name}")] or near_names(name, names)
    return UnknownNameError(f"no class, category or protocol {name} is defined here", near)


def print_named(session: Session, name: str, image_name: str | None, raw: bool) -> None:
    images = session.images_named(image_name)
    found = _find(images, name)
    if not found:
        raise _unknown(images, name)
    if session.as_json:
        by_image: dict[Image, dict[str, Any]] = {}
        for image, owner in found:
            empty: dict[str, Any] = {"classes": [], "categories": [], "protocols": []}
            key, record = _record(session, image, owner)
            record |= {"records": _raw_records(image, owner)} if raw else {}
            by_image.setdefault(image, dump.image_identity(image) | empty)[key].append(record)
        session.print_json(images=list(by_image.values()))
        return
    for index, (image, owner) in enumerate(found):
        lines = _iter_raw(image, owner) if raw else _iter_owner(session, image, owner)
        output.show([*[""] * bool(index), *lines])


def _realized(session: Session, image: Image, record: Class) -> RuntimeClass:
    program = next(program for program in session.programs if image in program.images)
    return session.registry(program).realize(record, image)


def _record(session: Session, image: Image, owner: Owner) -> tuple[str, dict[str, Any]]:
    if isinstance(owner, Class):
        slide = ivar_slide(_realized(session, image, owner))._asdict()
        return "classes", dump.class_record(owner, image) | {"ivar_slide": slide}
    if isinstance(owner, Category):
        return "categories", dump.category_record(owner)
    return "protocols", dump.protocol_record(owner)


def _raw_records(image: Image, owner: Owner) -> list[Any]:
    from machoscope.views.structure.records import RecordReader

    reader = RecordReader(image)
    records = [record for _, record in reader.walk(reader.link_to(owner))]
    for record in records:
        if record.problem:
            image.log.add(f"{record.kind}: {record.problem}", record.address)
    return records


def _iter_raw(image: Image, owner: Owner) -> Iterator[Line]:
    from .fields import iter_record

    for record in _raw_records(image, owner):
        yield from iter_record(record)


def _section(
    title: str, rows: Sequence[Sequence[Span]], right: Sequence[int] = ()
) -> Iterator[Line]:
    if rows:
        yield from ("", (title, HEADING))
        yield from output.table(rows, right, "  ")


def _method_rows(sign: str, methods: Sequence[Method]) -> list[list[Span]]:
    return [
        [("" if m.imp is None else f"{m.imp:#x}", DIM), describe_method(sign, m.selector, m.types)]
        for m in methods
    ]


def _iter_owner(session: Session, image: Image, owner: Owner) -> Iterator[Line]:
    adopted = f" <{', '.join(map(readable_name, owner.protocols))}>" if owner.protocols else ""
    facts = [("image", f"{image.path} ({image.arch})"), ("address", f"{owner.address:#x}")]
    if isinstance(owner, Class):
        parent = f" : {readable_name(owner.superclass.name or '?')}" if owner.superclass else ""
        yield ["class ", (readable_name(owner.name), NAME), parent, adopted]
        facts += _class_facts(_realized(session, image, owner), owner, image)
    elif isinstance(owner, Category):
        title = f"{readable_name(owner.target.name or '?')}({owner.name})"
        yield ["category ", (title, NAME), adopted]
        facts.append(("class from", owner.target.library or ""))
    else:
        yield ["protocol ", (readable_name(owner.name), NAME), adopted]
    for label, value in facts:
        if value:
            yield [(f"  {label:12}", DIM), value]
    if isinstance(owner, Class):
        ivars: list[list[Span]] = [
            [("?" if v.offset is None else str(v.offset), DIM), describe_variable(v.name, v.type)]
            for v in owner.ivars
        ]
        yield from _section("Ivars (by offset)", ivars, right=[0])
    properties = [
        [describe_property(entry.name, entry.attributes, of_class)]
        for of_class, listed in ((True, owner.class_properties), (False, owner.properties))
        for entry in listed
    ]
    yield from _section("Properties", properties)
    if isinstance(owner, Protocol):
        for title, wanted in (("Required methods", True), ("Optional methods", False)):
            chosen = [(sign, m) for sign, required, m in owner.methods if required == wanted]
            yield from _section(
                title, [[describe_method(s, m.selector, m.types)] for s, m in chosen]
            )
    else:
        yield from _section("Class methods", _method_rows("+", owner.class_methods))
        yield from _section("Instance methods", _method_rows("-", owner.instance_methods))


def _class_facts(cls: RuntimeClass, record: Class, image: Image) -> list[tuple[str, str]]:
    slide = ivar_slide(cls)
    size = f"{record.instance_size} bytes; its own ivars start at {record.instance_start}"
    moved = f"by {slide.distance} bytes at run time, to a size of {slide.instance_size}"
    unsure = "unknown: an ancestor's size is not loaded" if record.ivars else ""
    marked = [
        f"{word} at {', '.join(map(str, offsets))}"
        for word, layout in (("strong", record.ivar_layout), ("weak", record.weak_ivar_layout))
        if (offsets := record.marked_offsets(layout, image.pointer_size))
    ]
    missing = cls.disabled_by
    return [
        ("mangled", record.name if record.demangled_name else ""),
        ("inherits", " > ".join(map(str, list(cls.iter_chain())[1:]))),
        ("disabled", f"its ancestor {missing.class_name} is missing" if missing else ""),
        ("flags", f"{record.flags} {' '.join(record.flag_names)}" + " (Swift)" * record.swift),
        ("size", size),
        ("ivars slide", moved if slide.distance else unsure if slide.provisional else ""),
        ("layout", "; ".join(marked)),
        ("categories", ", ".join(category.name for category, _ in cls.categories)),
    ]
