"""Search machine code for all that may refer to an address, without decoding it.

A search may find too much, but never too little: what it finds is then decoded.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

Numbers = NDArray[np.int64]
PAGE = 0x1000
_NONE: Numbers = np.zeros(0, np.int64)


class Found(NamedTuple):
    """Some places in the code, ascending, and the number that each one has."""

    places: Numbers = _NONE
    numbers: Numbers = _NONE


class Scan(NamedTuple):
    """What some code may call, and the addresses that it may form, whole or from two parts.

    It may go on from one of its `pointers`, but only reads or writes at one of its `accesses`.
    A function with a place among the `frames` sets up a frame, or has a conditional branch.
    """

    branches: Found
    pointers: Found
    accesses: Found
    pages: Found
    offsets: Found
    frames: Numbers


def _signed(words: Numbers, low: int, width: int) -> Numbers:
    sign = 1 << width - 1
    return (words >> low & 2 * sign - 1 ^ sign) - sign


def _joined(*parts: Found) -> Found:
    return Found(*map(np.concatenate, zip(*parts, strict=True)))


def scan_arm64(code: bytes | memoryview, address: int) -> Scan:
    """Each instruction is told by the bits of its encoding."""
    words = np.frombuffer(code, "<u4", len(code) // 4)

    def matching(mask: int, bits: int) -> Found:
        indexes = np.flatnonzero(words & mask == bits)
        return Found(address + 4 * indexes, words[indexes].astype(np.int64))

    def relative(mask: int, bits: int, low: int, width: int) -> Found:
        places, found = matching(mask, bits)
        return Found(places, places + 4 * _signed(found, low, width))

    conditional = _joined(
        relative(0xFF000000, 0x54000000, 5, 19),
        relative(0x7E000000, 0x34000000, 5, 19),
        relative(0x7E000000, 0x36000000, 5, 14),
    )
    places, found = matching(0x1F000000, 0x10000000)  # adr and adrp
    distances, is_page = 4 * _signed(found, 5, 19) + (found >> 29 & 3), found >> 31 == 1
    pages = Found(places[is_page], (places + PAGE * distances)[is_page] & -PAGE)
    # Most often the next instruction completes the address, and overwrites the page.
    following = words[np.minimum((pages.places - address) // 4 + 1, len(words) - 1)].astype(
        np.int64
    )
    is_spent = following & 0x3FF == (found[is_page] & 31) * 0x21
    is_sum = is_spent & (following & 0xFFC00000 == 0x91000000)
    is_load = is_spent & (following & 0xFFC00000 == 0xF9400000)
    steps = following >> 10 & 0xFFF
    formed = Found(pages.places[is_sum], (pages.numbers + steps)[is_sum])
    loaded = Found(pages.places[is_load], (pages.numbers + 8 * steps)[is_load])
    pages = Found(*(part[~(is_sum | is_load)] for part in pages))
    near = Found(places[~is_page], (places + distances)[~is_page])
    places, found = matching(0x3B000000, 0x39000000)  # a load or a store
    is_wide = found & 0xC4800000 == 0x04800000
    accesses = Found(places, (found >> 10 & 0xFFF) << np.where(is_wide, 4, found >> 30))
    on_heap = found >> 5 & 31 != 31
    places, found = matching(0xFFC00000, 0x91000000)  # add
    sums, from_stack = Found(places, found >> 10 & 0xFFF), found >> 5 & 31 == 31
    return Scan(
        branches=_joined(relative(0x7C000000, 0x14000000, 0, 26), conditional),
        pointers=_joined(near, formed),
        accesses=_joined(loaded, relative(0x3B000000, 0x18000000, 5, 19)),
        pages=pages,
        offsets=_joined(
            Found(*(part[on_heap] for part in accesses)),
            Found(*(part[~from_stack] for part in sums)),
        ),
        frames=np.concatenate((places[found & 0x3FF == 0x3FD], conditional.places)),
    )


def scan_x86_64(code: bytes | memoryview, address: int) -> Scan:
    """Any byte may start an instruction. A pointer falls short by an immediate that follows."""
    count = max(len(code) - 4, 0)
    octets = np.frombuffer(code, np.uint8)
    first, before = octets[:count], np.roll(octets, 1)[:count]
    following = np.ndarray((count,), "<i4", code, 1 if count else 0, (1,))

    def relative(is_one: NDArray[np.bool_]) -> Found:
        indexes = np.flatnonzero(is_one)
        return Found(address + indexes, address + 5 + indexes + following[indexes])

    is_branch = (first & 0xFE == 0xE8) | (first & 0xF0 == 0x80) & (before == 0x0F)
    # An assembler may end a function with a short jump to the next.
    indexes = np.flatnonzero(octets[:-1] == 0xEB)
    short = Found(address + indexes, address + 2 + indexes + octets.view(np.int8)[indexes + 1])
    frames = np.flatnonzero((first == 0x55) & (following & 0xFFFFFF == 0xE58948))
    branches = _joined(relative(is_branch), short)
    is_relative, is_lea = first & 0xC7 == 5, before == 0x8D
    pointers, accesses = relative(is_relative & is_lea), relative(is_relative & ~is_lea)
    return Scan(branches, pointers, accesses, Found(), Found(), address + frames)
