"""Pair the programs of two releases: an app and its extensions are separate processes."""

from collections.abc import Sequence
from itertools import product, takewhile
from pathlib import PurePath

from ..model.image import Image
from ..runtime.engine import Engine


def shared_path_ending(old: Image, new: Image) -> int:
    """How many trailing parts two paths share. Releases differ in where they begin."""
    pairs = zip(
        reversed(PurePath(old.path).parts), reversed(PurePath(new.path).parts), strict=False
    )
    return len(list(takewhile(lambda pair: pair[0] == pair[1], pairs)))


def pair_programs(
    old: Sequence[Engine], new: Sequence[Engine]
) -> list[tuple[Engine | None, Engine | None]]:
    """Pairs, by the main image's path and then by shared classes. None is no counterpart."""
    if len(old) == len(new) == 1:
        return [(old[0], new[0])]
    names = {
        engine: {name for image in engine.program.own_images for name in image.classes.names}
        for engine in (*old, *new)
    }
    likeness = {
        (was, now): (
            shared_path_ending(was.program.images[0], now.program.images[0]),
            len(names[was] & names[now]),
            -len(names[was] ^ names[now]),
        )
        for was, now in product(old, new)
    }
    successors: dict[Engine, Engine] = {}
    unclaimed = dict.fromkeys(new)
    for (was, now), score in sorted(likeness.items(), key=lambda item: item[1], reverse=True):
        if any(score[:2]) and was not in successors and now in unclaimed:
            successors[was] = now
            del unclaimed[now]
    return [*((was, successors.get(was)) for was in old), *((None, now) for now in unclaimed)]
