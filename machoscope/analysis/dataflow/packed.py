"""Keep millions of small records in a few large objects.

A dict takes over 100 bytes for each key and each value, which is more than most of them hold.
"""

import zlib
from array import array
from bisect import bisect_right
from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import Any, TypeVar

import msgspec
from msgspec import Struct

from .facts import encode

K = TypeVar("K")
V = TypeVar("V")
# A key as JSON, and a part of its value.
Record = tuple[bytes, bytes]
_PAGE_BYTES = 1 << 14
_LEVEL = 4
_MOST_PAGES_OPEN = 256


class Records(Struct):
    """Values lie end to end, in `pages` and then in `tail`. `ends` has where each one ends.

    The hash of a key picks one of the `buckets`, which has a line for each of the key's values:
    the key, a tab, and the value's number. JSON holds neither a tab nor a line break.
    """

    buckets: list[bytearray]
    is_compressed: bool
    ends: bytes = bytes(8)
    pages: list[bytes] = []
    page_starts: list[int] = msgspec.field(default_factory=lambda: [0])
    tail: bytearray = bytearray()


class PackedMapping(Mapping[K, V]):
    """A key's value grows as records are added. `combine` makes it of its parts, in any order.

    The order of the keys depends only on the keys, and on the number of buckets.
    """

    def __init__(
        self, records: Records, key_type: Any, combine: Callable[[list[bytes]], V]
    ) -> None:
        self._records = records
        self._buckets = records.buckets
        self._ends = array("Q", records.ends)
        self._decode_key = msgspec.json.Decoder(key_type).decode
        self._combine = combine
        self._open_pages: dict[int, bytes] = {}

    def records(self) -> Records:
        """All that it holds, in the form that the cache keeps."""
        return msgspec.structs.replace(self._records, ends=self._ends.tobytes())

    def add(self, added: Iterable[Record]) -> None:
        """More parts, for new keys or for known ones."""
        buckets, ends, tail = self._buckets, self._ends, self._records.tail
        for key, value in added:
            buckets[zlib.crc32(key) % len(buckets)] += b"%b\t%x\n" % (key, len(ends))
            ends.append(ends[-1] + len(value))
            tail += value
            if len(tail) >= _PAGE_BYTES:
                self._close_page()

    def _close_page(self) -> None:
        records = self._records
        page = bytes(records.tail)
        records.pages.append(zlib.compress(page, _LEVEL) if records.is_compressed else page)
        records.page_starts.append(self._ends[-1])
        records.tail.clear()

    def _value_at(self, number: int) -> bytes:
        records, start, end = self._records, self._ends[number - 1], self._ends[number]
        index = bisect_right(records.page_starts, start) - 1
        first = records.page_starts[index]
        if index == len(records.pages):
            return bytes(records.tail[start - first : end - first])
        page = self._opened(index) if records.is_compressed else records.pages[index]
        return page[start - first : end - first]

    def _opened(self, index: int) -> bytes:
        if index not in self._open_pages:
            if len(self._open_pages) >= _MOST_PAGES_OPEN:
                self._open_pages.clear()
            self._open_pages[index] = zlib.decompress(self._records.pages[index])
        return self._open_pages[index]

    def _numbers_of(self, key: object) -> list[int]:
        encoded = encode(key)
        bucket, mark = self._buckets[zlib.crc32(encoded) % len(self._buckets)], b"\n%b\t" % encoded
        numbers, position = [], bucket.find(mark)
        while position >= 0:
            end = bucket.index(b"\n", position + 1)
            numbers.append(int(bucket[position + len(mark) : end], 16))
            position = bucket.find(mark, end)
        return numbers

    def __getitem__(self, key: K) -> V:
        if numbers := self._numbers_of(key):
            return self._combine(list(map(self._value_at, numbers)))
        raise KeyError(key)

    def __contains__(self, key: object) -> bool:
        return bool(self._numbers_of(key))

    def __iter__(self) -> Iterator[K]:
        for bucket in self._buckets:
            keys = {line.partition(b"\t")[0] for line in bytes(bucket).split(b"\n")[1:-1]}
            yield from map(self._decode_key, sorted(keys))

    def __len__(self) -> int:
        return sum(1 for _ in self)


def no_records(bucket_count: int, is_compressed: bool) -> Records:
    """An empty table. A few dozen keys to a bucket are found as quickly as one."""
    return Records([bytearray(b"\n") for _ in range(bucket_count)], is_compressed)
