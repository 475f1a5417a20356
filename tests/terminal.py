"""Run the command line in a pseudo-terminal, as a person does."""

import fcntl
import os
import pty
import re
import select
import struct
import subprocess
import sys
import termios
from contextlib import suppress
from dataclasses import dataclass

HUNG_SECONDS = 120
SHOW_PROGRESS = """
from machoscope_cli import progress
progress._PATIENCE_SECONDS = progress._SECONDS_PER_FRAME = 0
"""


@dataclass
class Shown:
    code: int
    raw: str

    @property
    def screen(self):
        """The text that stays, without its colours."""
        lines = []
        for line in re.sub(r"\x1b\[[\d;]*m", "", self.raw).split("\r\n"):
            kept = ""
            for part in line.split("\r"):
                kept = part + kept[len(part) :]
            lines.append(kept.rstrip())
        return "\n".join(lines)


def in_terminal(*arguments, columns=80, setup=SHOW_PROGRESS, keys=(), environment=None):
    """`keys` are pairs of a text to wait for, and what to type then."""
    screen, terminal = pty.openpty()
    fcntl.ioctl(terminal, termios.TIOCSWINSZ, struct.pack("4H", 24, columns, 0, 0))
    names = {k: v for k, v in os.environ.items() if k not in ("COLUMNS", "LINES", "NO_COLOR")}
    names |= {"TERM": "xterm-256color", "PYTHONIOENCODING": "utf-8", **(environment or {})}
    script = f"{setup}\nfrom machoscope_cli.start import run\nrun()"
    command = [sys.executable, "-c", script, *map(str, arguments)]
    streams = dict.fromkeys(("stdin", "stdout", "stderr"), terminal)
    shown, pending = b"", list(keys)
    with subprocess.Popen(command, env=names, **streams) as process:
        os.close(terminal)
        with suppress(OSError):  # how a terminal tells of its end
            while chunk := _read(screen, process):
                shown += chunk
                if pending and pending[0][0].encode() in shown:
                    os.write(screen, pending.pop(0)[1].encode())
    os.close(screen)
    return Shown(process.returncode, shown.decode(errors="replace"))


def _read(screen, process):
    if not select.select([screen], [], [], HUNG_SECONDS)[0]:
        process.kill()
    return os.read(screen, 1 << 16)
