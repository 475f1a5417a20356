"""`machoscope show`: its options and its output."""

from collections.abc import Iterator, Sequence
from itertools import groupby
from typing import Any

import click

from machoscope.base.text import file_name
from machoscope.features.show import (
    Inherited,
    Shown,
    ShownCategory,
    ShownClass,
    ShownImage,
    ShownProtocol,
    show,
    show_inherited,
)
from machoscope.model.demangling import readable_name
from machoscope.model.encoding.declarations import (
    describe_method,
    describe_property,
    describe_variable,
)
from machoscope.model.records import Ivar, Method, SystemMethod
from machoscope.model.swift import SwiftIvar
from machoscope.workspace.programs import LoadOptions

from . import output, results
from .completion import class_names
from .options import image_option, loads, path_argument
from .output import DIM, HEADING, NAME, UNSURE, Line, Span
from .render.fields import iter_record
from .render.resolution import whereabouts
from .swift import iter_type, short

Owner = ShownClass | ShownCategory | ShownProtocol


@click.command("show")
@path_argument
@click.argument("name", shell_complete=class_names)
@click.option("--raw", is_flag=True, help="Give the structs field by field, with their bytes.")
@click.option("--inherited", is_flag=True, help="List all that a class answers to, and from where.")
@image_option
@loads
def command(
    load: LoadOptions, as_json: bool, path: str, raw: bool, inherited: bool, **options: Any
) -> int:
    """Show one class, category or protocol in full.

    NAME is a class, a protocol, a category, or 'Class(Category)'.

    \b
    Examples:
      machoscope show app.bin LGPerson
      machoscope show app.bin 'LGTeacher(Late)' --raw
    """
    if raw and inherited:
        raise click.UsageError("--raw and --inherited are different views; give one")
    if not inherited:
        shown = show(path, raw=raw, **options, **load)
        return results.present(shown, as_json, {"images": shown.images}, _iter_shown(shown))
    answers = show_inherited(path, **options, **load)
    content = {
        "class": answers.class_name,
        "instance_methods": answers.instance_methods,
        "class_methods": answers.class_methods,
        "external": answers.external,
    }
    return results.present(answers, as_json, content, _iter_inherited(answers))


def _iter_shown(shown: Shown) -> Iterator[Line]:
    owners = (_iter_owner(image, owner) for image in shown.images for owner in _owners(image))
    types = (iter_type(found, {}, "") for image in shown.images for found in image.swift_types)
    return output.separated((*owners, *types))


def _owners(image: ShownImage) -> list[Owner]:
    return [*image.classes, *image.categories, *image.protocols]


def _iter_owner(image: ShownImage, owner: Owner) -> Iterator[Line]:
    if isinstance(owner.records, list):
        for record in owner.records:
            yield from iter_record(record)
        return
    adopted = f" <{', '.join(map(readable_name, owner.protocols))}>" if owner.protocols else ""
    facts = [("image", f"{image.path} ({image.arch})"), ("address", f"{owner.address:#x}")]
    if image.system:
        facts = [("framework", file_name(image.path))]
    if isinstance(owner, ShownClass):
        parent = "" if owner.root else f" : {readable_name(owner.superclass or '?')}"
        yield ["class ", (readable_name(owner.name), NAME), parent, adopted]
        if image.system:
            facts += ("since", owner.introduced or ""), ("inherits", " > ".join(owner.ancestors))
        else:
            facts += _iter_class_facts(owner)
    elif isinstance(owner, ShownCategory):
        title = f"{readable_name(owner.class_name or '?')}({owner.name})"
        yield ["category ", (title, NAME), adopted]
        facts.append(("class from", owner.class_library or ""))
    else:
        yield ["protocol ", (readable_name(owner.name), NAME), adopted]
    for label, value in facts:
        if value:
            yield [(f"  {label:12}", DIM), value]
    yield from _iter_members(owner)


def _iter_class_facts(cls: ShownClass) -> Iterator[tuple[str, str]]:
    if cls.demangled_name:
        yield "mangled", cls.name
    if cls.swift_type:
        yield "in Swift", "" if cls.demangled_name else cls.swift_type.name
        of_objc = [*map(readable_name, cls.protocols), "NSObjectProtocol"]
        of_swift = (name for name in cls.swift_type.conformances if name not in of_objc)
        yield "conforms to", short(", ".join(of_swift))
    yield "inherits", " > ".join(map(readable_name, cls.ancestors))
    if cls.stub:
        yield "stub", "Swift builds the class at run time, and only then knows its layout"
    if cls.disabled_by:
        yield "disabled", f"its ancestor {cls.disabled_by} is missing"
    flags = f"{cls.flags} {' '.join(cls.flag_names)}"
    yield "flags", f"{flags} (Swift)" if cls.swift else flags
    yield "size", f"{cls.instance_size} bytes; its own ivars start at {cls.instance_start}"
    slide = cls.ivar_slide
    if slide.distance:
        moved = f"by {slide.distance} bytes at run time, to a size of {slide.instance_size}"
        yield "ivars slide", moved
    elif slide.provisional and cls.ivars:
        yield "ivars slide", "unknown: it depends on the size of an ancestor in another library"
    marked = [
        f"{word} at {', '.join(map(str, offsets))}"
        for word, offsets in (("strong", cls.strong_offsets), ("weak", cls.weak_offsets))
        if offsets
    ]
    yield "layout", "; ".join(marked)
    yield "categories", ", ".join(cls.categories)


def _iter_members(owner: Owner) -> Iterator[Line]:
    if isinstance(owner, ShownClass):
        ivars: list[list[Span]] = [
            [("?" if v.offset is None else str(v.offset), DIM), _ivar(v)] for v in owner.ivars
        ]
        yield from _section("Ivars (by offset)", ivars, right=[0])
    properties = [
        [describe_property(entry.name, entry.attributes, of_class)]
        for of_class, listed in ((True, owner.class_properties), (False, owner.properties))
        for entry in listed
    ]
    yield from _section("Properties", properties)
    if isinstance(owner, ShownProtocol):
        yield from _section("Required methods", [[line] for line in owner.required])
        yield from _section("Optional methods", [[line] for line in owner.optional])
    else:
        yield from _section("Class methods", _method_rows("+", owner.class_methods))
        yield from _section("Instance methods", _method_rows("-", owner.instance_methods))


def _ivar(ivar: Ivar) -> str:
    if isinstance(ivar, SwiftIvar):
        return f"{ivar.name}: {short(ivar.swift_type)}"
    return describe_variable(ivar.name, ivar.type)


def _section(
    title: str, rows: Sequence[Sequence[Span]], right: Sequence[int] = ()
) -> Iterator[Line]:
    if rows:
        yield from ("", (title, HEADING))
        yield from output.table(rows, right, "  ")


def _place(method: Method) -> str:
    """The method's address, or for one of Apple's its version."""
    if isinstance(method, SystemMethod):
        return method.introduced or ""
    return "" if method.imp is None else f"{method.imp:#x}"


def _method_rows(sign: str, methods: Sequence[Method]) -> list[list[Span]]:
    return [[(_place(m), DIM), describe_method(sign, m.selector, m.types)] for m in methods]


def _iter_inherited(inherited: Inherited) -> Iterator[Line]:
    name = readable_name(inherited.class_name)
    for title, methods in (
        (f"An instance of {name}", inherited.instance_methods),
        (f"The class {name}", inherited.class_methods),
    ):
        yield (f"{title} answers to {len(methods):,} selectors", HEADING)
        lists = groupby(
            methods, lambda m: (m.class_name, m.category, m.kind, whereabouts(m, False))
        )
        for (owner, category, _, home), listed in lists:
            suffix = "" if category is None else f"({category})"
            yield ["  from ", (readable_name(owner) + suffix, NAME), (f"  {home}", DIM)]
            for method in listed:
                since = f"  since {method.introduced}" if method.introduced else ""
                yield [f"    {method.signature}", (since, DIM)]
        yield ""
    if external := inherited.external:
        last = readable_name(external.class_name or "a superclass")
        text = f"The list is partial: the chain reaches {last}, and {external.reason}."
        yield from output.paragraph(text, style=UNSURE)
