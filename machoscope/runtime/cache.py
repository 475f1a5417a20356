"""A class's method cache, with the capacities and growth of objc-cache.mm.

Bucket positions depend on selector addresses, which are chosen at run time, so there are none
here. Hits, misses and growth do not depend on them.
"""

from typing import Generic, TypeVar

T = TypeVar("T")
MAX_CAPACITY = 1 << 16


def _most_entries(arch: str, capacity: int) -> int:
    if arch in ("arm64", "arm64e"):
        return capacity if capacity <= 8 else capacity * 7 // 8
    has_end_marker = arch != "arm64_32"
    return capacity * 3 // 4 - has_end_marker


class MethodCache(Generic[T]):
    """One class's `cache_t`: its entries by selector, and its capacity."""

    def __init__(self, arch: str) -> None:
        self._arch = arch
        self.capacity = 0
        self.entries: dict[str, T] = {}

    def insert(self, selector: str, entry: T) -> int:
        """Add an entry, and give how many were lost: growth discards them all (`reallocate`)."""
        discarded = 0
        needed = len(self.entries) + (selector not in self.entries)
        if not self.capacity:
            self.capacity = 2 if self._arch in ("arm64", "arm64e") else 4
        elif needed > _most_entries(self._arch, self.capacity):
            self.capacity = min(2 * self.capacity, MAX_CAPACITY)
            discarded = len(self.entries)
            self.entries.clear()
        self.entries[selector] = entry
        return discarded

    def flush(self) -> None:
        """Empties the table but keeps its capacity (`eraseNolock`)."""
        self.entries.clear()
