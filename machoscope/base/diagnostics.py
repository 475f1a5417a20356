"""What could not be read, kept beside what could."""

from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager

from msgspec import Struct

from .errors import EncryptedError, FormatError
from .limits import MAX_DIAGNOSTICS


class Diagnostic(Struct, frozen=True):
    """Something unreadable. A result that has one is partial."""

    image: str
    message: str
    address: int | None = None

    def __str__(self) -> str:
        place = "" if self.address is None else f" (at {self.address:#x})"
        return f"{self.image}: {self.message}{place}"


class DiagnosticLog:
    """The diagnostics of one image. It grows as lazily read records turn out to be bad."""

    def __init__(self, image: str) -> None:
        self._image = image
        self._entries: dict[Diagnostic, None] = {}
        self._failures = 0

    @property
    def entries(self) -> Collection[Diagnostic]:
        """A view that cannot change the log, and that shows later entries too."""
        return self._entries.keys()

    @property
    def overflowed(self) -> bool:
        """Whether the image is so damaged that readers should stop salvaging it."""
        return self._failures > MAX_DIAGNOSTICS

    def add(self, message: str, address: int | None = None) -> None:
        """Record a problem once. Past the limit, one entry stands for all the rest."""
        self._failures += 1
        if self.overflowed:
            message = f"more than {MAX_DIAGNOSTICS} unreadable records; the rest are not listed"
            address = None
        self._entries[Diagnostic(self._image, message, address)] = None

    def extend(self, found_elsewhere: Iterable[Diagnostic]) -> None:
        """Take over diagnostics from another log, without counting them against the limit."""
        self._entries.update(dict.fromkeys(found_elsewhere))

    def failed(self, record: str, address: int | None, error: FormatError) -> None:
        """Record that `error` kept a `record` from being read."""
        # Encryption is reported once for the image, not for each record that it hides.
        if not isinstance(error, EncryptedError):
            self.add(f"{record}: {error}", address)

    @contextmanager
    def catching(self, record: str, address: int | None = None) -> Iterator[None]:
        """Log a FormatError in the block as damage to `record`, and go on after the block."""
        try:
            yield
        except FormatError as error:
            self.failed(record, address, error)
