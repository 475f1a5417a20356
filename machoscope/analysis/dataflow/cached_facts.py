"""Keep an image's facts in the cache, in a form that a question need not unpack whole."""

from array import array
from collections.abc import Callable, Iterator, Mapping
from itertools import accumulate
from typing import Generic, TypeVar

import msgspec
from msgspec import Struct

from machoscope.base.cache import ImageCache

from .facts import Batch, Facts, Referent, encode

K = TypeVar("K")
V = TypeVar("V")


class _Table(Struct, Generic[K]):
    """Some bytes for each key, end to end."""

    keys: list[K]
    ends: list[int]
    joined: bytes


class _Kept(Struct):
    """`rest` is a Batch, as JSON, which holds numbers of any size."""

    rest: bytes
    bodies: _Table[int]
    senders: _Table[str]
    references: _Table[Referent]


class _Unpacked(Mapping[K, V]):
    def __init__(self, table: _Table[K], read: Callable[[bytes], V]) -> None:
        self._numbers = dict(zip(table.keys, range(len(table.keys)), strict=True))
        self._starts = [0, *table.ends]
        self._joined = table.joined
        self._read = read

    def __getitem__(self, key: K) -> V:
        number = self._numbers[key]
        return self._read(self._joined[self._starts[number] : self._starts[number + 1]])

    def __contains__(self, key: object) -> bool:
        return key in self._numbers

    def __iter__(self) -> Iterator[K]:
        return iter(self._numbers)

    def __len__(self) -> int:
        return len(self._numbers)


def _table(keys: Mapping[K, object], parts: list[bytes]) -> _Table[K]:
    return _Table(list(keys), list(accumulate(map(len, parts))), b"".join(parts))


def _addresses(raw: bytes) -> "array[int]":
    return array("Q", raw)


def keep_facts(cache: ImageCache, facts: Facts) -> None:
    """Write the facts to the cache, for `recall_facts` in a later run."""

    def packed() -> _Kept:
        rest = Batch(
            blocks=facts.blocks,
            stores=facts.stores,
            escaped=facts.escaped,
            arrays=facts.arrays,
            fragments=facts.fragments,
            unconverged=facts.unconverged,
        )
        return _Kept(
            encode(rest),
            _table(facts.bodies, list(facts.bodies.values())),
            _table(facts.senders, list(map(bytes, facts.senders.values()))),
            _table(facts.references, list(map(bytes, facts.references.values()))),
        )

    cache.write("code", packed)


def recall_facts(cache: ImageCache, facts: Facts) -> bool:
    """Fill in the empty facts, if the cache has them."""
    kept: _Kept | None = cache.read("code", _Kept)
    if kept is None:
        return False
    facts.add(msgspec.json.decode(kept.rest, type=Batch))
    facts.bodies = _Unpacked(kept.bodies, bytes)
    facts.senders = _Unpacked(kept.senders, _addresses)
    facts.references = _Unpacked(kept.references, _addresses)
    return True
