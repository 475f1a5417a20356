"""What zips and tars share: the names of members, their links, and the limits.

A member's name is only a label and never becomes a path on disk.
"""

import os
import posixpath
from bisect import bisect_left
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from pathlib import PurePosixPath
from typing import BinaryIO

from machoscope.base.errors import InputError
from machoscope.base.limits import MAX_FILES, MAX_ZIP_BYTES, MAX_ZIP_RATIO, MIB, ZIP_RATIO_ALLOWANCE
from machoscope.base.scratch import append_to_temporary, temporary_file

from .sources import Findings, Source, is_ignored

_MOST_LINK_STEPS = 256


def member_name(stored: str) -> str | None:
    """The name, from a leading slash. None for a member that a scan passes over."""
    # An extended header can hold a NUL, where the name ends for any tool that unpacks it.
    name = posixpath.normpath("/" + stored.partition("\0")[0].lstrip("/"))
    if name == "/" or any(map(is_ignored, name.split("/"))):
        return None
    return name


def member_source(
    packed: Source, name: str, size: int, chunks: Callable[[], Iterable[bytes]]
) -> Source:
    """A member whose content, once it is opened, is copied from `chunks` to a temporary file."""

    @contextmanager
    def unpacked() -> Iterator[BinaryIO]:
        with temporary_file() as file:
            append_to_temporary(file, chunks())
            file.seek(0)
            yield file

    return Source(packed.path + name, packed.location + name, unpacked, inflated_size=size)


def refuse_too_many(packed: Source, count: int) -> None:
    """Raise InputError once an archive's members pass the limit."""
    if count > MAX_FILES:
        raise InputError(packed.path, f"more than the limit of {MAX_FILES:,} files")


def most_inflated(packed: Source) -> int:
    """The size past which the content of a packed file counts as a bomb."""
    return ZIP_RATIO_ALLOWANCE + MAX_ZIP_RATIO * os.path.getsize(packed.location)


def bomb_error(packed: Source, what: str, inflated: int) -> InputError:
    """The error for an archive whose `what` inflate out of all proportion to its size."""
    cause = f"over {MAX_ZIP_RATIO} times its own size, as in a zip bomb"
    return InputError(packed.path, f"its {what} inflate to {inflated // MIB:,} MiB, {cause}")


def refuse_large_binaries(packed: Source, inflated: int) -> None:
    """Raise InputError if unpacking so many bytes would be a bomb, or pass the limit."""
    if inflated > most_inflated(packed):
        raise bomb_error(packed, "binaries", inflated)
    if inflated > MAX_ZIP_BYTES:
        cause = f"past the limit of {MAX_ZIP_BYTES // MIB:,} MiB; unpack it and give the folder"
        raise InputError(packed.path, f"its binaries inflate to {inflated // MIB:,} MiB, {cause}")


def report_what_is_missing(
    packed: Source, links: dict[str, str], others: Iterable[str], findings: Findings
) -> None:
    """The executables, and what links should lead to, that are none of the `others` members."""
    names = sorted(others)
    findings.report_missing_executables(packed.location + name for name in (*names, *links))
    for name, target in links.items():
        location = PurePosixPath(packed.location + name)
        if findings.expects_code_at(location) and not _is_among(_followed(name, links), names):
            findings.report(packed.path + name, f"a link to {target}, which is not in the archive")


def _followed(name: str, links: dict[str, str]) -> str | None:
    """Where a name leads. None if its links loop, or leave the archive."""
    reached, ahead = "", name.split("/")
    for _ in range(_MOST_LINK_STEPS):
        if not ahead:
            return reached
        part = ahead.pop(0)
        target = links.get(f"{reached}/{part}")
        if target is not None:
            if target.startswith("/"):
                return None
            ahead = target.split("/", _MOST_LINK_STEPS) + ahead
        elif part == "..":
            if not reached:
                return None
            reached = reached.rpartition("/")[0]
        elif part not in ("", "."):
            reached += f"/{part}"
    return None


def _is_among(name: str | None, names: list[str]) -> bool:
    """Whether it is one of the sorted `names`, or a folder above one."""
    if name is None:
        return False
    at, below = bisect_left(names, name), bisect_left(names, name + "/")
    if at < len(names) and names[at] == name:
        return True
    return below < len(names) and names[below].startswith(name + "/")
