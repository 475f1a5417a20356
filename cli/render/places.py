"""Places in the code, and what becomes of the sends there."""

from collections.abc import Iterator

from machoscope.base.text import file_name
from machoscope.model.resolution import Verdict
from machoscope.model.sends import Caller, SendSite
from machoscope.model.source import Source

from ..output import BAD, DIM, GOOD, HEADING, NAME, UNSURE, Line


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


def iter_headings(
    place: SendSite | Caller, previous: SendSite | Caller | None, many_images: bool
) -> Iterator[Line]:
    is_new_image = previous is None or previous.image != place.image
    if is_new_image and many_images:
        yield place.image, HEADING
    if is_new_image or (previous and previous.function_address != place.function_address):
        yield sender_of(place), NAME
