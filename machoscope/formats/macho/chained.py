"""Decode chained pointers (dyld's `fixup-chains.h`).

A 64-bit slot says by itself whether it is a rebase or a bind, so reading one walks no chain.
"""

import struct
from collections.abc import Callable, Iterable, Iterator, Sequence

from msgspec.structs import replace

from machoscope.base.errors import FormatError

from .model import Contents, Fixup, Import, MachO, Target
from .regions import Regions
from .stream import signed

ARM64E, PLAIN_64, PLAIN_32, OFFSET_64, ARM64E_USERLAND, ARM64E_USERLAND24 = 1, 2, 3, 6, 9, 12
FORMAT_NAMES = {
    ARM64E: "ARM64E",
    PLAIN_64: "64",
    PLAIN_32: "32",
    OFFSET_64: "64_OFFSET",
    ARM64E_USERLAND: "ARM64E_USERLAND",
    ARM64E_USERLAND24: "ARM64E_USERLAND24",
}
_DAMAGED_BIND = Import("")


class _Chains:
    """What every pointer format shares: the import table and the walk."""

    word = struct.Struct("<Q")
    bind_bit: int
    next_shift: int
    next_mask: int
    stride: int

    def __init__(
        self,
        macho: MachO,
        contents: Contents,
        pointer_format: int,
        imports: Sequence[int | Import],
        starts: Callable[[], Iterable[int]],
    ) -> None:
        self.name = f"chained ({FORMAT_NAMES[pointer_format]})"
        self.contents = self._encoded = contents
        self._format = pointer_format
        self._regions = Regions(macho, len(contents))
        self._base = macho.base_address
        self._imports = imports
        self._starts = starts

    def _bind(self, ordinal: int, addend: int) -> int | Import:
        if ordinal >= len(self._imports):
            return _DAMAGED_BIND
        target = self._imports[ordinal]
        if isinstance(target, int):
            return target + addend
        return replace(target, addend=target.addend + addend) if addend else target

    def _walk(self) -> Iterator[tuple[int, int]]:
        budget = len(self._encoded) // 4
        for address in self._starts():
            step = None
            while step != 0:
                budget -= 1
                if budget < 0:
                    raise FormatError("fixup chains overlap")
                offset = self._regions.file_offset(address, self.word.size)
                (word,) = self.word.unpack_from(self._encoded, offset)
                yield address, word
                step = (word >> self.next_shift & self.next_mask) * self.stride
                address += step

    def resolve(self, address: int, words: tuple[int, ...]) -> list[Target]:
        raise NotImplementedError

    def _kind(self, word: int) -> str:
        return "bind" if word >> self.bind_bit & 1 else "rebase"

    def __iter__(self) -> Iterator[Fixup]:
        for address, word in self._walk():
            # On a chain, an all-zero slot is a last link that points at the header.
            target = self.resolve(address, (word,))[0] if word else self._base
            yield Fixup(address, self._kind(word), target)


class _Chains64(_Chains):
    bind_bit, next_shift, next_mask, stride = 63, 51, 0xFFF, 4

    def resolve(self, address: int, words: tuple[int, ...]) -> list[Target]:
        base = self._base if self._format == OFFSET_64 else 0
        targets: list[Target] = []
        for word in words:
            if not word:
                targets.append(None)
            elif word >= 1 << 63:  # the bind bit
                targets.append(self._bind(word & 0xFFFFFF, word >> 24 & 0xFF))
            else:
                targets.append((word & 0xFFFFFFFFF) + base)
        return targets


class ChainsArm64e(_Chains):
    """The arm64e formats, in which a pointer may be signed."""

    bind_bit, next_shift, next_mask, stride = 62, 51, 0x7FF, 8

    def resolve(self, address: int, words: tuple[int, ...]) -> list[Target]:
        """What each slot points at, with its signing bits and its link dropped."""
        return [self._decode(word) if word else None for word in words]

    def _decode(self, word: int) -> int | Import:
        authenticated = word >> 63
        if word >> 62 & 1:
            ordinal = word & (0xFFFFFF if self._format == ARM64E_USERLAND24 else 0xFFFF)
            return self._bind(ordinal, 0 if authenticated else signed(word >> 32 & 0x7FFFF, 19))
        if authenticated:  # always an offset, even where plain targets are addresses
            return self._base + (word & 0xFFFFFFFF)
        return (word & 0x7FFFFFFFFFF) + (0 if self._format == ARM64E else self._base)

    def _kind(self, word: int) -> str:
        kind = super()._kind(word)
        return f"signed {kind}" if word >> 63 else kind


def chains_of_64_bits(pointer_format: int) -> type[_Chains]:
    """The decoder of any format but the one of 32 bits."""
    return _Chains64 if pointer_format in (PLAIN_64, OFFSET_64) else ChainsArm64e


class Chains32(_Chains):
    """32-bit chains, which are walked once to make a decoded copy of the file for reading.

    Links reach only 124 bytes, so the linker threads chains through plain integers too, and any
    field may be encoded.
    """

    word = struct.Struct("<I")
    bind_bit, next_shift, next_mask, stride = 31, 26, 0x1F, 4

    def decode_contents(self, max_valid_pointer: int) -> None:
        """Walk the chains, noting each pointer and restoring the integers on the way."""
        self.contents = decoded = bytearray(self._encoded)
        self._targets: dict[int, int | Import] = {}
        for address, word in self._walk():
            value = word & 0x3FFFFFF
            if word >> 31:
                self._targets[address] = self._bind(word & 0xFFFFF, word >> 20 & 0x3F)
                value = 0
            elif value > max_valid_pointer:
                value = (value - (0x4000000 + max_valid_pointer) // 2) & 0xFFFFFFFF
            else:
                self._targets[address] = value
            self.word.pack_into(decoded, self._regions.file_offset(address, 4), value)

    def resolve(self, address: int, words: tuple[int, ...]) -> list[Target]:
        """What each slot points at, as `decode_contents` found it."""
        return [self._targets.get(address + 4 * n, word or None) for n, word in enumerate(words)]

    def __iter__(self) -> Iterator[Fixup]:
        for address, target in self._targets.items():
            yield Fixup(address, "bind" if isinstance(target, Import) else "rebase", target)
