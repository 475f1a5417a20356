"""The findings of `check`, for people. Xcode reads the same lines in a build phase."""

from collections import Counter
from collections.abc import Iterator

from machoscope.base.demangling import readable_name
from machoscope.base.text import counted, listed
from machoscope.checks.findings import Severity
from machoscope.checks.run import CheckReport

from .. import output
from ..output import BAD, DIM, HEADING, UNSURE, Line

_STYLES = {Severity.ERROR: BAD, Severity.WARNING: UNSURE, Severity.NOTE: DIM}


def iter_findings(report: CheckReport, all_notes: bool) -> Iterator[Line]:
    summed_up = set() if all_notes else set(report.undecided)
    shown = [finding for finding in report.findings if finding not in summed_up]
    for rule in report.rules:
        own = [finding for finding in shown if finding.rule == rule.name]
        if not own:
            continue
        yield (rule.name, HEADING)
        for finding in own:
            text = f"{finding.severity}: {finding.message}"
            yield from output.paragraph(text, "", _STYLES[finding.severity])
        if any(finding.severity is not Severity.NOTE for finding in own):
            yield from output.paragraph(rule.fix, "  ", DIM)
        yield ""
    if summed_up:
        yield from output.paragraph(f"note: {undecided_summary(report)}", "", DIM)
    totals = Counter(finding.severity for finding in report.findings)
    summary = ", ".join(counted(totals[severity], severity) for severity in Severity)
    summary += f" in {counted(report.image_count, 'image')}"
    if report.ignored:
        summary += f"; {len(report.ignored):,} ignored"
    if report.baselined:
        summary += f"; {len(report.baselined):,} in the baseline"
    yield summary


def undecided_summary(report: CheckReport) -> str:
    subjects = Counter(finding.doubts[0].subject or "a superclass" for finding in report.undecided)
    names = [readable_name(name) for name, _ in subjects.most_common()]
    return (
        f"the files cannot tell whether {counted(len(report.undecided), 'message')} would land; "
        f"{listed(names, 3)} may answer (--all-notes lists them)"
    )
