"""Lists that are decoded on first use, and that remember whether anything was lost."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any, TypeVar, overload

T = TypeVar("T")


class LazyList(Sequence[T]):
    """`read(*arguments)` gives one item per entry, with None for each unreadable one."""

    __slots__ = ("_arguments", "_items", "_read", "_stated", "_whole")

    def __init__(self, stated: int, read: Callable[..., Sequence[T | None]], *arguments: Any):
        self._stated = stated
        self._read = read
        self._arguments = arguments
        self._items: tuple[T, ...] | None = None
        self._whole = True

    @property
    def items(self) -> tuple[T, ...]:
        if self._items is None:
            entries = self._read(*self._arguments)
            self._items = tuple([entry for entry in entries if entry is not None])
            self._whole = len(self._items) == len(entries)
        return self._items

    def __iter__(self) -> Iterator[T]:
        return iter(self.items)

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


# A list whose header could not be read: empty, but not known to be.
UNREADABLE: LazyList[Any] = LazyList(0, lambda: [None])


def is_whole(items: Sequence[object]) -> bool:
    """Whether every entry that the file states could be read."""
    return type(items) is not LazyList or (items.items is not None and items._whole)


def stated_length(items: Sequence[object]) -> int:
    """The length that the list's header gives, which costs no decoding."""
    return items._stated if isinstance(items, LazyList) else len(items)
