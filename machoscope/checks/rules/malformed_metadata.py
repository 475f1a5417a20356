"""Part of a file could not be read, so the other rules saw only the rest."""

from collections.abc import Iterator

from ...store.writer import read_everything
from ..findings import Context, Finding, Rule


def _find(context: Context) -> Iterator[Finding]:
    read_everything([*context.program.own_images, *context.archives])
    context.registry.report_cycles()
    for problem in (*context.program.diagnostics, *(d for i in context.archives for d in i.log)):
        yield Finding(
            severity="error", message=str(problem), detail=str(problem), images=(problem.image,)
        )


RULE = Rule(
    "malformed-metadata",
    __doc__,
    "Check an intact, unencrypted build.",
    _find,
)
