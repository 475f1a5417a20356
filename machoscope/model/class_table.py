"""The classes of an image. Names are known up front; a class is decoded when it is first used."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cached_property
from typing import Self, overload

from .records import Class


class ClassTable(Sequence[Class]):
    """An image's classes in file order, found by index, name or address, and decoded lazily."""

    def __init__(
        self,
        names: list[str],
        addresses: list[int],
        read: Callable[[int], Class],
        read_unlisted: Callable[[int], Class | None] = lambda address: None,
    ) -> None:
        self.names = names
        self._addresses = addresses
        self._read = read
        self._read_unlisted = read_unlisted
        self._classes: list[Class | None] = [None] * len(names)
        self._unlisted: dict[int, Class | None] = {}

    @classmethod
    def of(cls, classes: Iterable[Class], unlisted: Iterable[Class] = ()) -> Self:
        """A table of classes that are already decoded."""
        listed = list(classes)
        table = cls([c.name for c in listed], [c.address for c in listed], listed.__getitem__)
        table._unlisted = {record.address: record for record in unlisted}
        return table

    def first(self, count: int) -> "ClassTable":
        """The first classes, as a table of their own."""
        return ClassTable(self.names[:count], self._addresses[:count], self._get, self.at)

    @property
    def unlisted(self) -> list[Class]:
        """The classes that `at` has found so far outside the class list."""
        return sorted(filter(None, self._unlisted.values()), key=lambda record: record.address)

    def __len__(self) -> int:
        return len(self.names)

    def __iter__(self) -> Iterator[Class]:
        return map(self._get, range(len(self.names)))

    @overload
    def __getitem__(self, index: int) -> Class: ...
    @overload
    def __getitem__(self, index: slice) -> list[Class]: ...
    def __getitem__(self, index: int | slice) -> Class | list[Class]:
        chosen = range(len(self.names))[index]
        return self._get(chosen) if isinstance(chosen, int) else list(map(self._get, chosen))

    def _get(self, index: int) -> Class:
        found = self._classes[index]
        if found is None:
            found = self._classes[index] = self._read(index)
        return found

    @cached_property
    def index_by_name(self) -> dict[str, int]:
        """Each name's position in the table. Of namesakes, the first wins."""
        return dict(zip(reversed(self.names), reversed(range(len(self.names))), strict=True))

    @cached_property
    def _index_by_address(self) -> dict[int, int]:
        return dict(zip(self._addresses, range(len(self.names)), strict=True))

    def named(self, name: str) -> Class | None:
        """The first class with exactly this runtime name, which for Swift's is mangled."""
        index = self.index_by_name.get(name)
        return None if index is None else self._get(index)

    def name_at(self, address: int) -> str | None:
        """The name of a listed class, without decoding it."""
        index = self._index_by_address.get(address)
        return None if index is None else self.names[index]

    def at(self, address: int) -> Class | None:
        """The class at `address`, even one that the class list leaves out, as Swift's may be."""
        index = self._index_by_address.get(address)
        if index is not None:
            return self._get(index)
        if address not in self._unlisted:
            self._unlisted[address] = self._read_unlisted(address)
        return self._unlisted[address]
