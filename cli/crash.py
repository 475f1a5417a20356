"""`machoscope crash`: its options and its output."""

from collections.abc import Iterator

import click

import machoscope
from machoscope.base.text import counted, file_name
from machoscope.features.crash.frames import CrashFrame
from machoscope.features.crash.report import CrashReport
from machoscope.model.demangling import readable_name
from machoscope.model.keys import KeyResolution
from machoscope.model.locations import function_label, function_name
from machoscope.model.resolution import Resolution
from machoscope.model.sends import SendSite
from machoscope.workspace.programs import LoadOptions

from . import exits, output, results
from .options import PATH, dsym_option, loads
from .output import BAD, DIM, HEADING, NAME, Line, Span
from .progress import PROGRESS
from .render.keys import iter_key_resolution
from .render.places import source_text
from .render.resolution import one_line

_MOST_CANDIDATES = 20


@click.command("crash")
@click.argument("report", type=PATH)
@click.argument("paths", nargs=-1, type=PATH, metavar="[PATH]...")
@dsym_option
@loads
def command(
    load: LoadOptions, as_json: bool, report: str, paths: tuple[str, ...], dsyms: tuple[str, ...]
) -> int:
    """Go from a crash report to the send that failed, and its line.

    REPORT is an .ips file, a .crash file or a console log; - is stdin. It exits 0 if it can tell
    what failed, or that dispatch was not the cause, and 3 if it cannot.

    \b
    Examples:
      machoscope crash report.ips My.app --dsym My.app.dSYM
      pbpaste | machoscope crash - My.app
    """
    explanation = machoscope.crash(
        report, *paths, dsyms=dsyms, code_progress=PROGRESS.update_code, **load
    )
    code = exits.SUCCESS if explanation.explained else exits.UNDETERMINED
    return results.present(
        explanation, as_json, results.content_of(explanation), _iter_crash(explanation), code
    )


def _iter_crash(report: CrashReport) -> Iterator[Line]:
    blocks = (
        _iter_summary(report),
        _iter_key(report),
        _iter_candidates(report),
        _iter_frames(report),
    )
    return output.separated(filter(None, map(list, blocks)))


def _place(send: SendSite) -> str:
    where = source_text(send.source) or f"{file_name(send.image)} at {send.address:#x}"
    return f"{send.label}  {where}"


def _iter_summary(report: CrashReport) -> Iterator[Line]:
    exception, result = report.exception, report.resolution
    signal = f" ({exception.signal})" if exception.signal else ""
    title = exception.name or (exception.type and exception.type + signal)
    headline = ": ".join(filter(None, (title, exception.reason))) or "A crash"
    yield from output.paragraph(headline, style=f"bold {BAD}")
    call = report.last_call
    rows = [
        ("selector", report.selector),
        ("sent by" if report.certain else "likely from", report.send and _place(report.send)),
        ("last call", call and f"{call.message} in {_place(call)}"),
        ("expected", " or ".join(map(readable_name, report.expected))),
        ("came from", report.origin),
        ("got", report.received and readable_name(report.received)),
        ("lookup", output.plain(one_line(result)) if isinstance(result, Resolution) else None),
    ]
    for label, value in rows:
        if value:
            yield [(f"  {label:13}", DIM), value]
    if report.cause or report.remarks:
        yield ""
    if report.cause:
        yield from output.paragraph(f"Likely cause: {report.cause.text}", style=HEADING)
    for remark in report.remarks:
        yield from output.paragraph(remark)


def _iter_key(report: CrashReport) -> Iterator[Line]:
    if isinstance(report.resolution, KeyResolution):
        yield from iter_key_resolution(report.resolution)


def _iter_candidates(report: CrashReport) -> Iterator[Line]:
    if report.candidates:
        yield f"It can {'also ' if report.send else ''}have been", HEADING
    for send in report.candidates[:_MOST_CANDIDATES]:
        yield f"  {send.message} in {_place(send)}" + ("  (guarded)" if send.guarded else "")
    if rest := report.candidates[_MOST_CANDIDATES:]:
        yield f"  and {counted(len(rest), 'more send')}; --json lists them", DIM


def _function(frame: CrashFrame) -> str:
    if frame.function:
        return function_label(frame.function, frame.role)
    if frame.image and frame.image_offset is not None:
        return f"+ {frame.image_offset:#x}"
    return "?" if frame.runtime_address is None else f"{frame.runtime_address:#x}"


def _iter_rows(frame: CrashFrame) -> Iterator[list[Span]]:
    style = NAME if frame.is_own else DIM
    start: list[Span] = [(f"{frame.index:>4}  ", DIM), frame.image or "?"]
    if frame.source is None:
        place = f"  {frame.address:#x}" if frame.address is not None else ""
        yield [*start, (_function(frame) + place, style)]
        return
    *inlined, outer = frame.source, *frame.source.inlined_into
    for inner in inlined:
        name = function_name(inner.function or "?")
        yield [*start, (f"{name}  {file_name(inner.file)}:{inner.line}  (inlined)", style)]
    yield [*start, (f"{_function(frame)}  {file_name(outer.file)}:{outer.line}", style)]


def _iter_frames(report: CrashReport) -> Iterator[Line]:
    if report.frames:
        yield "Frames", HEADING
        rows = [row for frame in report.frames for row in _iter_rows(frame)]
        width = max(len(output.text_of(image)) for _, image, _ in rows)
        for index, image, function in rows:
            yield [index, image, " " * (width - len(output.text_of(image)) + 2), function]
