"""Part of a file could not be read, so the other rules saw only the rest."""

from collections.abc import Iterator

from ...dump import read_everything
from ..findings import Finding, Rule, Subject


def _find(subject: Subject) -> Iterator[Finding]:
    read_everything([*subject.program.own_images, *subject.archives])
    subject.registry.report_cycles()
    for problem in (*subject.program.diagnostics, *(d for i in subject.archives for d in i.log)):
        yield Finding(
            severity="error", message=str(problem), detail=str(problem), images=(problem.image,)
        )


RULE = Rule(
    "malformed-metadata",
    __doc__,
    "Check an intact, unencrypted build.",
    _find,
)
