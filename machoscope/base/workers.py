"""Share jobs out among forked processes, which inherit all that this one has loaded.

Each worker has its own pipe, and no lock is shared. So whichever side dies, the other reads the
end of the pipe and stops.
"""

import os
import signal
from collections.abc import Callable, Iterable
from contextlib import ExitStack
from functools import partial
from multiprocessing.connection import Connection, Pipe, wait
from typing import NoReturn, TypeVar

from .cleanup import cleaning_up

T = TypeVar("T")


def run_in_workers(work: Callable[[int], T], jobs: Iterable[int], workers: int) -> dict[int, T]:
    """By job, the result of `work`. Raises OSError or EOFError if a worker fails in any way."""
    results: dict[int, T] = {}
    with ExitStack() as stack:
        pipes: list[Connection] = []
        for _ in range(workers):
            ours, theirs = Pipe()
            pipes.append(stack.enter_context(ours))
            with theirs:
                pid = os.fork()
                if pid == 0:
                    _serve(work, theirs, pipes)
            stack.enter_context(cleaning_up(partial(_end_worker, pid)))
        busy: dict[Connection, int] = {}
        for job in jobs:
            if len(busy) == workers:
                _collect(busy, results)
            idle = next(pipe for pipe in pipes if pipe not in busy)
            idle.send(job)
            busy[idle] = job
        while busy:
            _collect(busy, results)
    return results


def _collect(busy: dict[Connection, int], results: dict[int, T]) -> None:
    """Wait for a worker to finish its job, and take the results that are ready."""
    ready = wait(list(busy))
    for pipe in list(busy):
        if pipe in ready:
            results[busy.pop(pipe)] = pipe.recv()


def _serve(work: Callable[[int], T], pipe: Connection, inherited: list[Connection]) -> NoReturn:
    try:
        for parents_end in inherited:  # a copy held here would hide the parent's death
            parents_end.close()
        while True:
            pipe.send(work(pipe.recv()))
    finally:
        os._exit(1)


def _end_worker(pid: int) -> None:
    ended, _ = os.waitpid(pid, os.WNOHANG)
    if not ended:
        os.kill(pid, signal.SIGKILL)
        os.waitpid(pid, 0)
