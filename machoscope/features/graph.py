"""`graph`: the isa and superclass diagram, as nodes and edges."""

from collections.abc import Iterable, Iterator
from itertools import pairwise, takewhile
from typing import Unpack

from msgspec import Struct, field

from machoscope.base.enums import PlainEnum
from machoscope.base.errors import RequestError
from machoscope.model.messages import message_to
from machoscope.model.resolution import Resolution, StepOutcome, class_label
from machoscope.runtime.classes import RuntimeClass
from machoscope.workspace.programs import Input, LoadOptions, Report, opened


class Mark(PlainEnum):
    """What a lookup met in a class on its path."""

    SEARCHED = "searched"
    FOUND = "found"
    UNKNOWN = "unknown"


class EdgeKind(PlainEnum):
    """Which of a class's two pointers an edge stands for."""

    SUPERCLASS = "superclass"
    ISA = "isa"


class Vertex(Struct):
    """A class or a metaclass. Their ids are `c` and `m`, with the same number."""

    id: str
    class_name: str = field(name="class")
    label: str
    metaclass: bool
    in_binary: bool
    mark: Mark | None = None


class Edge(Struct):
    """A pointer between two vertices, by their ids. A `marked` one is on the lookup's path."""

    source: str
    target: str
    kind: EdgeKind
    marked: bool = False


class Graph(Report, kw_only=True):
    """The diagram. `caption` gives the verdict of the lookup, if one is marked."""

    nodes: list[Vertex]
    edges: list[Edge]
    caption: str | None = None


_MARKS = {
    StepOutcome.MISSED: Mark.SEARCHED,
    StepOutcome.FOUND: Mark.FOUND,
    StepOutcome.UNKNOWN: Mark.UNKNOWN,
}


def graph(
    path: Input,
    class_name: str | None = None,
    *,
    selector: str | None = None,
    image: str | None = None,
    **options: Unpack[LoadOptions],
) -> Graph:
    """A class and its ancestors, or else every class. `selector` marks the path of its lookup."""
    if selector and not class_name:
        raise RequestError("--selector needs a CLASS to start from")
    with opened(path, **options) as workspace:
        if not class_name:
            classes = [c for engine in workspace.engines for c in engine.registry.iter_classes()]
            if not classes:
                workspace.notes.append("it has no Objective-C classes")
            return workspace.finish(_build(classes))
        engine, cls = workspace.find_class(class_name, image)
        if not selector:
            return workspace.finish(_build([cls]))
        message = message_to(class_name, selector)
        start = cls.metaclass if message.to_class else cls
        return workspace.finish(_build([cls], start, engine.decide(start, message.selector)))


def _build(
    classes: Iterable[RuntimeClass],
    start: RuntimeClass | None = None,
    lookup: Resolution | None = None,
) -> Graph:
    roots = _roots(classes)
    vertices = {}
    for number, base in enumerate(roots):
        for letter, cls in (("c", base), ("m", base.metaclass)):
            label = class_label(cls.name, cls.kind)
            vertices[cls] = Vertex(f"{letter}{number}", cls.name, label, cls.is_meta, cls.compiled)
    walked, caption = set(), None
    if start and lookup:
        path = dict(zip(start.iter_chain(), lookup.steps, strict=False))
        for cls, step in path.items():
            vertices[cls].mark = _MARKS[step.outcome]
        walked = {(*pair, EdgeKind.SUPERCLASS) for pair in pairwise(path)}
        if path and start.is_meta:
            walked.add((start.base, start, EdgeKind.ISA))
        caption = f"{lookup.message}: {lookup.verdict} {lookup.implementation or ''}".rstrip()
    edges = [
        Edge(vertex.id, vertices[target].id, kind, (cls, target, kind) in walked)
        for cls, vertex in vertices.items()
        for kind, target in _iter_pointers(cls, roots[cls.base])
    ]
    return Graph(nodes=list(vertices.values()), edges=edges, caption=caption)


def _roots(classes: Iterable[RuntimeClass]) -> dict[RuntimeClass, RuntimeClass]:
    """The classes and their ancestors, ancestors first, each with the top of its chain."""
    roots: dict[RuntimeClass, RuntimeClass] = {}
    for cls in classes:
        fresh = list(takewhile(lambda ancestor: ancestor not in roots, cls.iter_chain()))
        for ancestor in reversed(fresh):
            roots[ancestor] = roots[ancestor.superclass] if ancestor.superclass else ancestor
    return roots


def _iter_pointers(
    cls: RuntimeClass, root: RuntimeClass
) -> Iterator[tuple[EdgeKind, RuntimeClass]]:
    if cls.superclass:
        yield EdgeKind.SUPERCLASS, cls.superclass
    if not cls.is_meta:
        yield EdgeKind.ISA, cls.metaclass
    elif not root.external:
        yield EdgeKind.ISA, root.metaclass
