"""Keep on disk what was learned of an image, for the next question about it.

An entry is named for the hash of the image's bytes and of this installation, so a change to either
finds none. It is data behind a checksum, and any trouble with it only means that it is made again.
"""

import mmap
import os
import stat
import sys
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import cache, partial
from importlib.util import find_spec
from pathlib import Path
from typing import Any, TypeVar

import msgspec

from machoscope.version import VERSION

from .files import StrPath, reporting_os_errors
from .limits import MAX_CACHE_BYTES
from .mapping import Contents
from .scratch import scratch_path

T = TypeVar("T")
# Other tools name their files by hash too, and the folder may be one of the user's.
_SUFFIX = ".machoscope-cache"
_PRIVATE = 0o600
_CHECKSUM_BYTES = 32
# What they decode ends up in entries.
_DEPENDENCIES = ("lief", "msgspec", "capstone", "demangle")


class CacheUsage(msgspec.Struct):
    """How full the cache's folder is. `size` and `limit` are in bytes."""

    folder: str
    entries: int
    size: int
    limit: int


def default_folder() -> Path:
    """`MACHOSCOPE_CACHE_DIR`, or else a folder among the platform's caches."""
    if chosen := os.environ.get("MACHOSCOPE_CACHE_DIR"):
        return Path(chosen)
    import platformdirs

    return platformdirs.user_cache_path("machoscope", appauthor=False, opinion=False)


@cache
def _installation() -> bytes:
    """It changes with any file of this package, but not with where or when that was installed."""
    from blake3 import blake3

    digest = blake3(repr((VERSION, sys.version_info[:2], _releases())).encode())
    for folder, inner, names in os.walk(Path(__file__).parent.parent):
        inner[:] = sorted(name for name in inner if name != "__pycache__")
        for name in sorted(names):
            with open(f"{folder}/{name}", "rb", buffering=0) as file:
                digest.update(file.read())
    return digest.digest()


def _releases() -> list[str]:
    """Those of the dependencies, by their folders' names. `importlib.metadata` is slow to ask."""
    origins = (spec.origin for spec in map(find_spec, _DEPENDENCIES) if spec and spec.origin)
    names = (
        name
        for folder in {Path(origin).parent.parent for origin in origins}
        for name in os.listdir(folder)
    )
    return sorted(
        name for name in names if name.endswith("-info") and name.partition("-")[0] in _DEPENDENCIES
    )


class Cache:
    """The entries in one folder. The least recently used go once they pass the limit."""

    def __init__(self, folder: StrPath) -> None:
        self.folder = Path(folder)
        self._size: int | None = None

    def key(self, content: Contents) -> str:
        """The hash that names the entries for these bytes under this installation."""
        return _hash(_installation(), content).hex()

    def read(self, name: str) -> bytes | None:
        """An entry's content, now marked as used. None if it is absent, foreign or corrupt."""
        path = self.folder / (name + _SUFFIX)
        try:
            status = path.lstat()
            if not _is_own_file(status) or status.st_size > MAX_CACHE_BYTES:
                return None
            with open(path, "rb") as file:
                checksum, content = file.read(_CHECKSUM_BYTES), file.read()
        except OSError:
            return None
        with suppress(OSError):
            os.utime(path)
        return content if checksum == _hash(name.encode(), content) else None

    def write(self, name: str, content: bytes) -> None:
        """Store an entry atomically, evicting old ones. A failure is silent."""
        if len(content) > MAX_CACHE_BYTES // 2:
            return
        with suppress(OSError):
            self.folder.mkdir(0o700, parents=True, exist_ok=True)
            self._make_room(_CHECKSUM_BYTES + len(content))
            with scratch_path(self.folder, _SUFFIX) as scratch:
                with open(scratch, "xb", opener=partial(os.open, mode=_PRIVATE)) as file:
                    file.writelines((_hash(name.encode(), content), content))
                scratch.replace(self.folder / (name + _SUFFIX))

    def _make_room(self, needed: int) -> None:
        if self._size is None or self._size + needed > MAX_CACHE_BYTES:
            entries = sorted(self._iter_entries(), key=lambda entry: entry[1].st_mtime_ns)
            self._size = sum(status.st_size for _, status in entries)
            # Going well below the limit spares the next writes this listing.
            wanted = MAX_CACHE_BYTES * 3 // 4 if self._size + needed > MAX_CACHE_BYTES else None
            for path, status in entries:
                if wanted is None or self._size + needed <= wanted:
                    break
                Path(path).unlink(missing_ok=True)
                self._size -= status.st_size
        self._size += needed

    def _iter_entries(self) -> Iterator[tuple[str, os.stat_result]]:
        with suppress(FileNotFoundError), os.scandir(self.folder) as listing:
            for entry in (entry for entry in listing if entry.name.endswith(_SUFFIX)):
                with suppress(FileNotFoundError):  # another run has removed it
                    if _is_own_file(status := entry.stat(follow_symlinks=False)):
                        yield entry.path, status

    def usage(self) -> CacheUsage:
        """Count the entries and their bytes."""
        with reporting_os_errors(self.folder):
            sizes = [status.st_size for _, status in self._iter_entries()]
        return CacheUsage(str(self.folder), len(sizes), sum(sizes), MAX_CACHE_BYTES)

    def clear(self) -> None:
        """Remove every entry, and leave the folder's other files alone."""
        with reporting_os_errors(self.folder):
            for path, _ in list(self._iter_entries()):
                Path(path).unlink(missing_ok=True)


def _is_own_file(status: os.stat_result) -> bool:
    """Entries are trusted, so one that another user has put in a shared folder does not count."""
    is_own = sys.platform == "win32" or status.st_uid == os.geteuid()
    return is_own and stat.S_ISREG(status.st_mode)


def _hash(first: bytes, second: Contents) -> bytes:
    """No file can be made to pass for another, and it is several times as quick as SHA-256."""
    from blake3 import blake3

    return blake3(first).update(memoryview(second)).digest()


class ImageCache:
    """The entries of one image. Without a cache it keeps nothing.

    Nothing is kept unless the image `is_sound`, since an entry would not repeat its diagnostics.
    """

    def __init__(
        self,
        store: Cache | None = None,
        contents: Contents = b"",
        is_sound: Callable[[], bool] = lambda: True,
    ) -> None:
        self.store = store
        self.key = store.key(contents) if store else None
        self._contents = contents
        self._is_sound = is_sound

    def read(self, part: str, kind: Any) -> Any:
        """The stored `part`, decoded as `kind`. None if it is not there."""
        content = self.store.read(f"{self.key}.{part}") if self.store else None
        try:
            return None if content is None else msgspec.msgpack.decode(content, type=kind)
        except msgspec.DecodeError:
            return None

    def write(self, part: str, make: Callable[[], object]) -> None:
        """Store what `make` gives, which is called only if the result may be kept."""
        if self.store and self.is_intact():
            with suppress(OverflowError):  # a number of more than 64 bits
                self.store.write(f"{self.key}.{part}", msgspec.msgpack.encode(make()))

    def is_intact(self) -> bool:
        """Whether all that was read is sound, and is of the bytes that were hashed."""
        if self.store and isinstance(self._contents, mmap.mmap):  # it shows later writes
            return self._is_sound() and self.store.key(self._contents) == self.key
        return self._is_sound()

    def get(self, part: str, kind: type[T], make: Callable[[], T]) -> T:
        """The stored `part`, or else what `make` gives, which is then stored."""
        value: T | None = self.read(part, kind)
        if value is None:
            value = make()
            self.write(part, lambda: value)
        return value
