"""Part of a file could not be read, so the other rules saw only the rest."""

from collections.abc import Iterator

from ..context import Context, Rule
from ..findings import Finding, Severity


def _find(context: Context) -> Iterator[Finding]:
    of_archives = [problem for member in context.archives for problem in member.diagnostics]
    for problem in context.workspace.diagnostics + of_archives:
        yield Finding(
            severity=Severity.ERROR,
            message=str(problem),
            detail=str(problem),
            images=(problem.image,),
        )


RULE = Rule(
    "malformed-metadata",
    __doc__,
    "Check an intact, unencrypted build.",
    _find,
    once=True,
    can_be_silenced=False,
)
