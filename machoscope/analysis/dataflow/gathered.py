"""What the functions that were read so far have shown, and its form in the cache."""

from array import array
from collections.abc import Callable, Sequence
from typing import Any

import msgspec
from msgspec import Struct

from machoscope.base.cache import ImageCache

from .facts import Batch, BlockFact, Body, Referent, encode, unpack
from .packed import PackedMapping, Record, Records, no_records
from .values import Value

# What was asked, and of what. All the functions that bear on it have been read.
Question = tuple[str, Referent | None]
_CODE_BYTES_PER_BUCKET = 1 << 13
_CODE_WORTH_COMPRESSING = 1 << 24


class PackedBatch(Struct):
    """A `Batch` as it is kept, and as a helper sends it. `sending` are all its senders."""

    tables: list[list[Record]]
    sending: list[int]
    escaped: list[int]
    arrays: list[int]
    fragments: list[int]
    unconverged: list[int]


def pack_batch(batch: Batch) -> PackedBatch:
    """The same facts. A number that is no address is dropped: a sum may overflow."""
    tables = [
        [(encode(start), body) for start, body in batch.bodies.items()],
        [(encode(invoke), encode(made)) for invoke, made in batch.blocks.items()],
        [(encode(address), encode(stored)) for address, stored in batch.stores.items()],
        [(encode(name), array("Q", each).tobytes()) for name, each in batch.senders.items()],
        [(encode(used), array("Q", each).tobytes()) for used, each in batch.references],
    ]
    escaped, arrays, fragments = (
        [number for number in numbers if 0 <= number < 1 << 64]
        for numbers in (batch.escaped, batch.arrays, batch.fragments)
    )
    sending = list(set[int]().union(*batch.senders.values()))
    return PackedBatch(tables, sending, escaped, arrays, fragments, batch.unconverged)


class _Kept(Struct):
    tables: list[Records]
    read: set[int] = set()
    answered: set[Question] = set()
    sending: bytes = b""
    escaped: set[int] = set()
    arrays: set[int] = set()
    fragments: set[int] = set()


def _as_addresses(parts: list[bytes]) -> Sequence[int]:
    return sorted(array("Q", b"".join(parts)))


def _as_body(parts: list[bytes]) -> Body:
    return unpack(parts[0])


def _by_site(kind: Any) -> Callable[[list[bytes]], dict[int, Any]]:
    decode = msgspec.json.Decoder(dict[int, kind]).decode
    return lambda parts: dict(sorted(pair for part in parts for pair in decode(part).items()))


_as_blocks, _as_stores = _by_site(BlockFact), _by_site(Value)


class Gathered:
    """The batches so far, merged, with all addresses and sites ascending. `Batch` explains them."""

    def __init__(self, cache: ImageCache, code_bytes: int) -> None:
        self._cache = cache
        shape = code_bytes // _CODE_BYTES_PER_BUCKET + 1, code_bytes > _CODE_WORTH_COMPRESSING
        kept = cache.read("code", _Kept) or _Kept([no_records(*shape) for _ in range(5)])
        bodies, blocks, stores, senders, references = kept.tables
        self.bodies = PackedMapping[int, Body](bodies, int, _as_body)
        self.blocks = PackedMapping[int, dict[int, BlockFact]](blocks, int, _as_blocks)
        self.stores = PackedMapping[int, dict[int, Value]](stores, int, _as_stores)
        self.senders = PackedMapping[str, Sequence[int]](senders, str, _as_addresses)
        self.references = PackedMapping[Referent, Sequence[int]](
            references, Referent, _as_addresses
        )
        self._tables: list[PackedMapping[Any, Any]] = [self.bodies, self.blocks, self.stores]
        self._tables += self.senders, self.references
        self.read: set[int] = kept.read
        self.answered: set[Question] = kept.answered
        self.sending = array("Q", kept.sending)
        self.escaped: set[int] = kept.escaped
        self.arrays: set[int] = kept.arrays
        self.fragments: set[int] = kept.fragments
        self.unconverged: list[int] = []
        self._kept_state = len(self.read), frozenset(self.answered)

    def add(self, batch: PackedBatch) -> None:
        """Merge in what some more functions showed."""
        for table, records in zip(self._tables, batch.tables, strict=True):
            table.add(records)
        self.sending.extend(batch.sending)
        self.escaped.update(batch.escaped)
        self.arrays.update(batch.arrays)
        self.fragments.update(batch.fragments)
        self.unconverged += batch.unconverged
        self.unconverged.sort()

    def keep(self) -> None:
        """Write it to the cache if it has grown. A function that failed is to be reported again."""
        state = len(self.read), frozenset(self.answered)
        if state != self._kept_state and not self.unconverged:
            self._kept_state = state
            self._cache.write("code", self._kept)

    def _kept(self) -> _Kept:
        tables = [table.records() for table in self._tables]
        return _Kept(
            tables,
            self.read,
            self.answered,
            self.sending.tobytes(),
            self.escaped,
            self.arrays,
            self.fragments,
        )
