"""Files and folders that last only as long as the work that needs them."""

import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path
from typing import BinaryIO

from .cleanup import cleaning_up
from .errors import InputError


def _fresh_path(folder: Path, suffix: str = "") -> Path:
    """The name comes before the file, so that its removal is registered before it exists."""
    return folder / f".machoscope-{os.urandom(6).hex()}{suffix}"


@contextmanager
def scratch_path(folder: Path, suffix: str = "") -> Iterator[Path]:
    """An unused name in `folder`. A file that still has it afterwards is removed."""
    path = _fresh_path(folder, suffix)
    with cleaning_up(path.unlink):
        yield path


@contextmanager
def scratch_folder(parent: Path) -> Iterator[Path]:
    """A new private folder in `parent`, removed with its contents afterwards."""
    from shutil import rmtree

    path = _fresh_path(parent)
    with cleaning_up(partial(rmtree, path)):
        path.mkdir(0o700)
        yield path


@contextmanager
def using_temporary_folder() -> Iterator[Path]:
    """The system's temporary folder, which gets the blame for an OSError in the block."""
    from tempfile import gettempdir

    folder = os.environ.get("TMPDIR", "TMPDIR")
    try:
        folder = gettempdir()
        yield Path(folder)
    except OSError as error:
        cause = f"cannot write to the temporary folder: {error.strerror or error}"
        raise InputError(folder, f"{cause}; set TMPDIR to another") from error


@contextmanager
def temporary_file() -> Iterator[BinaryIO]:
    """A file with no name, which the system removes however the process ends."""
    from tempfile import TemporaryFile

    with using_temporary_folder() as folder:
        file = TemporaryFile(dir=folder)  # noqa: SIM115
    try:
        yield file
    finally:
        with suppress(OSError):  # closing repeats a write that has failed
            file.close()


def append_to_temporary(file: BinaryIO, chunks: Iterable[bytes]) -> None:
    """Write the chunks, blaming the temporary folder for a failed write but not a failed read."""
    for chunk in chunks:
        with using_temporary_folder():
            file.write(chunk)
            file.flush()
