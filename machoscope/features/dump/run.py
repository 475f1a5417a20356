"""`dump`: the whole model as a JSON document."""

from typing import Unpack

from machoscope.loading.mapped import spaces_of
from machoscope.workspace.programs import Input, LoadOptions, Report, Workspace, opened

from .encoding import cache_entry, encode_dump


class Dumped(Report, kw_only=True):
    """The result of `dump`: the JSON, already encoded. Joining its `parts` would copy it all."""

    parts: list[bytes]


def _document(workspace: Workspace) -> list[bytes]:
    entry = None if workspace.diagnostics else cache_entry(workspace.programs)
    if entry and (kept := entry[0].read(entry[1])):
        return [kept]
    for engine in workspace.engines:
        # Only several images can make a cycle that their readers miss. A dump may be edited.
        if len(engine.program.images) > 1 or not spaces_of(engine.program):
            engine.registry.link_all()
    document = encode_dump(workspace.programs, lambda: workspace.diagnostics)
    if entry and not workspace.diagnostics and all(i.cache.is_intact() for i in workspace.images):
        entry[0].write(entry[1], b"".join(document))
    return document


def dump(path: Input, **options: Unpack[LoadOptions]) -> Dumped:
    """Encode all the metadata of the input as JSON, or take that from the cache."""
    with opened(path, **options) as workspace:
        document = _document(workspace)
        if not workspace.diagnostics and not any(image.has_objc for image in workspace.images):
            workspace.notes.append("it has no Objective-C metadata")
        return workspace.finish(Dumped(parts=document))
