"""The console script. It readies the process before anything slow is imported."""

import gc
import io
import os
import signal
import sys
from collections.abc import Callable
from contextlib import suppress

from . import exits

_ENDING_SIGNALS = ("SIGINT", "SIGTERM", "SIGHUP")
# A helper process stands idle while the thread that feeds it waits for its turn.
_SECONDS_PER_THREAD = 0.0005
# By command, what a helper needs for its first task, and for its second.
_HELPER_MODULES = {
    "callers": ("lief",),
    "check": ("machoscope.features.check.apply",),
    "decompile": ("lief",),
    "disasm": ("lief",),
    "dump": ("lief", "machoscope.features.dump.encoding"),
    "sends": ("lief", "machoscope.analysis.dataflow.analysis"),
    "size": ("machoscope.features.size.unused_bytes",),
}
_SEARCH_THE_CODE = ("callers", "decompile", "disasm")


def run() -> None:
    """Run the command line, and end the process."""
    _end_on_signals(clean_up=lambda: None)
    from machoscope.base.cleanup import run_cleanups

    _end_on_signals(clean_up=run_cleanups)
    _mend_streams()
    # The model is long-lived and free of garbage, so collecting only rescans it.
    gc.disable()
    sys.setswitchinterval(_SECONDS_PER_THREAD)
    # numpy's linear algebra is never used, and would start a busy thread for each core.
    os.environ["OPENBLAS_NUM_THREADS"] = "1"
    with suppress(ImportError, MemoryError, OSError):  # the command meets it again, and tells
        _start_a_helper(*sys.argv[1:])
    from .main import run_command

    exit_code = run_command()
    run_cleanups()
    # Freeing millions of records one by one can take as long as reading them did.
    os._exit(exit_code)


def _start_a_helper(command: str = "", *arguments: str) -> None:
    """For a large input, it imports its part while this process imports its own."""
    from machoscope.base.limits import LARGE_FILE_BYTES

    modules = _HELPER_MODULES.get(command, ())
    sizes = (os.path.getsize(path) for path in arguments if os.path.isfile(path))
    # A folder has many small images, which are not worth a message each.
    has_folder = "lief" not in modules and any(map(os.path.isdir, arguments))
    if modules and (has_folder or max(sizes, default=0) > LARGE_FILE_BYTES):
        from machoscope.base.workers import start_early

        start_early(modules)
        if command in _SEARCH_THE_CODE:
            import numpy  # noqa: F401 - this process would otherwise wait for the helper


def _end_on_signals(clean_up: Callable[[], None]) -> None:
    """Leave from within the handler.

    An exception would surface at any line: lief aborts on one while it is imported, and a
    callback from the emulator loses it.
    """

    def leave(number: int, frame: object) -> None:
        clean_up()
        if number == signal.SIGINT:
            os._exit(exits.INTERRUPTED)
        signal.signal(number, signal.SIG_DFL)
        signal.raise_signal(number)
        os._exit(128 + number)  # a container's first process survives that

    for number in signal.Signals:
        if number.name in _ENDING_SIGNALS and signal.getsignal(number) != signal.SIG_IGN:
            signal.signal(number, leave)


def _mend_streams() -> None:
    """Stand in for closed streams, whose numbers the next files to be opened would take.

    Input and output are opened the wrong way round, so that using them is still an error.
    """
    if sys.stdin is None:
        sys.stdin = os.fdopen(os.open(os.devnull, os.O_WRONLY), "r")
    if sys.stdout is None:
        sys.stdout = os.fdopen(os.open(os.devnull, os.O_RDONLY), "w")
    if sys.stderr is None:
        sys.stderr = os.fdopen(os.open(os.devnull, os.O_WRONLY), "w", errors="backslashreplace")
    # Under PYTHONUNBUFFERED, a write that only partly fits on the disk would raise nothing.
    if isinstance(sys.stdout.buffer, io.RawIOBase):
        encoding, errors = sys.stdout.encoding, sys.stdout.errors
        sys.stdout = os.fdopen(os.dup(sys.stdout.fileno()), "w", encoding=encoding, errors=errors)
