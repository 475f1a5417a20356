"""What must hold before a missing or a repeated method counts as a fault."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from msgspec.structs import replace

from ..objc.program import Image
from ..runtime.classes import RuntimeClass
from ..runtime.method_list import MethodList
from ..runtime.results import Implementation, Resolution, Verdict
from ..system.sdk_file import DECLARED
from .findings import Subject

# UIKit and AppKit give these to every NSObject, by categories that are not built in.
_ADDED_BY_UI_FRAMEWORKS = re.compile(r"(is|set)?[aA]ccessibility.*|awakeFromNib")
_CATEGORY_IN_SYMBOL = re.compile(r"[-+]\[[^ (]+(?:\((.*)\))? .*\]")


def doubt_about_miss(subject: Subject, cls: RuntimeClass, result: Resolution) -> str | None:
    """Why a send that finds no method may still be answered, or never be made."""
    if result.external:
        return f"{result.external.class_name or 'a superclass'} is not in view and may have it"
    if result.verdict is Verdict.DYNAMIC:
        return f"{result.hooks[0]} may answer"
    if _ADDED_BY_UI_FRAMEWORKS.fullmatch(result.selector):
        return "UIKit or AppKit may give it to NSObject"
    for ancestor in cls.base.iter_chain():
        if ancestor.image and ancestor.image.file_type == DECLARED:
            return f"{ancestor} may have it privately"
        for name in ("load", "initialize"):
            own = ancestor.metaclass.own_method(name)
            if own and _adds_methods(own[0].image):
                return f"{own[1]} may add it"
    leaves = list(subject.iter_leaves(cls))
    if leaves and any(subject.send(leaf, result.selector).verdict.lands for leaf in leaves):
        return f"{cls} may be abstract, since a subclass has it"
    return None


def _adds_methods(image: Image | None) -> bool:
    names = (
        image.space.macho.table(image.space.stored, "string")
        if image and image.space and not any(image.log)
        else b""
    )
    return b"_class_addMethod\0" in names or b"_class_replaceMethod\0" in names


class Contest(NamedTuple):
    """The entries of one class for one selector, winner first.

    A linker that merges categories leaves repeats in one list. Symbols tell where each came
    from; without them, `own` is None and the last of `categories` may be the class's own.
    """

    categories: list[Implementation]
    own: Implementation | None
    merged: bool


def iter_contests(cls: RuntimeClass) -> Iterator[tuple[str, Contest]]:
    lists = cls.method_lists
    if len(lists) == 1 and len(lists[0].by_selector) == len(lists[0].methods):
        return
    holders: dict[str, list[MethodList]] = {}
    for methods in lists:
        for method in methods.methods:
            holders.setdefault(method.selector, []).append(methods)
    for selector, holding in holders.items():
        if len(holding) > 1 and not (cls.is_meta and selector == "load"):
            yield selector, _contest(selector, list(dict.fromkeys(holding)))


def _contest(selector: str, lists: list[MethodList]) -> Contest:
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
    return Contest(categories, own, merged)


def _as_written(code: Implementation, image: Image | None) -> Implementation:
    thumb = bool(image and image.arch.startswith("armv"))
    names = image.space.symbols.names_at((code.imp or 0) & ~thumb) if image and image.space else []
    written = (
        _CATEGORY_IN_SYMBOL.fullmatch(name) for name in names if name.endswith(f" {code.selector}]")
    )
    symbol = next(filter(None, written), None)
    return replace(code, category=symbol[1] if symbol else code.category or "?")


def placed(code: Implementation) -> str:
    return f"{code} in {(code.image or '').rpartition('/')[2]}"
