"""`graph`."""

from typing import TYPE_CHECKING

import click

from .. import output
from ..completion import class_names
from ..options import image_option, path_argument, with_session

if TYPE_CHECKING:
    from ..session import Session


@click.command()
@path_argument
@click.argument("class_name", metavar="[CLASS]", required=False, shell_complete=class_names)
@click.option("-s", "--selector", help="Mark the lookup of this selector; +name for the class.")
@click.option("--format", "language", type=click.Choice(["dot", "mermaid"]), default="dot")
@image_option
@with_session
def graph(
    session: "Session",
    path: str,
    class_name: str | None,
    selector: str | None,
    language: str,
    image: str | None,
) -> None:
    """Draw the isa and superclass diagram.

    It shows CLASS and its ancestors, or else every class.

    \b
    Example:
      machoscope graph app.bin LGStudent -s +sayHappy | dot -Tsvg > isa.svg
    """
    from machoscope.views.graph import build_graph, iter_dot, iter_mermaid

    if selector and not class_name:
        raise click.UsageError("--selector needs a CLASS to start from")
    session.load(path)
    lookup = None
    if class_name:
        runtime, cls = session.find_class(class_name, image)
        classes = [cls]
        if selector:
            result = runtime.resolve(class_name, selector, image=image)
            lookup = cls.metaclass if result.kind == "class" else cls, result
    else:
        classes = [cls for registry in session.registries for cls in registry.iter_classes()]
        if not classes:
            output.note("it has no Objective-C classes")
    drawn = build_graph(classes, lookup)
    if session.as_json:
        session.print_json(nodes=drawn.nodes, edges=drawn.edges, caption=drawn.caption)
    else:
        output.show(iter_dot(drawn) if language == "dot" else iter_mermaid(drawn))
