"""The methods or the ivars of an image by address, without decoding the classes that lack them."""

from collections.abc import Callable, Iterable
from functools import lru_cache
from typing import TypeVar

from msgspec import Struct

from machoscope.model.image import Image
from machoscope.model.lazy import LazyValues
from machoscope.model.records import Category, Class, Method

from .address_table import address_table

T = TypeVar("T")
# A method, what has it, and whether it is a class method.
Owner = tuple[Class | Category, bool, Method]
_Lister = Callable[[Class | Category], Iterable[tuple[int, T]]]
_MOST_OWNERS_KEPT = 2048


class _Numbers(Struct):
    """By address, the number of an owner that has something there, and those of any others."""

    addresses: list[int]
    first: list[int]
    others: dict[int, list[int]]


class ByAddress(LazyValues[int, list[T]]):
    """All that `listed_in` gives for any class or category, in their order.

    `owners` has the same keys, ascending, and is quicker to ask.
    """

    def __init__(self, image: Image, part: str, listed_in: _Lister[T]) -> None:
        self._image = image
        self._listed_in = listed_in
        numbers = image.cache.get(part, _Numbers, self._read_numbers)
        self.owners = address_table(numbers.addresses, numbers.first)
        self._others = numbers.others
        self._of_owner = lru_cache(_MOST_OWNERS_KEPT)(self._read_owner)
        super().__init__(self.owners, self._items_at)

    def _read_numbers(self) -> _Numbers:
        image, first, others = self._image, dict[int, int](), dict[int, list[int]]()
        for number in range(len(image.all_classes) + len(image.categories)):
            for address in dict(self._listed_in(image.owner(number))):
                if first.setdefault(address, number) != number:
                    others.setdefault(address, []).append(number)
        addresses = sorted(address for address in first if 0 <= address < 1 << 64)
        return _Numbers(addresses, list(map(first.__getitem__, addresses)), others)

    def _read_owner(self, number: int) -> dict[int, list[T]]:
        groups: dict[int, list[T]] = {}
        for address, item in self._listed_in(self._image.owner(number)):
            groups.setdefault(address, []).append(item)
        return groups

    def _items_at(self, address: int) -> list[T]:
        items = self._of_owner(self.owners[address])[address]
        if address not in self._others:
            return items
        return items + [item for n in self._others[address] for item in self._of_owner(n)[address]]


def methods_by_address(image: Image) -> ByAddress[Owner]:
    """The methods that each function implements. The linker may fold several into one."""
    return ByAddress(image, "methods", _list_methods)


def _list_methods(owner: Class | Category) -> list[tuple[int, Owner]]:
    return [
        (method.imp, (owner, of_class, method))
        for of_class, listed in ((False, owner.instance_methods), (True, owner.class_methods))
        for method in listed
        if method.imp is not None
    ]
