"""The selectors that one class has more than once."""

from collections.abc import Iterator
from typing import NamedTuple

from msgspec.structs import replace

from machoscope.base.text import file_name
from machoscope.model.image import Image
from machoscope.model.linking import FileType
from machoscope.model.resolution import Implementation
from machoscope.runtime.classes import RuntimeClass
from machoscope.runtime.method_list import MethodList

UNKNOWN_CATEGORY = "?"


class Collision(NamedTuple):
    """The entries of one class for one selector, winner first.

    A linker that merges categories leaves repeats in one list. Symbols tell where each came
    from; without them, `own` is None and the last of `categories` may be the class's own.
    """

    categories: list[Implementation]
    own: Implementation | None
    merged: bool

    @property
    def size(self) -> int:
        """The compiled entries: the same number whether or not the linker merged them."""
        if self.own and self.own.imp is not None:
            return len(self.categories) + 1
        return len(self.categories)

    def placed(self, code: Implementation) -> str:
        """The method with its file's name, and with as much more as tells it from the others."""
        entries = [entry for entry in (*self.categories, self.own) if entry]
        paths = {entry.image or "" for entry in entries}
        names_repeat = len(set(map(file_name, paths))) < len(paths)
        place = f"{code} in {code.image if names_repeat else file_name(code.image)}"
        alike = [entry for entry in entries if (str(entry), entry.image) == (str(code), code.image)]
        return f"{place} at {code.imp:#x}" if len(alike) > 1 and code.imp is not None else place


def iter_collisions(cls: RuntimeClass) -> Iterator[tuple[str, Collision]]:
    """Each selector that the class's lists have more than once, except `+load`."""
    lists = cls.method_lists
    if len(lists) == 1 and len(lists[0].by_selector) == len(lists[0].methods):
        return
    holders: dict[str, list[MethodList]] = {}
    for methods in lists:
        for method in methods.methods:
            holders.setdefault(method.selector, []).append(methods)
    for selector, holding in holders.items():
        if len(holding) > 1 and not (cls.is_meta and selector == "load"):
            yield selector, _collision(selector, list(dict.fromkeys(holding)))


def _collision(selector: str, lists: list[MethodList]) -> Collision:
    categories: list[Implementation] = []
    own, merged = None, False
    for methods in lists:
        entries = [methods.implementation_of(m) for m in methods.methods if m.selector == selector]
        entries = list({code.imp: code for code in entries}.values())
        if len(entries) > 1 and methods.image:
            merged = True
            entries = [_as_written(code, methods.image) for code in entries]
        for code in entries:
            if code.category is None:
                own = own or code
            elif methods.compiled and not _is_folded(code, methods, categories):
                categories.append(code)
    return Collision(categories, own, merged)


def _is_folded(code: Implementation, methods: MethodList, earlier: list[Implementation]) -> bool:
    """Whether the linker has made it one function with an earlier copy, so that none can differ."""
    is_linked = methods.image is not None and methods.image.file_type != FileType.OBJECT
    return is_linked and code.imp is not None and code in earlier


def _as_written(code: Implementation, image: Image) -> Implementation:
    for written in image.symbols.merged_methods:
        if (written.imp, written.selector) == (code.imp, code.selector):
            return replace(code, category=written.category)
    return replace(code, category=code.category or UNKNOWN_CATEGORY)
