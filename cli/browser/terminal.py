"""Give the terminal back as it was, if a signal ends the browser."""

import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager

from machoscope.base.cleanup import cleaning_up

# Stop reporting the mouse and the focus, leave the second screen, and show the cursor.
_LEAVE = b"\x1b[?1000l\x1b[?1003l\x1b[?1006l\x1b[?1004l\x1b[<u\x1b[?1049l\x1b[?25h"


@contextmanager
def restoring_terminal() -> Iterator[None]:
    """Put the terminal's modes and screen back if a signal ends the block."""
    if sys.platform == "win32":
        yield
        return
    import termios

    modes, running = termios.tcgetattr(sys.stdin), True

    def restore() -> None:
        if running:
            os.write(sys.stdout.fileno(), _LEAVE)
            termios.tcsetattr(sys.stdin, termios.TCSANOW, modes)

    with cleaning_up(restore):
        yield
        running = False
