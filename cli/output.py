"""All that reaches stdout and stderr. Text from a binary is made inert here."""

import os
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from itertools import islice

from machoscope.base.text import printable
from machoscope.errors import InputError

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


def text_of(span: Span) -> str:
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


def show(lines: Iterable[Line]) -> None:
    painted = map(_painter(), lines)
    while batch := list(islice(painted, _LINES_PER_WRITE)):
        write(("\n".join(batch) + "\n").encode(sys.stdout.encoding, "backslashreplace"))


def _tell(label: str, message: str) -> None:
    PROGRESS.stop()
    with suppress(OSError):
        print(f"{label}: {printable(message)}", file=sys.stderr, flush=True)


def note(message: str) -> None:
    _tell("note", message)


def warning(message: str) -> None:
    _tell("warning", message)


def error(message: str) -> None:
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


def table(
    rows: Sequence[Sequence[Span]], right: Sequence[int] = (), indent: str = ""
) -> Iterator[Line]:
    """Aligned columns. A cell is never cut: a long one pushes the rest of its row along."""
    widths = [max(map(len, map(text_of, column))) for column in zip(*rows, strict=True)]
    room = (terminal_width() or 120) - len(indent) - 2 * len(widths) + 1
    while widths and sum(widths) > room and max(widths) > 16:
        widths[widths.index(max(widths))] = max(max(widths) - 1 - (sum(widths) - room) // 4, 16)
    for row in rows:
        line: list[Span] = []
        owed = len(indent) - 2
        for column, (cell, width) in enumerate(zip(row, widths, strict=True)):
            spare = width - len(text_of(cell))
            owed += 2 + (spare if column in right else 0)
            if spare != width:
                gap = max(owed, 2 if line else 0)
                line += (" " * gap, cell)
                owed -= gap
            owed += 0 if column in right else spare
        yield line


def heading_row(*titles: str) -> list[Span]:
    return [(title, HEADING) for title in titles]


def separated(blocks: Iterable[Iterable[Line]]) -> Iterator[Line]:
    """The blocks' lines, with an empty one between two blocks."""
    for number, block in enumerate(blocks):
        if number:
            yield ""
        yield from block
