"""Share work out between this process and helpers, in the same way on every system."""

import os
import pickle
import sys
import threading
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from functools import partial
from queue import SimpleQueue
from typing import Any, TypeVar

from .helper import Helper, receive, send
from .mapping import Contents, part_of

J = TypeVar("J")
T = TypeVar("T")
# Given a file's contents in a helper, it makes the function that does a job there. That gives None
# to leave the job, and all that the helper would do next, to this process.
Prepare = Callable[[Contents], Callable[[J], bytes | None]]

_MOST_CORES = 8
# The second job waits in the pipe, so that a helper need not wait for this process's threads.
_JOBS_AHEAD = 2


def usable_cores() -> int:
    """How many processes may work at once: the cores that this one may use, up to a cap."""
    cores = len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count()
    return min(cores or 1, _MOST_CORES)


_idle: list[Helper] = []
# Those under way. In a helper, that is its own.
_errands: set[object] = set()
if sys.platform != "win32":
    os.register_at_fork(after_in_child=_idle.clear)


def start_early(modules: Sequence[str]) -> None:
    """Start a helper for the tasks that are likely to come."""
    if usable_cores() > 1:
        with suppress(OSError):
            _idle.append(Helper(modules))


def ask_early_helper(module: str, work: Callable[[], T]) -> T | None:
    """What `work` gives in a helper that has imported the module, which this process has not.

    None if there is no such helper, or if it fails.
    """
    if module in sys.modules or not (_idle and module in _idle[-1].modules):
        return None
    jobs = SharedJobs([partial(_pickled, work)])
    jobs.feed(_prepare_to_call, b"")
    answer = next(jobs.iter_results(lambda work: None, bytes))
    return pickle.loads(answer) if answer else None


def _pickled(work: Callable[[], object]) -> bytes:
    return pickle.dumps(work())


class SharedJobs:
    """This process takes the jobs from the front, and its helpers take them from the back.

    So what this process logs comes in the same order however many cores there are. A job whose
    helper died, or never started as in a sandbox, is done here.
    """

    def __init__(self, jobs: Sequence[Any]) -> None:
        self._jobs = jobs
        self._waiting = deque(range(len(jobs)))
        self._finished: SimpleQueue[tuple[int, bytes | None]] = SimpleQueue()

    @property
    def taken(self) -> int:
        """How many of the jobs are done, or under way."""
        return len(self._jobs) - len(self._waiting)

    def call_for_help(self, prepare: Prepare[J], contents: Contents, most: int) -> None:
        """Start up to `most` helpers. `prepare` and the jobs are sent by pickle."""
        # Each errand keeps a core busy, and its helper shares the spare ones with this process.
        spare = usable_cores() // (1 + len(_errands)) - 1
        for _ in range(min(most, spare)):
            with suppress(RuntimeError):  # no thread may be started
                threading.Thread(target=self.feed, args=(prepare, contents), daemon=True).start()

    def iter_results(self, do: Callable[[J], T], decode: Callable[[bytes], T]) -> Iterator[T]:
        """Each job's result in order: from `do`, or decoded from what a helper gave."""
        own = 0
        try:
            while _take(self._waiting.popleft) is not None:
                yield do(self._jobs[own])
                own += 1
        finally:
            self._waiting.clear()
        helped: dict[int, bytes | None] = {}
        for number in range(own, len(self._jobs)):
            while number not in helped:
                helped.update([self._finished.get()])
            encoded = helped.pop(number)
            yield decode(encoded) if encoded else do(self._jobs[number])

    def iter_as_done(self, do: Callable[[J], T], decode: Callable[[bytes], T]) -> Iterator[T]:
        """The same results in no fixed order, so that those of the helpers do not pile up."""
        left, failed = len(self._jobs), []
        try:
            while left:
                if self._finished.empty() and (own := _take(self._waiting.popleft)) is not None:
                    yield do(self._jobs[own])
                else:
                    number, encoded = self._finished.get()
                    if encoded:
                        yield decode(encoded)
                    else:
                        failed.append(number)
                left -= 1
        finally:
            self._waiting.clear()
        yield from (do(self._jobs[number]) for number in sorted(failed))

    def feed(self, prepare: Prepare[J], contents: Contents) -> None:
        """Hand jobs to one helper, until none is left or it fails."""
        helper = None
        given: deque[int] = deque()
        try:
            helper = _take(_idle.pop) or Helper()
            part = part_of(contents)
            send(helper.requests, pickle.dumps((prepare, self._jobs, part)))
            send(helper.requests, b"" if part else contents)
            receive(helper.results)  # it gets no job until it is ready, lest one wait for it
            self._hand_out(helper, given)
            send(helper.requests, b"")
            if part:  # it would hold on to much of the memory that so large a file took
                helper.end()
            else:
                _idle.append(helper)
        except (OSError, EOFError, MemoryError):
            if helper:
                helper.end()
        finally:
            for number in given:
                self._finished.put((number, None))

    def _hand_out(self, helper: Helper, given: deque[int]) -> None:
        while True:
            while len(given) < _JOBS_AHEAD and (number := _take(self._waiting.pop)) is not None:
                given.append(number)
                send(helper.requests, b"%d" % number)
            if not given:
                return
            result = receive(helper.results)
            self._finished.put((given.popleft(), result))


class Errand(SharedJobs):
    """One piece of work that a helper does, while this process does another."""

    def __init__(self, work: Callable[[], bytes | None]) -> None:
        super().__init__([work])
        with suppress(OSError):  # the working folder has gone
            prepare = partial(_prepare_for_an_errand, os.getcwd(), dict(os.environ))
            self.call_for_help(prepare, b"", 1)

    def feed(self, prepare: Prepare[J], contents: Contents) -> None:
        _errands.add(self)
        try:
            super().feed(prepare, contents)
        finally:
            _errands.discard(self)

    def result(self) -> bytes | None:
        """What `work` gave. None if no helper has taken it, or it failed there."""
        return next(self.iter_results(lambda work: None, bytes))


def _prepare_for_an_errand(
    folder: str, environment: dict[str, str], contents: Contents
) -> Callable[[Callable[[], bytes | None]], bytes | None]:
    # The work opens files by name, and this helper may date from before a change of folder.
    os.chdir(folder)
    os.environ.clear()
    os.environ.update(environment)
    return _run_an_errand


def _run_an_errand(work: Callable[[], bytes | None]) -> bytes | None:
    _errands.add(work)
    try:
        return work()
    finally:
        _errands.discard(work)


def _prepare_to_call(contents: Contents) -> Callable[[Callable[[], bytes | None]], bytes | None]:
    return lambda work: work()


def _take(pop: Callable[[], T]) -> T | None:
    """Asking first whether anything is left would race with the other threads."""
    try:
        return pop()
    except IndexError:
        return None
