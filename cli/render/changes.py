"""The changes of `diff`, as text or Markdown."""

import re
from collections.abc import Iterator

from machoscope.base.text import counted, printable
from machoscope.diffs.changes import Change

from .. import output
from ..output import BAD, HEADING, UNSURE, Line


def _groups(changes: list[Change]) -> list[tuple[str, str, list[Change]]]:
    others = [change for change in changes if not (change.breaking or change.undetermined)]
    added = [change for change in others if change.kind.endswith("-added")]
    groups = [
        ("Breaking", BAD, [change for change in changes if change.breaking]),
        ("The files cannot tell", UNSURE, [change for change in changes if change.undetermined]),
        ("Changed", "", [change for change in others if not change.kind.endswith("-added")]),
        ("Added", "", added),
    ]
    return [group for group in groups if group[2]]


def _summary(changes: list[Change]) -> str:
    breaking = sum(change.breaking for change in changes)
    return f"{counted(len(changes), 'change')}, {breaking:,} breaking" if changes else "no changes"


def iter_text(changes: list[Change]) -> Iterator[Line]:
    for title, style, group in _groups(changes):
        yield (f"{title} ({len(group):,})", f"{HEADING} {style}".strip())
        for change in group:
            yield from output.paragraph(change.message, "  ")
        yield ""
    yield _summary(changes)


def _code_span(text: str) -> str:
    fence = "`" * (1 + max(map(len, re.findall("`+", text)), default=0))
    padding = " " * (len(fence) > 1)
    return fence + padding + printable(text) + padding + fence


def iter_markdown(changes: list[Change]) -> Iterator[Line]:
    yield f"**{_summary(changes).capitalize()}**"
    for title, _, group in _groups(changes):
        yield from ("", f"### {title} ({len(group):,})", "")
        yield from (f"- {_code_span(change.message)}" for change in group)
