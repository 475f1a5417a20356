"""One function's instructions."""

from collections.abc import Iterator

from machoscope.base.text import file_name
from machoscope.views.disassembly import Disassembly, Instruction

from ..output import BAD, DIM, GOOD, NAME, UNSURE, Line, Span
from .sends import outcome_of, source_text

_MNEMONIC_WIDTH = 6
_TEXT_WIDTH = 30


def title_of(report: Disassembly) -> str:
    if report.function:
        return report.function
    return f"a block in {report.within}" if report.within else "a function"


def _comment_style(instruction: Instruction) -> str:
    styles = {outcome_of(send)[1] for send in instruction.sends}
    return next((style for style in (BAD, UNSURE, GOOD) if style in styles), "cyan")


def instruction_line(instruction: Instruction, text_width: int = _TEXT_WIDTH) -> list[Span]:
    mnemonic, _, operands = instruction.text.partition(" ")
    text = f"{mnemonic:{_MNEMONIC_WIDTH}} {operands}".rstrip()
    address = f"  {instruction.address:#x}  ", DIM
    if instruction.comment is None:
        return [address, text]
    comment = f"; {instruction.comment}", _comment_style(instruction)
    return [address, f"{text:{text_width}} ", comment]


def iter_rows(
    report: Disassembly, text_width: int = _TEXT_WIDTH
) -> Iterator[tuple[list[Span], Instruction | None]]:
    """The instructions' lines, and with no instruction, each new place in the source."""
    shown = ""
    for instruction in report.instructions:
        place = source_text(instruction.source)
        if place and place != shown:
            yield [(place, DIM)], None
            shown = place
        yield instruction_line(instruction, text_width), instruction


def iter_disassembly(report: Disassembly) -> Iterator[Line]:
    yield [
        (title_of(report), NAME),
        (f"  at {report.address:#x} in {file_name(report.image)}", DIM),
    ]
    for line, _ in iter_rows(report):
        yield line
