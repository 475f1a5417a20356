"""All that reaches stdout and stderr. Text from a binary is made inert here."""

import os
import sys
from bisect import bisect_left
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from itertools import islice

from machoscope.base.errors import InputError
from machoscope.base.text import printable

from .progress import PROGRESS

# A span is plain text, or (text, rich style). A line is a span, or a list of them.
Span = str | tuple[str, str]
Line = Span | list[Span]

NAME = "bold cyan"
HEADING = "bold"
DIM = "dim"
GOOD = "green"
BAD = "red"
UNSURE = "yellow"

_LINES_PER_WRITE = 4096
_GAP = 2
_GOES_ON = " " * 4
_NARROWEST = 12
_WIDEST_IN_A_PIPE = 160


def text_of(span: Span) -> str:
    """A span's text, without its style."""
    return span if isinstance(span, str) else span[0]


def write(content: bytes | bytearray) -> None:
    """Write to stdout. Once its reader has gone the rest is dropped; the exit code still tells."""
    PROGRESS.stop()
    try:
        sys.stdout.buffer.write(content)
        sys.stdout.buffer.flush()
    except OSError as problem:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        if not isinstance(problem, BrokenPipeError):
            raise InputError("standard output", problem.strerror or str(problem)) from problem


def flush() -> None:
    """Flush stdout and stderr, even if one of them is closed or full."""
    for stream in (sys.stdout, sys.stderr):
        with suppress(OSError):
            stream.flush()


def terminal_width() -> int | None:
    """The columns of the terminal; None in a pipe, where nothing is wrapped."""
    if not sys.stdout.isatty():
        return None
    from shutil import get_terminal_size

    return get_terminal_size().columns


def plain(line: Line) -> str:
    """A line as unstyled text, with its control characters escaped."""
    return printable("".join(map(text_of, line)) if isinstance(line, list) else text_of(line))


def _painter() -> Callable[[Line], str]:
    """What turns a line into text. rich only makes the codes: its layout is too slow for lists."""
    if not sys.stdout.isatty():
        return plain
    from rich.console import Console
    from rich.style import Style

    console = Console()
    if console.color_system is None or console.no_color:
        return plain

    def paint(line: Line) -> str:
        spans = line if isinstance(line, list) else [line]
        return "".join(
            printable(span)
            if isinstance(span, str)
            else Style.parse(span[1]).render(printable(span[0]))
            for span in spans
        )

    return paint


def show(lines: Iterable[Line], encoding: str | None = None) -> None:
    """Print lines, in the terminal's encoding unless their format demands another."""
    painted = map(_painter(), lines)
    while batch := list(islice(painted, _LINES_PER_WRITE)):
        write(("\n".join(batch) + "\n").encode(encoding or sys.stdout.encoding, "backslashreplace"))


def _tell(label: str, message: str) -> None:
    PROGRESS.stop()
    with suppress(OSError):
        print(f"{label}: {printable(message)}", file=sys.stderr, flush=True)


def note(message: str) -> None:
    """Print a `note:` line on stderr."""
    _tell("note", message)


def warning(message: str) -> None:
    """Print a `warning:` line on stderr."""
    _tell("warning", message)


def error(message: str) -> None:
    """Print an `error:` line on stderr. It does not exit."""
    _tell("error", message)


def paragraph(text: str, indent: str = "", style: str = "") -> Iterator[Line]:
    """Prose, wrapped between words on a terminal."""
    lines = [indent + text]
    if width := terminal_width():
        from textwrap import wrap

        lines = wrap(
            printable(text),
            width - 1,
            initial_indent=indent,
            subsequent_indent=indent + "  ",
            break_long_words=False,
            break_on_hyphens=False,
        )
    return ((line, style) if style else line for line in lines)


def folded(spans: Sequence[Span], columns: int | None) -> Iterator[Line]:
    """One row. Where it is wider than the terminal, it goes on below, between two spans."""
    line: list[Span] = []
    width = 0
    for span in spans:
        text = text_of(span)
        if columns and width > len(_GOES_ON) and width + len(text) >= columns:
            yield line
            text = _GOES_ON + text.lstrip()
            line, width, span = [], 0, text if isinstance(span, str) else (text, span[1])
        line.append(span)
        width += len(text)
    yield line


def table(
    rows: Sequence[Sequence[Span]], right: Sequence[int] = (), indent: str = ""
) -> Iterator[Line]:
    """Aligned columns. A cell is never cut.

    On a terminal, the rest of a row goes on below a cell that is too long. In a pipe, a row is
    always one line.
    """
    texts = [[cell if isinstance(cell, str) else cell[0] for cell in row] for row in rows]
    lengths = [sorted(map(len, column)) for column in zip(*texts, strict=True)]
    columns = terminal_width()
    widths = [min(column[-1], _WIDEST_IN_A_PIPE) for column in lengths]
    if columns:
        widths = _fitted(lengths, columns - len(indent) - 1)
    for row, own_texts in zip(rows, texts, strict=True):
        line: list[Span] = []
        position, start = 0, len(indent)
        for column, (cell, text, width) in enumerate(zip(row, own_texts, widths, strict=True)):
            if text:
                place = start + width - len(text) if column in right else start
                if line and place < position + _GAP:
                    if columns:
                        yield line
                        line, position = [], 0
                    else:
                        place = position + _GAP
                line += (" " * (place - position), cell)
                position = place + len(text)
            start += width + _GAP
        yield line


def _fitted(lengths: list[list[int]], room: int) -> list[int]:
    """Widths that fit, by narrowing whichever column then has the fewest cells too long."""
    widths = [min(column[-1], room) for column in lengths]
    for _ in range(sum(widths) + _GAP * (len(widths) - 1) - room):
        narrowable = [number for number, width in enumerate(widths) if width > _NARROWEST]
        if narrowable:
            chosen = max(narrowable, key=lambda n: bisect_left(lengths[n], widths[n]))
            widths[chosen] -= 1
    return widths


def heading_row(*titles: str) -> list[Span]:
    """A table's first row, with each title in bold."""
    return [(title, HEADING) for title in titles]


def separated(blocks: Iterable[Iterable[Line]]) -> Iterator[Line]:
    """The blocks' lines, with an empty one between two blocks."""
    for number, block in enumerate(blocks):
        if number:
            yield ""
        yield from block
