"""Which functions may refer to an address, by a search of an image's bytes.

A call to an outlined fragment counts as all that the fragment does, as it does in the analysis.
"""

from collections.abc import Iterator
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from machoscope.analysis.decode.scan import PAGE, Found, Numbers, scan_arm64, scan_x86_64

from .callees import DEEPEST_NESTING, LONGEST_FRAGMENT_BYTES
from .code_section import STUB_SECTIONS, CodeSection
from .values import LARGEST_ARRAY

_FUNCTION_BITS = 26
_RANK = (1 << _FUNCTION_BITS) - 1
_LONGEST_STUB = 32
_LONGEST_IMMEDIATE = 4
_WIDEST_ACCESS = 64
_LONGEST_PREFIX = 32  # of what a record keeps before the address that code knows it by


def _distinct(numbers: Numbers) -> Numbers:
    """Ascending. `np.unique` is slower, and imports masked arrays."""
    ordered = np.sort(numbers)
    return np.concatenate((ordered[:1], ordered[1:][ordered[1:] != ordered[:-1]]))


class _Index:
    """Pairs of a number and a function's rank, each packed into one integer and sorted."""

    def __init__(self, numbers: Numbers, ranks: Numbers) -> None:
        self._pairs = np.sort(numbers << _FUNCTION_BITS | ranks)

    def _slice(self, low: int, high: int) -> Numbers:
        start, end = self._pairs.searchsorted((low << _FUNCTION_BITS, high << _FUNCTION_BITS))
        return self._pairs[start:end]

    def between(self, low: int, high: int) -> set[int]:
        return set((self._slice(low, high) & _RANK).tolist())

    def pairs_between(self, low: int, high: int) -> tuple[Numbers, Numbers]:
        pairs = self._slice(low, high)
        return pairs >> _FUNCTION_BITS, pairs & _RANK

    def has(self, numbers: Numbers, ranks: Numbers) -> NDArray[np.bool_]:
        pairs = numbers << _FUNCTION_BITS | ranks
        return np.not_equal(
            self._pairs.searchsorted(pairs), self._pairs.searchsorted(pairs, "right")
        )


class Referrers:
    """Each answer has all the functions that it should, and perhaps some more."""

    def __init__(self, text: CodeSection) -> None:
        self._text = text
        self._is_arm = text.image.arch.startswith("arm64")
        scan = scan_arm64 if self._is_arm else scan_x86_64
        self._scans = [
            scan(code, s.address) for s, code in text.code if s.name not in STUB_SECTIONS
        ]
        self._stubs = [scan(code, s.address) for s, code in text.code if s.name in STUB_SECTIONS]
        self._starts = text.function_starts
        self._bounds = np.array(self._starts, np.int64)
        self._ends = np.array([*text.functions.values(), 0], np.int64)
        sections = text.space.macho.sections
        self._base = min((s.address for s in sections), default=0) & -PAGE
        self._size = max((s.address + s.size for s in sections), default=0) - self._base
        self._on_page: dict[int, set[int]] = {}

    def _rank_of(self, addresses: Numbers) -> Numbers:
        return np.maximum(self._bounds.searchsorted(addresses, "right") - 1, 0)

    def _within(self, parts: Iterator[Found]) -> Found:
        """Those that lead into the image, with the targets counted from its start."""
        places, targets = map(np.concatenate, zip(Found(), *parts, strict=True))
        is_inside = (targets >= self._base) & (targets < self._base + self._size)
        return Found(places[is_inside], targets[is_inside] - self._base)

    @cached_property
    def _calls(self) -> tuple[Numbers, Numbers]:
        """The target and the rank of each branch that leaves its function, or starts it again."""
        places, targets = self._within(scan.branches for scan in self._scans)
        ranks, ends = self._rank_of(places), self._ends
        leaves = (targets + self._base <= self._bounds[ranks]) | (
            targets + self._base >= ends[ranks]
        )
        return targets[leaves], ranks[leaves]

    @cached_property
    def _fragment_calls(self) -> tuple[Numbers, Numbers]:
        """The ranks of what may be a fragment, ascending, and of a caller of each."""
        ends = self._ends[:-1]
        may_be_one = ends - self._bounds <= LONGEST_FRAGMENT_BYTES
        for scan in self._scans:
            may_be_one[self._rank_of(scan.frames)] = False
        targets, callers = self._calls
        targets, called = targets + self._base, self._rank_of(targets + self._base)
        is_start = targets == self._bounds[called]
        # An island may lie behind a function, with no start of its own.
        is_inner = ~is_start & (targets < ends[called]) & self._is_arm
        chosen = may_be_one[called] & is_start | is_inner
        pairs = _distinct(called[chosen] << _FUNCTION_BITS | callers[chosen])
        return pairs >> _FUNCTION_BITS, pairs & _RANK

    def _indexed(self, numbers: Numbers, ranks: Numbers) -> _Index:
        """With what each fragment has, given to its callers too."""
        fragments, callers = self._fragment_calls
        firsts = fragments.searchsorted(np.arange(len(self._bounds) + 1))
        all_numbers, all_ranks = [numbers], [ranks]
        for _ in range(DEEPEST_NESTING):
            counts = firsts[ranks + 1] - firsts[ranks]
            rows = np.repeat(firsts[ranks] - counts.cumsum() + counts, counts)
            pairs = np.repeat(numbers, counts) << _FUNCTION_BITS
            pairs = _distinct(pairs | callers[rows + np.arange(len(rows))])
            numbers, ranks = pairs >> _FUNCTION_BITS, pairs & _RANK
            all_numbers.append(numbers)
            all_ranks.append(ranks)
        return _Index(np.concatenate(all_numbers), np.concatenate(all_ranks))

    def _index_of(self, found: Found) -> _Index:
        return self._indexed(found.numbers, self._rank_of(found.places))

    @cached_property
    def _branches(self) -> _Index:
        return self._indexed(*self._calls)

    @cached_property
    def _pointers(self) -> _Index:
        return self._index_of(self._within(scan.pointers for scan in self._scans))

    @cached_property
    def _accesses(self) -> _Index:
        return self._index_of(self._within(scan.accesses for scan in self._scans))

    @cached_property
    def _pages(self) -> _Index:
        return self._index_of(self._within(scan.pages for scan in self._scans))

    @cached_property
    def _offsets(self) -> _Index:
        parts = zip(Found(), *(scan.offsets for scan in self._scans), strict=True)
        return self._index_of(Found(*map(np.concatenate, parts)))

    def _starts_of(self, ranks: set[int]) -> set[int]:
        return {self._starts[rank] for rank in ranks}

    def _is_inside(self, address: int) -> bool:
        return bool(self._starts) and 0 <= address - self._base < self._size

    def calling(self, start: int, end: int) -> set[int]:
        """Those that call or jump into a range."""
        if not self._is_inside(start):
            return set()
        return self._starts_of(self._branches.between(start - self._base, end - self._base))

    def pointing_at(self, address: int) -> set[int]:
        """Those that form the address in one step, or load from it or store to it so."""
        if not self._is_inside(address):
            return set()
        at = address - self._base
        lowest = at if self._is_arm else at - _LONGEST_IMMEDIATE
        whole = self._pointers.between(at, at + 1) | self._accesses.between(lowest, at + 1)
        if not self._is_arm:
            return self._starts_of(whole)
        page, offset = at & -PAGE, at % PAGE
        if page not in self._on_page:
            self._on_page[page] = self._pages.between(page, page + 1)
        ranks = self._on_page[page]
        if ranks and offset:  # the linker may drop the addition of 0
            ranks = ranks & self._offsets.between(offset, offset + 1)
        return self._starts_of(ranks | whole)

    def pointing_near(self, address: int) -> set[int]:
        """Also those that may reach it from the start of a struct or an array."""
        if not self._is_inside(address):
            return set()
        at = address - self._base
        ranks = self._accesses.between(at - _WIDEST_ACCESS, at + _LONGEST_PREFIX)
        ranks |= self._pointers.between(at - LARGEST_ARRAY, at + _LONGEST_PREFIX)
        ranks |= self._pages.between(at - PAGE & -PAGE, at + _LONGEST_PREFIX)
        # On arm64 the compiler merges globals, and reaches them all from the first.
        starts, far = self._pointers.pairs_between(at - PAGE, at - LARGEST_ARRAY)
        for inside in range(0, _WIDEST_ACCESS, 8):
            ranks.update(far[self._offsets.has(at - inside - starts, far)].tolist())
        return self._starts_of(ranks)

    @cached_property
    def _loads_of_stubs(self) -> Found:
        """In a stub, the instruction that uses a page follows the one that forms it."""
        parts = [part for scan in self._stubs for part in (scan.pointers, scan.accesses)]
        for scan in (scan for scan in self._stubs if self._is_arm):
            _, pages, offsets = np.intersect1d(
                scan.pages.places + 4, scan.offsets.places, assume_unique=True, return_indices=True
            )
            slots = scan.pages.numbers[pages] + scan.offsets.numbers[offsets]
            parts.append(Found(scan.pages.places[pages], slots))
        return Found(*map(np.concatenate, zip(Found(), *parts, strict=True)))

    @cached_property
    def _targets(self) -> Numbers:
        return _distinct(self._calls[0]) + self._base if self._starts else Found().places

    def stubs_near(self, slot: int) -> set[int]:
        """The called stubs that may load from the slot."""
        places, slots = self._loads_of_stubs
        stubs: set[int] = set()
        for place in places[slots == slot].tolist():
            start, end = self._targets.searchsorted((place - _LONGEST_STUB + 1, place + 1))
            stubs.update(self._targets[start:end].tolist())
        return stubs
