"""Map a part of a file, in a way that lets another process map the same pages."""

import mmap
import os
import sys
from typing import BinaryIO, NamedTuple

Contents = bytes | bytearray | mmap.mmap


def _identity_of(file: BinaryIO) -> tuple[int, ...]:
    status = os.fstat(file.fileno())
    return status.st_dev, status.st_ino, status.st_size, status.st_mtime_ns


class FilePart(NamedTuple):
    """Where a mapping's bytes lie. `identity` tells the file from a later one of that name."""

    path: str
    identity: tuple[int, ...]
    offset: int
    size: int

    def mapped(self) -> mmap.mmap:
        """The same bytes. Raises OSError if the file has gone or changed."""
        with open(self.path, "rb") as file:
            if _identity_of(file) != self.identity:
                raise OSError(f"{self.path} has changed")
            return map_part(file, self.offset, self.size)


class MappedFile(mmap.mmap):
    """`part` is None for a file with no name, such as one that was taken out of a zip."""

    part: FilePart | None = None

    def release(self) -> None:
        """Take the pages that were read out of this process's memory."""
        if sys.platform != "win32":
            self.madvise(mmap.MADV_DONTNEED)


def map_part(file: BinaryIO, offset: int, size: int) -> MappedFile:
    """Read-only. The offset is a multiple of `mmap.ALLOCATIONGRANULARITY`."""
    mapped = MappedFile(file.fileno(), size, access=mmap.ACCESS_READ, offset=offset)
    if isinstance(file.name, str) and os.path.isfile(file.name):
        mapped.part = FilePart(os.path.abspath(file.name), _identity_of(file), offset, size)
    return mapped


def part_of(contents: object) -> FilePart | None:
    """Where another process can map these contents from, if anywhere."""
    return contents.part if isinstance(contents, MappedFile) else None
