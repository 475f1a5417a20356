"""The changes of `diff`, as text or Markdown."""

import re
from collections.abc import Iterator

from machoscope.base.text import counted, printable
from machoscope.diffs.changes import Change
from machoscope.diffs.run import DiffReport

from .. import output
from ..output import BAD, HEADING, UNSURE, Line


def _groups(report: DiffReport) -> list[tuple[str, str, list[Change]]]:
    others = [change for change in report.changes if not (change.breaking or change.undetermined)]
    groups = [
        ("Breaking", BAD, report.breaking),
        ("The files cannot tell", UNSURE, report.undetermined),
        ("Changed", "", [change for change in others if not change.kind.is_addition]),
        ("Added", "", [change for change in others if change.kind.is_addition]),
    ]
    return [group for group in groups if group[2]]


def _summary(report: DiffReport) -> str:
    if not report.changes:
        return "no changes"
    return f"{counted(len(report.changes), 'change')}, {len(report.breaking):,} breaking"


def iter_text(report: DiffReport) -> Iterator[Line]:
    for title, style, group in _groups(report):
        yield (f"{title} ({len(group):,})", f"{HEADING} {style}".strip())
        for change in group:
            yield from output.paragraph(change.message, "  ")
        yield ""
    yield _summary(report)


def _code_span(text: str) -> str:
    fence = "`" * (1 + max(map(len, re.findall("`+", text)), default=0))
    padding = " " if len(fence) > 1 else ""
    return fence + padding + printable(text) + padding + fence


def iter_markdown(report: DiffReport) -> Iterator[Line]:
    yield f"**{_summary(report).capitalize()}**"
    for title, _, group in _groups(report):
        yield from ("", f"### {title} ({len(group):,})", "")
        yield from (f"- {_code_span(change.message)}" for change in group)
