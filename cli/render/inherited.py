"""Everything that a class answers to."""

from collections.abc import Iterator
from itertools import groupby

from machoscope.base.demangling import readable_name
from machoscope.views.show import Inherited

from .. import output
from ..output import DIM, HEADING, NAME, UNSURE, Line
from .resolution import whereabouts


def iter_inherited(inherited: Inherited) -> Iterator[Line]:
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
