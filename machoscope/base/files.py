"""Reading the text files that users write, and replacing files without losing the old ones."""

import os
import sys
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

from ..errors import InputError
from .limits import MAX_TEXT_FILE_BYTES, MIB

StrPath = str | os.PathLike[str]


@contextmanager
def reporting_os_errors(path: object) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise InputError(path, error.strerror or str(error)) from error


def decode_text(raw: bytes, path: object) -> str:
    try:
        return raw.decode("utf-8-sig")
    except UnicodeDecodeError as error:
        cause = f"not UTF-8 text (at byte {error.start}); save it as UTF-8"
        raise InputError(path, cause) from error


def read_text(path: StrPath) -> str:
    with reporting_os_errors(path), open(path, "rb") as file:
        raw = file.read(MAX_TEXT_FILE_BYTES + 1)
    if len(raw) > MAX_TEXT_FILE_BYTES:
        raise InputError(path, f"larger than the limit of {MAX_TEXT_FILE_BYTES // MIB} MiB")
    return decode_text(raw, path)


def shown_path(path: str) -> str:
    return "standard input" if path == "-" else path


def read_text_or_stdin(path: str) -> str:
    return (
        decode_text(sys.stdin.buffer.read(), shown_path(path)) if path == "-" else read_text(path)
    )


def iter_script_lines(text: str) -> Iterator[tuple[int, str]]:
    """The numbered lines that are neither blank nor a `#` comment."""
    numbered = enumerate(map(str.strip, text.splitlines()), 1)
    return ((number, line) for number, line in numbered if line and not line.startswith("#"))


def refuse_to_replace(output: StrPath, inputs: Iterable[StrPath]) -> None:
    for path in inputs:
        if os.path.exists(output) and os.path.exists(path) and os.path.samefile(output, path):
            raise InputError(output, "it is also an input; write to another file")


def write_output(path: StrPath, content: bytes, inputs: Iterable[StrPath]) -> None:
    """Write a command's output, unless that would replace one of its inputs."""
    refuse_to_replace(path, inputs)
    write_atomically(path, content)


def write_folder(folder: StrPath, files: Mapping[str, bytes]) -> None:
    """Write files into a folder, all aside before any is moved into place. Others stay."""
    from tempfile import TemporaryDirectory

    with reporting_os_errors(folder):
        os.makedirs(folder, exist_ok=True)
        if taken := next(
            (p for p in Path(folder).iterdir() if p.name in files and p.is_dir()), None
        ):
            raise InputError(taken, "a folder is in the way")
        with TemporaryDirectory(prefix=".machoscope-", dir=folder) as scratch:
            for name, content in files.items():
                with open(os.path.join(scratch, name), "wb") as file:
                    file.write(content)
            for name in files:
                os.replace(os.path.join(scratch, name), os.path.join(folder, name))


def write_atomically(path: StrPath, content: bytes) -> None:
    """Write beside the target and rename, so that a failure leaves the old file whole."""
    with reporting_os_errors(path):
        if os.path.exists(path) and not os.path.isfile(path):
            Path(path).write_bytes(content)  # a device or a pipe must not be replaced
            return
        target = Path(os.path.realpath(path))
        scratch = target.with_name(f".machoscope-{os.urandom(6).hex()}")
        try:
            scratch.write_bytes(content)
            scratch.replace(target)
        finally:
            scratch.unlink(missing_ok=True)
