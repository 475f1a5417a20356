"""Name the work in hand on stderr, if that is a terminal and the work proves long."""

import os
import sys
from contextlib import ExitStack
from time import monotonic
from typing import TYPE_CHECKING

from machoscope.base.cleanup import cleaning_up
from machoscope.base.text import file_name, printable

if TYPE_CHECKING:
    from rich.status import Status

_PATIENCE_SECONDS = 0.7
_BAR_WIDTH = 20
_CLEAR_LINE_AND_SHOW_CURSOR = b"\r\x1b[2K\x1b[?25h"


class Progress:
    def __init__(self) -> None:
        self._started: float | None = None
        self._status: Status | None = None
        self._count = 0
        self._showing = ExitStack()

    def update(self, path: str) -> None:
        self._count += 1
        self._show(f"reading ({self._count:,}) {printable(file_name(path))}")

    def update_code(self, path: str, done: int, total: int) -> None:
        bar = ("#" * (_BAR_WIDTH * done // total)).ljust(_BAR_WIDTH, ".")
        self._show(f"[{bar}] {done:,} of {total:,} functions in {printable(file_name(path))}")

    def _show(self, text: str) -> None:
        if self._started is None:
            self._started = monotonic()
        if monotonic() - self._started < _PATIENCE_SECONDS or not sys.stderr.isatty():
            return
        from rich.console import Console
        from rich.text import Text

        if self._status is None:
            console = Console(stderr=True)
            if not console.is_dumb_terminal and not console.legacy_windows:
                self._showing.enter_context(cleaning_up(_restore_terminal))
            self._status = self._showing.enter_context(console.status(""))
        self._status.update(Text(text))

    def stop(self) -> None:
        """Clear the line, before anything else is printed."""
        self._showing.close()
        self._started, self._status, self._count = None, None, 0


def _restore_terminal() -> None:
    """Bypass rich and the stream's buffer: a signal may have come in the middle of either."""
    os.write(2, _CLEAR_LINE_AND_SHOW_CURSOR)


PROGRESS = Progress()
