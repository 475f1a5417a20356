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
    """Some places in the code, and the number that each one has."""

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

    tops = words.view(np.uint8)[3::4].copy()

    def matching(mask: int, bits: int) -> Found:
        """By the top byte, which is a quarter of the work."""
        indexes = np.flatnonzero(tops & mask == bits)
        return Found(address + 4 * indexes, words[indexes].astype(np.int64))

    def relative(mask: int, bits: int, low: int, width: int) -> Found:
        places, found = matching(mask, bits)
        return Found(places, places + 4 * _signed(found, low, width))

    conditional = _joined(
        relative(0xFF, 0x54, 5, 19),
        relative(0x7E, 0x34, 5, 19),
        relative(0x7E, 0x36, 5, 14),
    )
    places, found = matching(0x1F, 0x10)  # adr and adrp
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
    places, found = matching(0x3B, 0x39)  # a load or a store
    on_heap = found & 0x3E0 != 0x3E0
    places, found = places[on_heap], found[on_heap]
    is_wide = found & 0xC4800000 == 0x04800000
    accesses = Found(places, (found >> 10 & 0xFFF) << np.where(is_wide, 4, found >> 30))
    places, found = matching(0xFF, 0x91)  # add
    is_offset = (found & 0xC00000 == 0) & (found & 0x3E0 != 0x3E0)
    sums = Found(places[is_offset], found[is_offset] >> 10 & 0xFFF)
    return Scan(
        branches=_joined(relative(0x7C, 0x14, 0, 26), conditional),
        pointers=_joined(near, formed),
        accesses=_joined(loaded, relative(0x3B, 0x18, 5, 19)),
        pages=pages,
        offsets=_joined(accesses, sums),
        frames=np.concatenate((places[found & 0xC003FF == 0x3FD], conditional.places)),
    )


def scan_x86_64(code: bytes | memoryview, address: int) -> Scan:
    """Any byte may start an instruction. A pointer falls short by an immediate that follows."""
    count = max(len(code) - 4, 0)
    octets = np.frombuffer(code, np.uint8)
    first = octets[:count]
    following = np.ndarray((count,), "<i4", code, 1 if count else 0, (1,))

    def relative(indexes: Numbers) -> Found:
        return Found(address + indexes, address + 5 + indexes + following[indexes])

    # Each pass over all the bytes is slow, so a second byte is tested only where the first fits.
    escaped = np.flatnonzero(first[:-1] == 0x0F) + 1
    conditional = relative(escaped[first[escaped] & 0xF0 == 0x80])
    # An assembler may end a function with a short jump to the next.
    indexes = np.flatnonzero(octets[:-1] == 0xEB)
    short = Found(address + indexes, address + 2 + indexes + octets.view(np.int8)[indexes + 1])
    pushes = np.flatnonzero(first == 0x55)
    frames = pushes[following[pushes] & 0xFFFFFF == 0xE58948]
    branches = _joined(relative(np.flatnonzero(first & 0xFE == 0xE8)), conditional, short)
    indexes = np.flatnonzero(first & 0xC7 == 5)
    is_lea = octets[indexes - 1] == 0x8D
    pointers, accesses = relative(indexes[is_lea]), relative(indexes[~is_lea])
    return Scan(branches, pointers, accesses, Found(), Found(), address + frames)
