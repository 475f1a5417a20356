"""The isa and superclass diagram, as DOT or Mermaid."""

from collections.abc import Iterable, Iterator
from itertools import pairwise, takewhile

from msgspec import Struct, field

from ..base.text import printable
from ..model.resolution import Resolution
from ..runtime.classes import RuntimeClass


class Vertex(Struct):
    """`mark` is `searched`, `found` or `unknown` on the path of a lookup."""

    id: str
    class_name: str = field(name="class")
    label: str
    metaclass: bool
    in_binary: bool
    mark: str | None = None


class Edge(Struct):
    source: str
    target: str
    kind: str
    marked: bool = False


class Graph(Struct):
    nodes: list[Vertex]
    edges: list[Edge]
    caption: str | None = None


_FILLS = {"searched": "#ffe8b3", "found": "#b9e6b4", "unknown": "#e0e0e0"}
_PATH_COLOUR = "#d9480f"


def build_graph(
    classes: Iterable[RuntimeClass], lookup: tuple[RuntimeClass, Resolution] | None = None
) -> Graph:
    """The classes with their ancestors. `lookup` is a search's start class and its result."""
    bases: dict[RuntimeClass, None] = {}
    roots: dict[RuntimeClass, RuntimeClass] = {}
    for cls in classes:
        fresh = list(takewhile(lambda ancestor: ancestor not in bases, cls.iter_chain()))
        for ancestor in reversed(fresh):
            bases[ancestor] = None
            roots[ancestor] = roots[ancestor.superclass] if ancestor.superclass else ancestor
    vertices = {
        cls: Vertex(
            f"{'m' if cls.is_meta else 'c'}{number}",
            cls.name,
            f"{cls}{' (metaclass)' * cls.is_meta}",
            cls.is_meta,
            cls.compiled,
        )
        for number, base in enumerate(bases)
        for cls in (base, base.metaclass)
    }
    path: list[RuntimeClass] = []
    if lookup:
        for cls, step in zip(lookup[0].iter_chain(), lookup[1].steps, strict=False):
            vertices[cls].mark = "searched" if step.outcome == "missed" else step.outcome
            path.append(cls)
    walked = {(*pair, "superclass") for pair in pairwise(path)}
    walked |= {(cls.base, cls, "isa") for cls in path[:1] if cls.is_meta}
    edges = []
    for cls, vertex in vertices.items():
        root = roots[cls.base]
        isa = cls.metaclass if not cls.is_meta else None if root.external else root.metaclass
        for kind, target in (("superclass", cls.superclass), ("isa", isa)):
            if target:
                edges.append(
                    Edge(vertex.id, vertices[target].id, kind, (cls, target, kind) in walked)
                )
    caption = (
        lookup
        and f"{lookup[1].message}: {lookup[1].verdict} {lookup[1].implementation or ''}".rstrip()
    )
    return Graph(list(vertices.values()), edges, caption or None)


def _quoted(text: str) -> str:
    return (
        '"' + printable(text).replace("\\", "\\\\").replace('"', '\\"').replace("&", "&amp;") + '"'
    )


def iter_dot(graph: Graph) -> Iterator[str]:
    yield "digraph classes {"
    yield '  rankdir=BT; nodesep=0.8; fontname="Helvetica";'
    yield '  node [shape=box, fontname="Helvetica", fillcolor=white];'
    yield '  edge [fontname="Helvetica", fontsize=10];'
    if graph.caption:
        yield f"  label={_quoted(graph.caption)};"
    for node in graph.nodes:
        style = "filled" + ",rounded" * node.metaclass + ",dashed" * (not node.in_binary)
        fill = f', fillcolor="{_FILLS[node.mark]}"' if node.mark else ""
        yield f'  {node.id} [label={_quoted(node.label)}, style="{style}"{fill}];'
        if node.metaclass:
            yield f"  {{ rank=same; c{node.id[1:]}; {node.id}; }}"
    for edge in graph.edges:
        # An isa's label stays out of the layout, where it would make the edges snake.
        is_isa = edge.kind == "isa"
        attributes = ['xlabel="isa"', "style=dashed"] if is_isa else [f'label=" {edge.kind}"']
        attributes += ["weight=0", 'color="gray50"'] * (is_isa and edge.source[0] == "m")
        attributes += ["constraint=false"] * (edge.source[0] + edge.target[0] == "mc")
        attributes += [f'color="{_PATH_COLOUR}"', "penwidth=2.5"] * edge.marked
        yield f"  {edge.source} -> {edge.target} [{', '.join(attributes)}];"
    yield "}"


def _entities(text: str) -> str:
    """Mermaid reads markup and directives even inside quotes."""
    return "".join(c if c.isalnum() or c in " _.:()+-" else f"#{ord(c)};" for c in printable(text))


def iter_mermaid(graph: Graph) -> Iterator[str]:
    yield "flowchart BT"
    for node in graph.nodes:
        opener, closer = "()" if node.metaclass else "[]"
        yield f'  {node.id}{opener}"{_entities(node.label)}"{closer}'
        yield from [f"  style {node.id} fill:{_FILLS[node.mark]}"] if node.mark else []
    for number, edge in enumerate(graph.edges):
        arrow = "-.->" if edge.kind == "isa" else "-->"
        yield f"  {edge.source} {arrow}|{edge.kind}| {edge.target}"
        yield from [f"  linkStyle {number} stroke:{_PATH_COLOUR},stroke-width:3px"] * edge.marked
    if graph.caption:
        yield f'  caption>"{_entities(graph.caption)}"]'
