"""Clean-ups that also run when a signal ends the process, which skips every `finally`."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress

_pending: list[Callable[[], object]] = []


@contextmanager
def cleaning_up(action: Callable[[], object]) -> Iterator[None]:
    """Run `action` after the block, or on a signal within it. It must bear being run twice."""
    _pending.append(action)
    try:
        yield
    finally:
        with suppress(OSError):
            action()
        _pending.remove(action)


def at_the_end(action: Callable[[], object]) -> None:
    """Run `action` whenever the console script ends, which it does without `atexit`."""
    _pending.append(action)


def run_cleanups() -> None:
    """Run what is pending, newest first, because the process is about to end."""
    for action in reversed(_pending):
        with suppress(OSError):
            action()
