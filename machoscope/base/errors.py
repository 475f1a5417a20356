"""The one exception family."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager


class MachoscopeError(Exception):
    """Base of every error that input or a request can cause.

    `notes` and `diagnostics` are what a command had learned of its inputs when it failed.
    """

    notes: Sequence[str] = ()
    diagnostics: Sequence[object] = ()


class InputError(MachoscopeError):
    """A file cannot be read or written."""

    def __init__(self, path: object, cause: str) -> None:
        super().__init__(f"{path}: {cause}")
        self.path = str(path)
        self.cause = cause


class UnknownNameError(MachoscopeError):
    """No class, category or protocol has the name that was asked for."""

    def __init__(self, message: str, suggestions: Sequence[str] = ()) -> None:
        hint = f"; did you mean {' or '.join(suggestions)}?" if suggestions else ""
        super().__init__(message + hint)
        self.suggestions = tuple(suggestions)


class RequestError(MachoscopeError):
    """A request is malformed, or cannot be met with what is installed."""


class FormatError(MachoscopeError):
    """Bytes are not what the format demands. Callers add the file's name."""


class EncryptedError(FormatError):
    """The bytes that were asked for are ciphertext."""


@contextmanager
def needing_extra(extra: str, purpose: str) -> Iterator[None]:
    """Turn a failed import in the block into advice on which extra to install."""
    try:
        yield
    except ModuleNotFoundError as error:
        advice = f"install the extra `{extra}`: pip install '.[{extra}]' in machoscope's checkout"
        raise RequestError(f"{purpose} needs {error.name}; {advice}") from error
