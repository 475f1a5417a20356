"""`dump`: the whole model as a JSON document."""

from typing import Unpack

from ..api.workspace import Input, LoadOptions, Report, opened
from ..store.dumping import encode_dump


class Dumped(Report, kw_only=True):
    document: bytes


def dump(path: Input, **options: Unpack[LoadOptions]) -> Dumped:
    with opened(path, **options) as workspace:
        workspace.link_all()
        document = encode_dump(workspace.programs, lambda: workspace.diagnostics)
        if not workspace.diagnostics and not any(image.has_objc for image in workspace.images):
            workspace.notes.append("it has no Objective-C metadata")
        return workspace.finish(Dumped(document=document))
