"""A helper process: its start, its pipes and its loop.

A helper is a new Python process, since forking is unsafe on macOS and absent on Windows. It is
not one of `multiprocessing`, which would run the `__main__` of a library's user once more. It has
only its own two pipes, so it ends when this process does. Between tasks it waits for the next.
"""

import atexit
import gc
import os
import pickle
import sys
from collections.abc import Sequence
from contextlib import suppress
from importlib import import_module
from typing import IO

from .cleanup import at_the_end
from .mapping import Contents

# It has to run this very copy of the package, and nothing from the working folder.
_START = f"import sys; sys.path[:] = sys.argv[2:]; from {__name__} import serve; serve()"
_LENGTH_BYTES = 8
# After each read from a pipe, its thread has to wait for its turn again.
_PIPE_BYTES = 1 << 20


class Helper:
    """Raises OSError if it cannot start. It imports one of the `modules` before each task."""

    def __init__(self, modules: Sequence[str] = ()) -> None:
        from subprocess import DEVNULL, PIPE, Popen

        if not os.path.basename(sys.executable or "").lower().startswith("python"):
            raise OSError("Python runs inside another program")
        command = [sys.executable, "-c", _START, ",".join(modules), *sys.path]
        self._process = Popen(
            command, stdin=PIPE, stdout=PIPE, stderr=DEVNULL, pipesize=_PIPE_BYTES
        )
        assert self._process.stdin and self._process.stdout
        self.requests, self.results = self._process.stdin, self._process.stdout
        self.modules = modules
        atexit.register(self.end)
        at_the_end(self._process.kill)  # a busy one would not notice that its pipes have closed

    def end(self) -> None:
        """Kill it, and close its pipes."""
        with suppress(OSError), self._process:
            self._process.kill()


def send(pipe: IO[bytes], content: Contents) -> None:
    """Write one message."""
    pipe.write(len(content).to_bytes(_LENGTH_BYTES))
    pipe.write(content)
    pipe.flush()


def receive(pipe: IO[bytes]) -> bytes:
    """Read one message. Raises EOFError if the other process has gone."""
    header = pipe.read(_LENGTH_BYTES)
    content = pipe.read(int.from_bytes(header))
    if len(header) < _LENGTH_BYTES or len(content) < int.from_bytes(header):
        raise EOFError
    return content


def serve() -> None:
    """A helper's whole life. It ends on an error, as when its pipes close."""
    gc.disable()
    modules = sys.argv[1].split(",") if sys.argv[1] else []
    while True:
        if modules:
            import_module(modules.pop(0))
            gc.freeze()  # or each collection would scan it
        _serve_task(sys.stdin.buffer, sys.stdout.buffer)
        gc.collect()


def _serve_task(requests: IO[bytes], results: IO[bytes]) -> None:
    prepare, jobs, part = pickle.loads(receive(requests))
    contents = receive(requests)
    do = prepare(part.mapped() if part else contents)
    send(results, b"")
    while number := receive(requests):
        result = do(jobs[int(number)])
        if result is None:
            sys.exit()
        send(results, result)
