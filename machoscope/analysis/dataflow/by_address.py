"""The methods or the ivars of an image by address, without decoding the classes that lack them."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import TypeVar

from machoscope.model.image import Image
from machoscope.model.records import Category, Class, Method

T = TypeVar("T")
# A method, what has it, and whether it is a class method.
Owner = tuple[Class | Category, bool, Method]
_Lister = Callable[[Class | Category], Iterable[tuple[int, T]]]
# Each address, and the number of an owner that has something there.
_Kept = tuple[list[int], list[int]]


def methods_by_address(image: Image) -> Mapping[int, list[Owner]]:
    """The methods that each function implements. The linker may fold several into one."""
    return by_address(image, "methods", _iter_methods)


def _iter_methods(owner: Class | Category) -> Iterator[tuple[int, Owner]]:
    for of_class, listed in ((False, owner.instance_methods), (True, owner.class_methods)):
        for method in listed:
            if method.imp is not None:
                yield method.imp, (owner, of_class, method)


def by_address(image: Image, part: str, listed_in: _Lister[T]) -> Mapping[int, list[T]]:
    """All that `listed_in` gives for any class or category, in their order."""
    if kept := image.cache.read(part, _Kept):
        return _Recalled(image, kept, listed_in)
    found: dict[int, list[T]] = {}
    addresses, numbers = [], []
    for number in range(len(image.all_classes) + len(image.categories)):
        for address, item in listed_in(image.owner(number)):
            found.setdefault(address, []).append(item)
            addresses.append(address)
            numbers.append(number)
    image.cache.write(part, lambda: (addresses, numbers))
    return found


class _Recalled(Mapping[int, list[T]]):
    def __init__(self, image: Image, kept: _Kept, listed_in: _Lister[T]) -> None:
        self._image = image
        self._listed_in = listed_in
        self._numbers: dict[int, list[int]] = {}
        for address, number in zip(*kept, strict=True):
            self._numbers.setdefault(address, []).append(number)
        self._of_owners: dict[int, dict[int, list[T]]] = {}

    def _of_owner(self, number: int) -> dict[int, list[T]]:
        if number not in self._of_owners:
            found = self._of_owners[number] = {}
            for address, item in self._listed_in(self._image.owner(number)):
                found.setdefault(address, []).append(item)
        return self._of_owners[number]

    def __getitem__(self, address: int) -> list[T]:
        numbers = dict.fromkeys(self._numbers[address])
        return [item for number in numbers for item in self._of_owner(number)[address]]

    def __contains__(self, address: object) -> bool:
        return address in self._numbers

    def __iter__(self) -> Iterator[int]:
        return iter(self._numbers)

    def __len__(self) -> int:
        return len(self._numbers)
