"""Places in the code, and what becomes of the sends there."""

from collections.abc import Iterator

from machoscope.base.text import file_name
from machoscope.model.locations import CodeLocation
from machoscope.model.resolution import Verdict
from machoscope.model.sends import SendSite
from machoscope.model.source import Source

from ..output import BAD, DIM, GOOD, HEADING, NAME, UNSURE


def source_text(source: Source | None) -> str:
    """Such as `Cart.m:12`, with the lines into which it was inlined."""
    if source is None:
        return ""
    places = [(source.file, source.line), *((f.file, f.line) for f in source.inlined_into)]
    return " inlined at ".join(f"{file_name(file)}:{line}" for file, line in places)


def outcome_of(send: SendSite) -> tuple[str, str]:
    """Where a send lands, in a few words, and their style."""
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


def iter_headings(
    place: CodeLocation, previous: CodeLocation | None, many_images: bool
) -> Iterator[tuple[str, str]]:
    """The image and the function, where they differ from those of the place before."""
    is_new_image = previous is None or previous.image != place.image
    if is_new_image and many_images:
        yield place.image, HEADING
    if is_new_image or (previous and previous.function_address != place.function_address):
        yield place.label, NAME
