"""Name the frames of a report."""

from collections.abc import Iterator

from msgspec import Struct

from machoscope.formats.crash_reports.parsed import Parsed
from machoscope.formats.dsym.lines import SourceLines
from machoscope.model.locations import CodeLocation, function_name
from machoscope.model.source import Source
from machoscope.workspace.code import Code
from machoscope.workspace.symbolication import locate_in_dsym

from .images import Matching


class CrashFrame(Struct, kw_only=True):
    """One frame. Only one that `is_own`, in a file or a dSYM that was given, has an `address`.

    That is unslid, and in all but a crashed thread's first frame it is where a call returns to.
    The `source` is that of the call. The rest is as in a `CodeLocation`.
    """

    index: int
    image: str | None
    is_own: bool = False
    address: int | None = None
    runtime_address: int | None
    image_offset: int | None
    function: str | None
    function_address: int | None = None
    within: str | None = None
    role: str | None = None
    source: Source | None = None


def iter_frames(
    parsed: Parsed, matching: Matching, code: Code, dsyms: dict[str, SourceLines]
) -> Iterator[CrashFrame]:
    """The named frames. `dsyms` are by UUID, and serve for images that were not given."""
    for index, stated in enumerate(parsed.frames):
        frame = CrashFrame(
            index=index,
            image=stated.image_name,
            runtime_address=stated.address,
            image_offset=stated.offset,
            function=stated.symbol and function_name(stated.symbol),
        )
        back = 1 if index or parsed.thrown else 0
        lines = dsyms.get(stated.image.uuid or "") if stated.image else None
        if place := matching.place_of(stated.address):
            frame.image = place.image.name
            _fill(frame, place.address, code.locate(place.image, place.address - back))
        elif lines and stated.offset is not None:
            address = lines.text_address + stated.offset
            _fill(frame, address, locate_in_dsym(lines, frame.image or "", address - back))
        yield frame


def _fill(frame: CrashFrame, address: int, named: CodeLocation | None) -> None:
    # In a stripped image, the report's own name is that of the nearest symbol that was left.
    frame.is_own, frame.address, frame.function = True, address, None
    if named:
        frame.function, frame.function_address = named.function, named.function_address
        frame.within, frame.role, frame.source = named.within, named.role, named.source
