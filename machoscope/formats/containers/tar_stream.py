"""Inflate a tar for `tarfile`, which by itself believes any size and takes damage for the end."""

import io
import tarfile
from collections.abc import Iterator
from contextlib import contextmanager
from importlib import import_module

from machoscope.base.errors import FormatError, InputError
from machoscope.base.limits import MAX_TAR_HEADER_BYTES

from .identify import compression_of
from .packed import bomb_error, most_inflated
from .sources import Source

CHUNK_SIZE = MAX_TAR_HEADER_BYTES


class TarStream(io.RawIOBase):
    """The bytes of a tar: only forwards, a chunk at a time, and no more than is plausible."""

    def __init__(self, source: Source, inflated: io.BufferedIOBase) -> None:
        self._source = source
        self._inflated = inflated
        self._limit = most_inflated(source)
        self._position = 0
        self._last_read = b""

    def tell(self) -> int:
        """How many inflated bytes have been read."""
        return self._position

    def seekable(self) -> bool:
        """True, though only forwards."""
        return True

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        """Skip ahead to an absolute offset by reading. Going back means damage."""
        if offset < self._position:
            raise FormatError("a member has an impossible size")
        while self._position < offset:
            if not self.read(min(offset - self._position, CHUNK_SIZE)):
                raise FormatError("it is cut short")
        return self._position

    def read(self, size: int = -1) -> bytes:
        """Inflate at most a chunk. Raises FormatError on damage, and InputError on a bomb."""
        if not 0 <= size <= CHUNK_SIZE:
            raise FormatError(f"a member's header states a size of {size:,} bytes")
        try:
            self._last_read = self._inflated.read(size)
        except EOFError as error:
            raise FormatError("it is cut short") from error
        except MemoryError:
            raise
        except Exception as error:  # the decompressors' errors share no base
            raise FormatError(str(error)) from error
        self._position += len(self._last_read)
        if self._position > self._limit:
            raise bomb_error(self._source, "files", self._position)
        return self._last_read

    def check_end(self) -> None:
        """Make sure that `tarfile` stopped at the true end, and that the checksum there holds."""
        if len(self._last_read) < tarfile.BLOCKSIZE:
            raise FormatError("it is cut short")
        chunk = self._last_read
        while chunk:
            if chunk.strip(b"\0"):
                raise FormatError("a member has a bad header")
            chunk = self.read(CHUNK_SIZE)


@contextmanager
def open_tar_stream(source: Source, head: bytes) -> Iterator[TarStream]:
    """Open a tar with the decompressor that its `head` calls for, if any."""
    module = compression_of(head) or "io"
    try:
        opener = import_module(module).open
    except ImportError as error:
        raise InputError(source.path, f"this Python lacks {module}; unpack it first") from error
    with opener(source.location, "rb") as inflated:
        yield TarStream(source, inflated)
