"""What must hold before a missing or a repeated method counts as a fault."""

import re
from collections.abc import Callable, Iterator
from typing import NamedTuple

from msgspec.structs import replace

from ..model.program import Image
from ..model.resolution import Implementation, Resolution, Verdict
from ..runtime.classes import RuntimeClass
from ..runtime.method_list import MethodList
from ..system.roots import ADDED_BY_UI_FRAMEWORKS
from ..system.sdk_file import DECLARED
from .findings import Context, Finding, about

_CATEGORY_IN_SYMBOL = re.compile(r"[-+]\[[^ (]+(?:\((.*)\))? .*\]")


def iter_misses(
    context: Context, cls: RuntimeClass, miss: Resolution, describe: Callable[[Resolution], str]
) -> Iterator[Finding]:
    """A class whose subclass has the method may be abstract. Its other leaves are not."""
    selector, doubt = miss.selector, _doubt(cls, miss)
    misses = [(cls, miss, doubt)]
    leaves = {} if doubt else {c: context.send(c, selector) for c in context.iter_leaves(cls)}
    if any(result.verdict.lands for result in leaves.values()):
        misses = [(cls, miss, f"{cls} may be abstract, since a subclass has it")]
        misses += [(c, r, _doubt(c, r)) for c, r in leaves.items() if not r.verdict.lands]
    for each, result, doubt in misses:
        message = describe(result) + (f", but {doubt}" if doubt else "")
        yield about(each, selector, "note" if doubt else "warning", message)


def _doubt(cls: RuntimeClass, result: Resolution) -> str | None:
    """Why a send that finds no method may still be answered."""
    if result.external:
        return f"{result.external.class_name or 'a superclass'} is not loaded and may have it"
    if result.verdict is Verdict.DYNAMIC:
        return f"{result.hooks[0]} may answer"
    if ADDED_BY_UI_FRAMEWORKS.fullmatch(result.selector):
        return "UIKit or AppKit may give it to NSObject"
    for ancestor in cls.base.iter_chain():
        if ancestor.image and ancestor.image.file_type == DECLARED:
            return f"{ancestor} may have it privately"
        for name in ("load", "initialize"):
            own = ancestor.metaclass.own_method(name)
            if own and _adds_methods(own[0].image):
                return f"{own[1]} may add it"
    return None if cls.compiled else f"a system framework may give it to {cls}"


def _adds_methods(image: Image | None) -> bool:
    space = image.space if image and not any(image.log) else None
    calls = ("_class_addMethod", "_class_replaceMethod")
    return space is not None and any(map(space.symbols.mentions, calls))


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
        return len(self.categories) + bool(self.own and self.own.imp is not None)

    def placed(self, code: Implementation) -> str:
        """With its file's name, or its path where two files share a name."""
        paths = {entry.image or "" for entry in (*self.categories, self.own) if entry}
        names = {path.rpartition("/")[2] for path in paths}
        path = code.image or ""
        return f"{code} in {path.rpartition('/')[2] if len(names) == len(paths) else path}"


def iter_collisions(cls: RuntimeClass) -> Iterator[tuple[str, Collision]]:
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
    categories, own, merged = [], None, False
    for methods in lists:
        entries = [methods.implementation_of(m) for m in methods.methods if m.selector == selector]
        entries = list({code.imp: code for code in entries}.values())
        if len(entries) > 1:
            merged = True
            entries = [_as_written(code, methods.image) for code in entries]
        for code in entries:
            if code.category is None:
                own = own or code
            elif methods.compiled:
                categories.append(code)
    return Collision(categories, own, merged)


def _as_written(code: Implementation, image: Image | None) -> Implementation:
    thumb = bool(image and image.arch.startswith("armv"))
    names = image.space.symbols.names_at((code.imp or 0) & ~thumb) if image and image.space else []
    written = (
        _CATEGORY_IN_SYMBOL.fullmatch(name) for name in names if name.endswith(f" {code.selector}]")
    )
    symbol = next(filter(None, written), None)
    return replace(code, category=symbol[1] if symbol else code.category or "?")
