"""The story of a crash."""

from collections.abc import Iterator

from machoscope.base.demangling import readable_function, readable_name
from machoscope.base.text import counted, file_name
from machoscope.crashes.frames import CrashFrame
from machoscope.crashes.story import CrashReport
from machoscope.model.keys import KeyResolution
from machoscope.model.resolution import Resolution
from machoscope.model.sends import SendSite

from .. import output
from ..output import BAD, DIM, HEADING, NAME, Line, Span
from .keys import iter_key_resolution
from .resolution import one_line
from .sends import sender_of, source_text

_MOST_CANDIDATES = 20


def iter_crash(story: CrashReport) -> Iterator[Line]:
    blocks = (_iter_summary(story), _iter_key(story), _iter_candidates(story), _iter_frames(story))
    return output.separated(filter(None, map(list, blocks)))


def _place(send: SendSite) -> str:
    where = source_text(send.source) or f"{file_name(send.image)} at {send.address:#x}"
    return f"{readable_function(sender_of(send))}  {where}"


def _iter_summary(story: CrashReport) -> Iterator[Line]:
    exception, result = story.exception, story.resolution
    signal = f" ({exception.signal})" if exception.signal else ""
    title = exception.name or (exception.type and exception.type + signal)
    headline = ": ".join(filter(None, (title, exception.reason))) or "A crash"
    yield from output.paragraph(headline, style=f"bold {BAD}")
    call = story.last_call
    rows = [
        ("selector", story.selector),
        ("sent by" if story.certain else "likely from", story.send and _place(story.send)),
        ("last call", call and f"{call.message} in {_place(call)}"),
        ("expected", " or ".join(map(readable_name, story.expected))),
        ("came from", story.origin),
        ("got", story.received and readable_name(story.received)),
        ("lookup", output.plain(one_line(result)) if isinstance(result, Resolution) else None),
    ]
    for label, value in rows:
        if value:
            yield [(f"  {label:13}", DIM), value]
    if story.cause or story.remarks:
        yield ""
    if story.cause:
        yield from output.paragraph(f"Likely cause: {story.cause.text}", style=HEADING)
    for remark in story.remarks:
        yield from output.paragraph(remark)


def _iter_key(story: CrashReport) -> Iterator[Line]:
    if isinstance(story.resolution, KeyResolution):
        yield from iter_key_resolution(story.resolution)


def _iter_candidates(story: CrashReport) -> Iterator[Line]:
    if story.candidates:
        yield f"It can {'also ' if story.send else ''}have been", HEADING
    for send in story.candidates[:_MOST_CANDIDATES]:
        yield f"  {send.message} in {_place(send)}" + ("  (guarded)" if send.guarded else "")
    if rest := story.candidates[_MOST_CANDIDATES:]:
        yield f"  and {counted(len(rest), 'more send')}; --json lists them", DIM


def _function(frame: CrashFrame) -> str:
    if frame.function:
        return frame.function
    if frame.within:
        return f"a block in {frame.within}"
    if frame.function_address is not None:
        return f"a function at {frame.function_address:#x}"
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
        name = readable_function(inner.function or "?")
        yield [*start, (f"{name}  {file_name(inner.file)}:{inner.line}  (inlined)", style)]
    yield [*start, (f"{_function(frame)}  {file_name(outer.file)}:{outer.line}", style)]


def _iter_frames(story: CrashReport) -> Iterator[Line]:
    if story.frames:
        yield "Frames", HEADING
        rows = [row for frame in story.frames for row in _iter_rows(frame)]
        width = max(len(output.text_of(image)) for _, image, _ in rows)
        for index, image, function in rows:
            yield [index, image, " " * (width - len(output.text_of(image)) + 2), function]
