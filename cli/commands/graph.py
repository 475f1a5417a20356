"""`graph`."""

from typing import TYPE_CHECKING

import click

from .. import output, results
from ..completion import class_names
from ..options import image_option, loads, path_argument

if TYPE_CHECKING:
    from machoscope.api.workspace import LoadOptions


@click.command()
@path_argument
@click.argument("class_name", metavar="[CLASS]", required=False, shell_complete=class_names)
@click.option("-s", "--selector", help="Mark the lookup of this selector; +name for the class.")
@click.option("--format", "language", type=click.Choice(["dot", "mermaid"]), default="dot")
@image_option
@loads
def graph(
    load: "LoadOptions",
    as_json: bool,
    path: str,
    class_name: str | None,
    selector: str | None,
    language: str,
    image: str | None,
) -> int:
    """Draw the isa and superclass diagram.

    It shows CLASS and its ancestors, or else every class.

    \b
    Example:
      machoscope graph app.bin LGStudent -s +sayHappy | dot -Tsvg > isa.svg
    """
    from machoscope.views.graph import graph

    from ..render.graph import iter_dot, iter_mermaid

    drawn = graph(path, class_name, selector=selector, image=image, **load)
    if as_json:
        content = {"nodes": drawn.nodes, "edges": drawn.edges, "caption": drawn.caption}
        results.print_json(content, drawn.diagnostics)
    else:
        output.show(iter_dot(drawn) if language == "dot" else iter_mermaid(drawn), "utf-8")
    return results.conclude(drawn)
