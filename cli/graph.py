"""`machoscope graph`: its options and its output."""

from collections.abc import Iterator
from typing import Any

import click

from machoscope.base.text import printable
from machoscope.features.graph import Edge, EdgeKind, Graph, Mark, Vertex, graph
from machoscope.workspace.programs import LoadOptions

from . import output, results
from .completion import class_names
from .options import image_option, loads, path_argument

_FILLS = {Mark.SEARCHED: "#ffe8b3", Mark.FOUND: "#b9e6b4", Mark.UNKNOWN: "#e0e0e0"}
_PATH_COLOUR = "#d9480f"


@click.command("graph")
@path_argument
@click.argument("class_name", metavar="[CLASS]", required=False, shell_complete=class_names)
@click.option("-s", "--selector", help="Mark the lookup of this selector; +name for the class.")
@click.option("--format", "language", type=click.Choice(["dot", "mermaid"]), default="dot")
@image_option
@loads
def command(load: LoadOptions, as_json: bool, path: str, language: str, **options: Any) -> int:
    """Draw the isa and superclass diagram.

    It shows CLASS and its ancestors, or else every class.

    \b
    Example:
      machoscope graph app.bin LGStudent -s +sayHappy | dot -Tsvg > isa.svg
    """
    drawn = graph(path, **options, **load)
    if as_json:
        content = {"nodes": drawn.nodes, "edges": drawn.edges, "caption": drawn.caption}
        results.print_json(content, drawn.diagnostics)
    else:
        output.show(_iter_dot(drawn) if language == "dot" else _iter_mermaid(drawn), "utf-8")
    return results.conclude(drawn)


def _iter_dot(graph: Graph) -> Iterator[str]:
    yield "digraph classes {"
    yield '  rankdir=BT; nodesep=0.8; fontname="Helvetica";'
    yield '  node [shape=box, fontname="Helvetica", fillcolor=white];'
    yield '  edge [fontname="Helvetica", fontsize=10];'
    if graph.caption:
        yield f"  label={_quoted(graph.caption)};"
    for node in graph.nodes:
        yield f"  {node.id} [{_node_attributes(node)}];"
        if node.metaclass:
            yield f"  {{ rank=same; c{node.id[1:]}; {node.id}; }}"
    for edge in graph.edges:
        yield f"  {edge.source} -> {edge.target} [{', '.join(_iter_edge_attributes(edge))}];"
    yield "}"


def _node_attributes(node: Vertex) -> str:
    style = "filled"
    if node.metaclass:
        style += ",rounded"
    if not node.in_binary:
        style += ",dashed"
    fill = f', fillcolor="{_FILLS[node.mark]}"' if node.mark else ""
    return f'label={_quoted(node.label)}, style="{style}"{fill}'


def _iter_edge_attributes(edge: Edge) -> Iterator[str]:
    from_metaclass = edge.source.startswith("m")
    if edge.kind is EdgeKind.ISA:
        # An isa's label stays out of the layout, where it would make the edges snake.
        yield from ('xlabel="isa"', "style=dashed")
        if from_metaclass:
            yield from ("weight=0", 'color="gray50"')
    else:
        yield f'label=" {edge.kind}"'
    if from_metaclass and edge.target.startswith("c"):
        yield "constraint=false"
    if edge.marked:
        yield from (f'color="{_PATH_COLOUR}"', "penwidth=2.5")


def _quoted(text: str) -> str:
    escaped = printable(text).replace("\\", "\\\\").replace('"', '\\"').replace("&", "&amp;")
    return f'"{escaped}"'


def _iter_mermaid(graph: Graph) -> Iterator[str]:
    yield "flowchart BT"
    for node in graph.nodes:
        opener, closer = ("(", ")") if node.metaclass else ("[", "]")
        yield f'  {node.id}{opener}"{_entities(node.label)}"{closer}'
        if node.mark:
            yield f"  style {node.id} fill:{_FILLS[node.mark]}"
    for number, edge in enumerate(graph.edges):
        arrow = "-.->" if edge.kind is EdgeKind.ISA else "-->"
        yield f"  {edge.source} {arrow}|{edge.kind}| {edge.target}"
        if edge.marked:
            yield f"  linkStyle {number} stroke:{_PATH_COLOUR},stroke-width:3px"
    if graph.caption:
        yield f'  caption>"{_entities(graph.caption)}"]'


def _entities(text: str) -> str:
    """The text with its punctuation as entities: Mermaid reads markup even inside quotes."""
    return "".join(c if c.isalnum() or c in " _.:()+-" else f"#{ord(c)};" for c in printable(text))
