"""Select classes by name, ancestry or conformance."""

from collections.abc import Iterable
from itertools import islice

from ..base.patterns import is_spelling_of, name_matcher
from ..model.program import Image
from ..model.records import Class
from ..runtime.classes import RuntimeClass
from ..runtime.queries import conforms, reaches_unloaded
from ..runtime.registry import Registry

Selection = dict[Image, list[RuntimeClass]]


def record_of(cls: RuntimeClass) -> Class:
    assert cls.record is not None
    return cls.record


def select_classes(
    registries: Iterable[Registry],
    name: str | None = None,
    inherits: str | None = None,
    adopts: str | None = None,
    swift: bool | None = None,
) -> Selection:
    """By image, in file order. An image that programs share is judged in the first."""
    named = name_matcher(name) if name else None
    selection: Selection = {}
    for registry in registries:
        for image in (image for image in registry.program.own_images if image not in selection):
            chosen = [registry.realize(record, image) for record in image.classes]
            if named:
                chosen = [cls for cls in chosen if named(cls.name)]
            if swift is not None:
                chosen = [cls for cls in chosen if record_of(cls).swift == swift]
            if inherits:
                chosen = [cls for cls in chosen if _descends_from(cls, inherits)]
            if adopts:
                chosen = [cls for cls in chosen if conforms(registry, cls, adopts)]
            selection[image] = chosen
    return selection


def _descends_from(cls: RuntimeClass, ancestor: str) -> bool:
    return any(is_spelling_of(ancestor, c.name) for c in islice(cls.iter_chain(), 1, None))


def count_unjudged(registries: Iterable[Registry], chosen: Selection) -> int:
    """The classes left out whose ancestors are not all loaded."""
    kept = {id(cls.record) for classes in chosen.values() for cls in classes}
    unsure = (c for registry in registries for c in registry.iter_classes() if reaches_unloaded(c))
    return len({id(cls.record) for cls in unsure} - kept)
