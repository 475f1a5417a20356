"""Pair the programs of two releases: an app and its extensions are separate processes."""

from collections.abc import Sequence
from itertools import product, takewhile

from ..api.runtime import Runtime
from ..model.program import Image


def shared_path_ending(old: Image, new: Image) -> int:
    """How many trailing parts two paths share. Releases differ in where they begin."""
    return sum(takewhile(bool, map(str.__eq__, *(i.path.split("/")[::-1] for i in (old, new)))))


def pair_programs(
    old: Sequence[Runtime], new: Sequence[Runtime]
) -> list[tuple[Runtime | None, Runtime | None]]:
    """By the main image's path, then by the classes in common. None stands for no counterpart."""
    if len(old) == len(new) == 1:
        return [(old[0], new[0])]
    names = {
        runtime: {name for image in runtime.program.own_images for name in image.classes.names}
        for runtime in (*old, *new)
    }
    likeness = {
        (was, now): (
            shared_path_ending(was.program.images[0], now.program.images[0]),
            len(names[was] & names[now]),
            -len(names[was] ^ names[now]),
        )
        for was, now in product(old, new)
    }
    successors: dict[Runtime, Runtime] = {}
    unclaimed = dict.fromkeys(new)
    for (was, now), score in sorted(likeness.items(), key=lambda item: item[1], reverse=True):
        if any(score[:2]) and was not in successors and now in unclaimed:
            successors[was] = now
            del unclaimed[now]
    return [*((was, successors.get(was)) for was in old), *((None, now) for now in unclaimed)]
