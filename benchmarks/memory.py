"""The memory of a command and of all its helpers together. It needs Linux's /proc."""

import subprocess
import time
from contextlib import suppress
from pathlib import Path

_SECONDS_BETWEEN_LOOKS = 0.1


def _resident_bytes(process: int) -> int:
    """Its own and its children's. A page that several of them map counts for each."""
    with suppress(OSError, KeyError):  # it has ended
        folder = Path(f"/proc/{process}")
        status = dict(line.split(":", 1) for line in (folder / "status").read_text().splitlines())
        children = " ".join(path.read_text() for path in folder.glob("task/*/children")).split()
        own = int(status["VmRSS"].split()[0]) * 1024
        return own + sum(_resident_bytes(int(child)) for child in children)
    return 0


def peak_megabytes(running: subprocess.Popen[bytes]) -> float:
    """Watch it until it ends."""
    peak = 0
    while running.poll() is None:
        peak = max(peak, _resident_bytes(running.pid))
        time.sleep(_SECONDS_BETWEEN_LOOKS)
    return peak / 1e6
