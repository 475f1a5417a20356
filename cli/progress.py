"""Name the work in hand on stderr, if that is a terminal and the work proves long."""

import sys
from time import monotonic
from typing import TYPE_CHECKING

from machoscope.base.text import file_name, printable

if TYPE_CHECKING:
    from rich.status import Status

_PATIENCE_SECONDS = 0.7


class Progress:
    def __init__(self) -> None:
        self._started: float | None = None
        self._status: Status | None = None
        self._count = 0

    def update(self, path: str) -> None:
        self._count += 1
        if self._started is None:
            self._started = monotonic()
        if monotonic() - self._started < _PATIENCE_SECONDS or not sys.stderr.isatty():
            return
        from rich.console import Console
        from rich.text import Text

        if self._status is None:
            self._status = Console(stderr=True).status("")
            self._status.start()
        self._status.update(Text(f"reading ({self._count:,}) {printable(file_name(path))}"))

    def stop(self) -> None:
        """Clear the line, before anything else is printed."""
        if self._status is not None:
            self._status.stop()
        self._started, self._status, self._count = None, None, 0


PROGRESS = Progress()
