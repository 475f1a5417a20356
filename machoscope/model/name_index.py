"""Tell which classes and categories may have a name, without decoding the others."""

from bisect import bisect_right
from collections.abc import Iterable
from itertools import accumulate
from operator import attrgetter

from msgspec import Struct

from .records import Category, Class

_SELECTOR, _NAME = attrgetter("selector"), attrgetter("name")


class NameIndex(Struct):
    """All the names in lower case, with where each owner's end.

    The `irregular` owners have a name with another spelling, or with a letter outside ASCII.
    """

    text: str
    ends: list[int]
    irregular: list[int]

    def search(self, wanted: str) -> list[int]:
        """The numbers of the owners that may hold the text, in either case."""
        found, wanted, position = set(self.irregular), wanted.lower(), 0
        while (position := self.text.find(wanted, position)) >= 0:
            number = bisect_right(self.ends, position)
            found.add(number)
            position = self.ends[number]
        return sorted(found)


def index_names(owners: Iterable[Class | Category]) -> NameIndex:
    """Index the names of the owners and their members. Owners are numbered as they come."""
    lines = list(map(_names_of, owners))
    irregular = [n for n, line in enumerate(lines) if " _Tt" in line or not line.isascii()]
    for number in irregular:
        lines[number] = ""
    return NameIndex("".join(lines).lower(), list(accumulate(map(len, lines))), irregular)


def _names_of(owner: Class | Category) -> str:
    names = ["", owner.name, *map(_SELECTOR, owner.instance_methods)]
    names += map(_SELECTOR, owner.class_methods)
    names += map(_NAME, owner.properties)
    names += map(_NAME, owner.class_properties)
    if isinstance(owner, Class):
        names += map(_NAME, owner.ivars)
    return " ".join(names)
