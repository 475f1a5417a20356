"""Tell of the swizzles that touch where a message lands."""

from collections.abc import Iterator

from machoscope.analysis.calls.swizzles import (
    Change,
    MethodChange,
    NamedMethod,
    iter_distinct_changes,
)
from machoscope.analysis.dataflow.partial import PartialFacts
from machoscope.runtime.classes import RuntimeClass
from machoscope.runtime.engine import Engine
from machoscope.workspace.code import Code
from machoscope.workspace.programs import Workspace


def iter_swizzle_notes(
    workspace: Workspace, engine: Engine, isa: RuntimeClass, selector: str
) -> Iterator[str]:
    """A note for each swizzle of the method. Of a large image, only launch code is read."""
    images = engine.program.own_images
    changers = [image for image in images if image.symbols.changes_methods]
    users = [image for image in images if selector in image.selector_refs]
    code = Code(workspace, None, tolerated=True, on_demand=True)
    graph = code.graph(dict.fromkeys((*changers, *users)) if users else ())
    for sites in graph.program:
        if isinstance(sites.facts, PartialFacts):
            sites.facts.read_launch_code()
    chain, notes = set(isa.iter_chain()), dict[str, None]()
    for change in iter_distinct_changes(graph):
        pairs = [(change.method, change.replacement)]
        if change.change is Change.EXCHANGE:
            pairs.append((change.replacement, change.method))
        for own, other in pairs:
            if own.selector == selector and any(holder.cls in chain for holder in own.holders):
                notes[_note(change, other)] = None
    yield from notes


def _note(change: MethodChange, other: NamedMethod) -> str:
    place = change.place
    location = place.sites.locate(place.address)
    who = location.within or location.function
    if change.change is Change.ADD:
        does = "adds this method at run time"
    elif change.change is Change.REPLACE:
        does = f"swizzles it, replacing its code with {other.selector or 'other code'}"
    else:
        does = f"swizzles it, exchanging it with {other.selector or 'another method'}"
    return f"{who}, at {place.address:#x} in {place.sites.text.image.name}, {does}."
