"""Lists that are decoded on first use, and that remember whether anything was lost."""

from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence, Set
from functools import cached_property
from typing import Any, TypeVar, overload

K = TypeVar("K")
T = TypeVar("T")


class LazyList(Sequence[T]):
    """A list that never changes, and is read on first use.

    `read(*arguments)` gives one item per entry, with None for each unreadable one.
    """

    __slots__ = ("_items", "_pending", "_stated", "_whole")

    def __init__(self, stated: int, read: Callable[..., Sequence[T | None]], *arguments: Any):
        self._stated = stated
        # It takes more memory than a short list, so it goes once that is read.
        self._pending: tuple[Any, ...] = (read, *arguments)
        self._items: tuple[T, ...] = ()
        self._whole = True

    @property
    def items(self) -> tuple[T, ...]:
        """The entries that could be read. The first use decodes them."""
        if pending := self._pending:
            entries = pending[0](*pending[1:])
            self._items = tuple([entry for entry in entries if entry is not None])
            self._whole = len(self._items) == len(entries)
            self._pending = ()
        return self._items

    def __iter__(self) -> Iterator[T]:
        return iter(self.items if self._pending else self._items)

    def __len__(self) -> int:
        return len(self.items)

    @overload
    def __getitem__(self, index: int) -> T: ...
    @overload
    def __getitem__(self, index: slice) -> tuple[T, ...]: ...
    def __getitem__(self, index: int | slice) -> T | tuple[T, ...]:
        return self.items[index]

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Sequence) and self.items == tuple(other)

    def __hash__(self) -> int:
        return hash(self.items)

    def __repr__(self) -> str:
        return repr(self.items)


class LazyNames(Set[str]):
    """A set of names that never changes, and is read on first use. It keeps their order."""

    def __init__(self, read: Callable[[], Iterable[str]]) -> None:
        self._read = read

    @cached_property
    def _names(self) -> dict[str, None]:
        return dict.fromkeys(self._read())

    def __contains__(self, name: object) -> bool:
        return name in self._names

    def __iter__(self) -> Iterator[str]:
        return iter(self._names)

    def __len__(self) -> int:
        return len(self._names)


class LazyValues(Mapping[K, T]):
    """A mapping whose keys are known. `read` gives a value at each use, or raises KeyError."""

    def __init__(self, keys: Collection[K], read: Callable[[K], T]) -> None:
        self._keys = keys
        self._read = read

    def __getitem__(self, key: K) -> T:
        return self._read(key)

    def __contains__(self, key: object) -> bool:
        return key in self._keys

    def __iter__(self) -> Iterator[K]:
        return iter(self._keys)

    def __len__(self) -> int:
        return len(self._keys)


# A list whose header could not be read: empty, but not known to be.
UNREADABLE: LazyList[Any] = LazyList(0, lambda: [None])


def damaged(items: Sequence[T]) -> LazyList[T]:
    """The items, as a list that is known to have lost an entry."""
    return LazyList(len(items), lambda: [*items, None])


def is_whole(items: Sequence[object]) -> bool:
    """Whether every entry that the file states could be read."""
    return type(items) is not LazyList or (items.items is not None and items._whole)


def stated_length(items: Sequence[object]) -> int:
    """The length that the list's header gives, which costs no decoding."""
    return items._stated if isinstance(items, LazyList) else len(items)
