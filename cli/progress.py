"""Name the work in hand on stderr, if that is a terminal and the work proves long.

It is one line that is written over. It needs no thread, and leaves the streams as they are.
"""

import os
import sys
from contextlib import ExitStack, suppress
from time import monotonic

from machoscope.base.cleanup import cleaning_up
from machoscope.base.text import file_name, printable

_PATIENCE_SECONDS = 0.7
_SECONDS_PER_FRAME = 0.1
_BAR_WIDTH = 20
_USUAL_COLUMNS = 80


class _Progress:
    def __init__(self) -> None:
        self._due: float | None = None
        self._count = 0
        self._width = 0
        self._showing = ExitStack()

    def update(self, path: str) -> None:
        self._count += 1
        self._show(f"reading ({self._count:,}) {file_name(path)}")

    def update_code(self, path: str, done: int, total: int) -> None:
        bar = ("#" * (_BAR_WIDTH * done // total)).ljust(_BAR_WIDTH, ".")
        self._show(f"[{bar}] {done:,} of {total:,} functions in {file_name(path)}")

    def _show(self, text: str) -> None:
        if self._due is None:
            self._due = monotonic() + _PATIENCE_SECONDS
        if monotonic() < self._due or not sys.stderr.isatty():
            return
        from rich.cells import set_cell_size

        self._due = monotonic() + _SECONDS_PER_FRAME
        if not self._width:
            self._showing.enter_context(cleaning_up(self._erase))
        with suppress(OSError):
            # A line that wrapped could not be written over.
            self._width = (os.get_terminal_size(2).columns or _USUAL_COLUMNS) - 1
            encoding = sys.stderr.encoding
            shown = printable(text).encode(encoding, "replace").decode(encoding)
            print(end=f"\r{set_cell_size(shown, self._width)}", file=sys.stderr, flush=True)

    def _erase(self) -> None:
        """Blank the line, unbuffered: a signal may have come in the middle of a write."""
        os.write(2, b"\r" + b" " * self._width + b"\r")

    def stop(self) -> None:
        """Clear the line, before anything else is printed."""
        self._showing.close()
        self._due, self._count, self._width = None, 0, 0


PROGRESS = _Progress()
