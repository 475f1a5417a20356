"""A number for each of some addresses, in little memory where they are very many."""

from array import array
from bisect import bisect_left
from collections.abc import Iterator, Mapping, Sequence

# A dict is several times as quick, and takes six times the memory.
_MOST_IN_A_DICT = 100_000


class _InArrays(Mapping[int, int]):
    def __init__(self, addresses: Sequence[int], numbers: Sequence[int]) -> None:
        self._addresses = array("Q", addresses)
        self._numbers = array("Q", numbers)

    def __getitem__(self, address: int) -> int:
        index = bisect_left(self._addresses, address) if type(address) is int else len(self)
        if index == len(self._addresses) or self._addresses[index] != address:
            raise KeyError(address)
        return self._numbers[index]

    def __contains__(self, address: object) -> bool:
        index = bisect_left(self._addresses, address) if type(address) is int else len(self)
        return index < len(self._addresses) and self._addresses[index] == address

    def __iter__(self) -> Iterator[int]:
        return iter(self._addresses)

    def __len__(self) -> int:
        return len(self._addresses)


def address_table(addresses: Sequence[int], numbers: Sequence[int]) -> Mapping[int, int]:
    """The addresses ascend, and none repeats."""
    if len(addresses) > _MOST_IN_A_DICT:
        return _InArrays(addresses, numbers)
    return dict(zip(addresses, numbers, strict=True))
