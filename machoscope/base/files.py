"""Reading the text files that users write, and replacing files without losing the old ones."""

import io
import os
import stat
import sys
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO

from .errors import InputError
from .limits import MAX_TEXT_FILE_BYTES, MIB
from .scratch import scratch_folder, scratch_path

StrPath = str | os.PathLike[str]
_ALSO_AN_INPUT = "it is also an input; write to another file"


@contextmanager
def reporting_os_errors(path: object) -> Iterator[None]:
    """Turn an OSError in the block into an InputError about `path`."""
    try:
        yield
    except OSError as error:
        raise InputError(path, error.strerror or str(error)) from error


def read_at_most(file: IO[bytes], limit: int) -> bytes:
    """The rest of a file, up to `limit` + 1 bytes, so that the caller can tell it is too large.

    One `read` of that size would reserve all of it, however small the file.
    """
    content = io.BytesIO()
    while chunk := file.read(min(MIB, limit + 1 - content.tell())):
        content.write(chunk)
    return content.getvalue()


def _decode_text(raw: bytes, path: object) -> str:
    try:
        return raw.decode("utf-8-sig")
    except UnicodeDecodeError as error:
        cause = f"not UTF-8 text (at byte {error.start}); save it as UTF-8"
        raise InputError(path, cause) from error


def read_text(path: StrPath) -> str:
    """A file as UTF-8 text. Raises InputError if it is unreadable, too large or not UTF-8."""
    with reporting_os_errors(path), open(path, "rb") as file:
        return _decode_text(_bytes_of(file, path), path)


def _bytes_of(file: IO[bytes], path: object) -> bytes:
    raw = read_at_most(file, MAX_TEXT_FILE_BYTES)
    if len(raw) > MAX_TEXT_FILE_BYTES:
        raise InputError(path, f"larger than the limit of {MAX_TEXT_FILE_BYTES // MIB} MiB")
    return raw


def shown_path(path: str) -> str:
    """A path as messages name it, with `-` spelled out."""
    return "standard input" if path == "-" else path


def read_file_or_stdin(path: str) -> bytes:
    """The bytes of a text file; `-` is standard input."""
    with reporting_os_errors(shown_path(path)):
        if path == "-":
            return _bytes_of(sys.stdin.buffer, shown_path(path))
        with open(path, "rb") as file:
            return _bytes_of(file, path)


def read_text_or_stdin(path: str) -> str:
    """The same as UTF-8 text."""
    return _decode_text(read_file_or_stdin(path), shown_path(path))


def iter_script_lines(text: str) -> Iterator[tuple[int, str]]:
    """The numbered lines that are neither blank nor a `#` comment."""
    numbered = enumerate(map(str.strip, text.splitlines()), 1)
    return ((number, line) for number, line in numbered if line and not line.startswith("#"))


def file_identity(path: StrPath, status: os.stat_result) -> object:
    """What all the names of one file share. Some file systems on Windows number no files."""
    if status.st_ino == 0:
        return os.path.normcase(os.path.realpath(path))
    return status.st_dev, status.st_ino


def refuse_to_replace(output: StrPath, inputs: Iterable[StrPath]) -> None:
    """Raise InputError if the output is one of the inputs, under any name."""
    if not os.path.isfile(output):
        return
    identity = file_identity(output, os.stat(output))
    for path in inputs:
        if os.path.exists(path) and file_identity(path, os.stat(path)) == identity:
            raise InputError(output, _ALSO_AN_INPUT)


def refuse_to_replace_stdin(output: StrPath) -> None:
    """Raise InputError if the output is the file that standard input is redirected from."""
    with suppress(OSError):  # no output yet, or an input that is no file
        status = os.fstat(sys.stdin.fileno())
        is_numbered_file = stat.S_ISREG(status.st_mode) and status.st_ino != 0
        if is_numbered_file and os.path.samestat(status, os.stat(output)):
            raise InputError(output, _ALSO_AN_INPUT)


def write_output(path: StrPath, content: bytes, inputs: Iterable[StrPath]) -> None:
    """Write a command's output, unless that would replace one of its inputs."""
    refuse_to_replace(path, inputs)
    write_atomically(path, content)


def write_folder(folder: StrPath, files: Mapping[str, bytes]) -> None:
    """Write files into a folder, all aside before any is moved into place. Others stay."""
    with reporting_os_errors(folder):
        os.makedirs(folder, exist_ok=True)
        modes = {name: _mode_to_keep(Path(folder, name)) for name in files}
        with scratch_folder(Path(folder)) as scratch:
            for name, content in files.items():
                _write_new(scratch / name, content, modes[name])
            for name in files:
                os.replace(scratch / name, Path(folder, name))


def write_atomically(path: StrPath, content: bytes) -> None:
    """Write beside the target and rename, so that a failure leaves the old file whole."""
    with reporting_os_errors(path):
        if os.path.exists(path) and not os.path.isfile(path):
            Path(path).write_bytes(content)  # a device or a pipe must not be replaced
            return
        target = Path(os.path.realpath(path))
        mode = _mode_to_keep(path)
        with scratch_path(target.parent) as scratch:
            _write_new(scratch, content, mode)
            scratch.replace(target)


def _mode_to_keep(path: StrPath) -> int | None:
    """The permissions of a file that is to be replaced. Renaming alone would not heed them."""
    if os.path.isdir(path):
        raise InputError(path, "a folder is in the way")
    if not os.path.isfile(path):
        return None
    mode = os.stat(path).st_mode & 0o777
    if not mode & 0o222 or not os.access(path, os.W_OK):  # root has access to any file
        raise InputError(path, "it is read-only; make it writable, or write to another file")
    return mode


def _write_new(path: Path, content: bytes, mode: int | None) -> None:
    with open(path, "wb") as file:
        if mode is not None:
            with suppress(PermissionError):  # some file systems have no modes to set
                path.chmod(mode)
        file.write(content)
