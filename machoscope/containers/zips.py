"""Find the binaries in a zip: an .ipa, a wheel, a zipped framework.

A member's name is only a label and never becomes a path on disk. Nothing inflates past its
stated size, and stated sizes are held against the zip's own.
"""

import os
import posixpath
import shutil
import tempfile
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from typing import IO, BinaryIO

from ..base.diagnostics import Diagnostic
from ..base.limits import MAX_FILES, MAX_ZIP_BYTES, MAX_ZIP_RATIO, MIB, ZIP_RATIO_ALLOWANCE
from ..errors import FormatError, InputError
from .identify import HEAD_SIZE
from .sources import Findings, Opener, Progress, Source, is_ignored

_ZIP_ERRORS = (zipfile.BadZipFile, zlib.error, EOFError, NotImplementedError, ValueError, OSError)


def scan_zip(source: Source, progress: Progress) -> Findings:
    try:
        archive = zipfile.ZipFile(source.location)
    except _ZIP_ERRORS as error:
        raise InputError(source.path, f"a damaged or cut zip: {error}") from error
    if len(archive.filelist) > MAX_FILES:
        raise InputError(source.path, f"more than the limit of {MAX_FILES:,} files")
    findings = Findings(scanned=True)
    sizes: dict[Opener, int] = {}
    for entry in sorted(archive.filelist, key=lambda entry: entry.filename):
        name = posixpath.normpath("/" + entry.filename.replace("\\", "/").lstrip("/"))
        if name == "/" or entry.is_dir() or any(map(is_ignored, name.split("/"))):
            continue
        member = Source(
            source.path + name, source.location + name, partial(_inflated, archive, entry)
        )
        progress(member.path)
        sizes[member.open] = entry.file_size
        try:
            with _opened(archive, entry) as stream:
                findings.consider(member, stream.read(HEAD_SIZE))
        except FormatError as error:
            findings.unreadable.append(Diagnostic(member.path, str(error)))
    wanted = (*findings.binaries, *findings.stubs, *findings.bundle_plists.values())
    _refuse_bomb(source, sum(sizes[member.open] for member in wanted))
    return findings


def _refuse_bomb(source: Source, inflated: int) -> None:
    if inflated > ZIP_RATIO_ALLOWANCE + MAX_ZIP_RATIO * os.path.getsize(source.location):
        cause = f"over {MAX_ZIP_RATIO} times the zip's size, as in a zip bomb"
    elif inflated > MAX_ZIP_BYTES:
        cause = f"past the limit of {MAX_ZIP_BYTES // MIB:,} MiB; unpack it and give the folder"
    else:
        return
    raise InputError(source.path, f"its binaries inflate to {inflated // MIB:,} MiB, {cause}")


@contextmanager
def _opened(archive: zipfile.ZipFile, entry: zipfile.ZipInfo) -> Iterator[IO[bytes]]:
    if entry.flag_bits & 1:
        raise FormatError("protected by a password; unpack the zip first")
    # zipfile bounds each read only for deflate.
    if entry.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
        raise FormatError(f"compressed with zip method {entry.compress_type}; unpack the zip first")
    try:
        with archive.open(entry) as stream:
            yield stream
    except _ZIP_ERRORS as error:
        raise FormatError(f"damaged inside the zip: {error or 'it is cut short'}") from error


@contextmanager
def _inflated(archive: zipfile.ZipFile, entry: zipfile.ZipInfo) -> Iterator[BinaryIO]:
    with tempfile.TemporaryFile() as scratch:
        with _opened(archive, entry) as stream:
            shutil.copyfileobj(stream, scratch, MIB)
        scratch.seek(0)
        yield scratch
