"""The findings of `check`, for people. Xcode reads the same lines in a build phase."""

from collections import Counter
from collections.abc import Iterator

from machoscope.base.text import counted
from machoscope.checks.findings import Finding
from machoscope.checks.rules import RULES

from .. import output
from ..output import BAD, DIM, HEADING, UNSURE, Line

_STYLES = {"error": BAD, "warning": UNSURE, "note": DIM}


def iter_findings(findings: list[Finding], images: int, silenced: dict[str, int]) -> Iterator[Line]:
    for rule in RULES:
        own = [finding for finding in findings if finding.rule == rule.name]
        if not own:
            continue
        yield (rule.name, HEADING)
        for finding in own:
            yield from output.paragraph(
                f"{finding.severity}: {finding.message}", "", _STYLES[finding.severity]
            )
        if any(finding.severity != "note" for finding in own):
            yield from output.paragraph(rule.fix, "  ", DIM)
        yield ""
    totals: Counter[str] = Counter(finding.severity for finding in findings)
    parts = [counted(totals[severity], severity) for severity in _STYLES]
    rest = "".join(f"; {count:,} {why}" for why, count in silenced.items() if count)
    yield f"{', '.join(parts)} in {counted(images, 'image')}{rest}"
