"""Everything that a class answers to."""

from collections.abc import Iterator
from itertools import groupby

from machoscope.base.demangling import readable_name
from machoscope.model.resolution import External, Implementation
from machoscope.runtime.classes import RuntimeClass
from machoscope.runtime.lookup import visible_methods

from .. import output
from ..output import DIM, HEADING, NAME, UNSURE, Line
from ..session import Session
from .resolution import whereabouts


def print_inherited(session: Session, cls: RuntimeClass) -> None:
    instance, of_class = (list(visible_methods(c).values()) for c in (cls, cls.metaclass))
    external = next((c.external for c in cls.iter_chain() if c.external), None)
    if session.as_json:
        content = {"class": cls.name, "instance_methods": instance, "class_methods": of_class}
        session.print_json(**content, external=external)
    else:
        output.show(_iter_lines(cls, instance, of_class, external))


def _iter_lines(
    cls: RuntimeClass,
    instance: list[Implementation],
    of_class: list[Implementation],
    external: External | None,
) -> Iterator[Line]:
    for title, methods in ((f"An instance of {cls}", instance), (f"The class {cls}", of_class)):
        yield (f"{title} answers to {len(methods):,} selectors", HEADING)
        lists = groupby(
            methods, lambda m: (m.class_name, m.category, m.kind, whereabouts(m, False))
        )
        for (owner, category, _, home), listed in lists:
            suffix = "" if category is None else f"({category})"
            yield ["  from ", (readable_name(owner) + suffix, NAME), (f"  {home}", DIM)]
            yield from (f"    {method.signature}" for method in listed)
        yield ""
    if external:
        name = readable_name(external.class_name or "a superclass")
        text = f"The list is partial: the chain reaches {name}, and {external.reason}."
        yield from output.paragraph(text, style=UNSURE)
