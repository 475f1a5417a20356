"""Sends, their summary, and callers."""

from collections.abc import Iterator, Sequence

from machoscope.base.text import counted, file_name
from machoscope.model.resolution import Verdict
from machoscope.model.sends import Caller, SendSite, Use
from machoscope.model.source import Source
from machoscope.query.sending import SendSummary

from .. import output
from ..output import BAD, DIM, GOOD, HEADING, NAME, UNSURE, Line, Span


def sender_of(place: SendSite | Caller) -> str:
    if place.function:
        return place.function
    unnamed = f"at {place.function_address:#x}"
    return f"a block in {place.within}, {unnamed}" if place.within else f"a function {unnamed}"


def source_text(source: Source | None) -> str:
    if source is None:
        return ""
    places = [(source.file, source.line), *((f.file, f.line) for f in source.inlined_into)]
    return " inlined at ".join(f"{file_name(file)}:{line}" for file, line in places)


def outcome_of(send: SendSite) -> tuple[str, str]:
    guarded = ", guarded" if send.guarded else ""
    if send.verdict is None:
        return f"unknown{guarded}", DIM
    if not send.verdict.lands:
        is_fault = send.verdict is Verdict.UNRECOGNIZED and not send.guarded
        return f"{send.verdict}{guarded}", BAD if is_fault else UNSURE
    if send.implementation is None:
        return f"found in a subclass or a protocol{guarded}", GOOD
    if str(send.implementation) == send.message:
        return f"found{guarded}", GOOD
    return f"found in {send.implementation}{guarded}", GOOD


def _iter_headings(
    place: SendSite | Caller, previous: SendSite | Caller | None, many_images: bool
) -> Iterator[Line]:
    is_new_image = previous is None or previous.image != place.image
    if is_new_image and many_images:
        yield place.image, HEADING
    if is_new_image or (previous and previous.function_address != place.function_address):
        yield sender_of(place), NAME


def iter_sends(sends: Sequence[SendSite]) -> Iterator[Line]:
    many_images, previous = len({send.image for send in sends}) > 1, None
    columns = output.terminal_width()
    for send in sends:
        yield from _iter_headings(send, previous, many_images)
        outcome, style = outcome_of(send)
        line: list[Span] = [(f"  {send.address:#x}", DIM), f"  {send.message}"]
        line.append((f"  {outcome}", style))
        if send.receiver:
            line.append((f"  ({send.receiver.evidence})", DIM))
        if send.source:
            line.append((f"  {source_text(send.source)}", DIM))
        yield from output.folded(line, columns)
        previous = send


def iter_summary(summary: SendSummary) -> Iterator[Line]:
    def row(label: str, count: int) -> list[Span]:
        return [label, f"{count:>9,}", f"{count / max(summary.total, 1):6.1%}"]

    yield counted(summary.total, "send"), HEADING
    yield from output.table(
        [
            row("selector known", summary.selector_known),
            row("receiver known", summary.receiver_known),
            *(row(f"  by {evidence}", count) for evidence, count in summary.evidence.items()),
            *(row(verdict, count) for verdict, count in summary.verdicts.items()),
            row("unrecognized and unguarded", summary.unguarded_unrecognized),
        ]
    )


def iter_callers(callers: Sequence[Caller]) -> Iterator[Line]:
    many_images, previous = len({caller.image for caller in callers}) > 1, None
    columns = output.terminal_width()
    for caller in callers:
        yield from _iter_headings(caller, previous, many_images)
        what = f'"{caller.what}"' if caller.use is Use.STRING else caller.what
        line: list[Span] = [(f"  {caller.address:#x}", DIM), f"  {what}"]
        if not caller.certain:
            line.append(("  may land there", UNSURE))
        if caller.source:
            line.append((f"  {source_text(caller.source)}", DIM))
        yield from output.folded(line, columns)
        previous = caller
