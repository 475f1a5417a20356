"""Encode the bitmap that `Class.marked_offsets` decodes."""

from collections.abc import Sequence


def layout_bitmap(
    offsets: Sequence[int], instance_start: int, pointer_size: int = 8
) -> bytes | None:
    """The ivar layout that marks the words at `offsets`, or None if it would be empty.

    Each byte skips up to 15 words, then marks up to 15.
    """
    runs: list[list[int]] = []
    next_word = -(-instance_start // pointer_size)
    for word in sorted({offset // pointer_size for offset in offsets}):
        skipped = word - next_word
        if skipped < 0:
            continue
        if runs and not skipped and runs[-1][1] < 15:
            runs[-1][1] += 1
        else:
            full, rest = divmod(skipped, 15)
            runs += [[15, 0]] * full + [[rest, 1]]
        next_word = word + 1
    return bytes(skip << 4 | mark for skip, mark in runs) or None
