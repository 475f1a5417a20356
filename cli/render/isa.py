"""A decoded isa."""

from collections.abc import Iterator

from msgspec.structs import asdict

from machoscope.base.demangling import readable_name
from machoscope.views.isa import IsaReport

from .. import output
from ..output import Line


def iter_isa(report: IsaReport) -> Iterator[Line]:
    facts = asdict(report.isa).items()
    rows = [[key.replace("_", " "), _spell(key, fact)] for key, fact in facts if fact is not None]
    if report.kind and report.class_name:
        rows.append([report.kind, readable_name(report.class_name)])
    yield from output.table(rows)


def _spell(key: str, fact: object) -> str:
    if isinstance(fact, bool):
        return "yes" if fact else "no"
    return f"{fact:#x}" if key in ("value", "class_address") else str(fact)
