"""Print a result: as text or as JSON on stdout, then its notes and diagnostics on stderr."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from typing import TYPE_CHECKING

from machoscope.base.text import counted
from machoscope.version import SCHEMA_VERSION

from . import exits, output

if TYPE_CHECKING:
    from machoscope.model.resolution import Verdict
    from machoscope.workspace.programs import Report

_MOST_WARNINGS = 20


def encode(
    content: Mapping[str, object], diagnostics: Sequence[object], indented: bool = True
) -> bytes:
    """A JSON document, with the keys that every one has."""
    from machoscope.formats.documents import encode_json

    document = {"schema_version": SCHEMA_VERSION, **content, "diagnostics": diagnostics}
    return encode_json(document, indented=indented)


def print_json(
    content: Mapping[str, object], diagnostics: Sequence[object], indented: bool = True
) -> None:
    """Write `content` to stdout as a JSON document, with the schema version and diagnostics."""
    output.write(encode(content, diagnostics, indented))
    output.write(b"\n")


def content_of(report: "Report") -> dict[str, object]:
    """The report's fields as the content of its JSON, without the diagnostics."""
    from msgspec.structs import asdict

    return {key: value for key, value in asdict(report).items() if key != "diagnostics"}


def present(
    report: "Report",
    as_json: bool,
    content: Mapping[str, object],
    lines: Iterable[output.Line],
    code: int = exits.SUCCESS,
) -> int:
    """Print the report's `content` as JSON, or else its `lines`. Gives the exit code."""
    if as_json:
        print_json(content, report.diagnostics)
    else:
        output.show(lines)
    return conclude(report, code)


def conclude(report: "Report", code: int = exits.SUCCESS) -> int:
    """Print the remarks, and give the exit code. No answer from a partly read file is certain."""
    print_remarks(report.notes, report.diagnostics)
    return exits.UNDETERMINED if report.diagnostics else code


def print_remarks(notes: Iterable[str], diagnostics: Sequence[object] = ()) -> None:
    """Print the notes on stderr, then the first diagnostics as warnings."""
    for note in notes:
        output.note(note)
    for diagnostic in diagnostics[:_MOST_WARNINGS]:
        output.warning(str(diagnostic))
    if len(diagnostics) > _MOST_WARNINGS:
        rest = counted(len(diagnostics) - _MOST_WARNINGS, "more problem")
        output.warning(f"and {rest}; --json lists them")


def exit_code_of(verdicts: Collection["Verdict"]) -> int:
    """The exit code for the worst verdict. An unrecognized send outranks an undecided one."""
    from machoscope.model.resolution import Verdict

    if Verdict.UNRECOGNIZED in verdicts:
        return exits.NEGATIVE
    if Verdict.DYNAMIC in verdicts or Verdict.EXTERNAL in verdicts:
        return exits.UNDETERMINED
    return exits.SUCCESS
