"""Clean-ups that also run when a signal ends the process, which skips every `finally`."""

import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress

# Each has the process that registered it, since a forked worker inherits the list.
_pending: list[tuple[int, Callable[[], object]]] = []


@contextmanager
def cleaning_up(action: Callable[[], object]) -> Iterator[None]:
    """Run `action` after the block, or on a signal within it. It must bear being run twice."""
    entry = os.getpid(), action
    _pending.append(entry)
    try:
        yield
    finally:
        with suppress(OSError):
            action()
        _pending.remove(entry)


def run_cleanups() -> None:
    """Run what is pending, newest first, because the process is about to end."""
    for owner, action in reversed(_pending):
        if owner == os.getpid():
            with suppress(OSError):
                action()
