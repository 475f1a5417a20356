"""Compare where each send to a class lands."""

from collections.abc import Iterator
from typing import NamedTuple

from ..api.runtime import Runtime, engine_of
from ..model.resolution import Implementation, Verdict, method_name, sign_of
from ..runtime.classes import RuntimeClass
from ..runtime.lookup import iter_candidates, search, visible_methods
from ..system.roots import ADDED_BY_UI_FRAMEWORKS
from .changes import Change, retyping

# The runtime calls these directly; no one sends them.
_NEVER_SENT = {".cxx_construct", ".cxx_destruct"}


class Version(NamedTuple):
    """A class in one of the two releases."""

    runtime: Runtime
    cls: RuntimeClass

    @property
    def meta(self) -> "Version":
        return Version(self.runtime, self.cls.metaclass)


def _entries(cls: RuntimeClass) -> list[tuple[str | None, list[tuple[str, str]]]]:
    lists = (methods for methods in cls.method_lists if methods.compiled)
    return [(each.category, [(m.selector, m.types) for m in each.methods]) for each in lists]


def iter_method_changes(
    old: Version, new: Version, inherited: bool, implied: set[str]
) -> Iterator[Change]:
    """`inherited` adds what the ancestors gave. New accessors in `implied` go unsaid."""
    before, after = _entries(old.cls), _entries(new.cls)
    if before == after and not inherited:
        return
    selectors = {selector for _, entries in before + after for selector, _ in entries}
    if inherited:
        selectors |= {s for s, code in visible_methods(old.cls).items() if code.origin == "binary"}
    for selector in sorted(selectors - _NEVER_SENT - ({"load"} if old.cls.is_meta else set())):
        was, now = (search(side.cls, selector).implementation for side in (old, new))
        name = method_name(old.cls.kind, old.cls.name, selector)
        if was and now:
            yield from _iter_redirections(old.cls, new.cls, was, now, name)
            arch = engine_of(new.runtime).registry.arch
            if retyped := retyping(selector, was.types, now.types, arch):
                yield Change(
                    "method-retyped", old.cls.name, f"{name}: {retyped[0]}", selector, retyped[1]
                )
        elif was:
            yield _loss(new, was, name)
        elif now and selector not in implied:
            yield Change("method-added", old.cls.name, f"{name} is new", selector)


def _iter_redirections(
    old: RuntimeClass, new: RuntimeClass, was: Implementation, now: Implementation, name: str
) -> Iterator[Change]:
    """A linker may merge a category into its class, so a move between them is no change."""
    selector = was.selector
    before, after = (
        [code for code in iter_candidates(cls, selector) if code.class_name == now.class_name]
        for cls in (old, new)
    )
    if (was.class_name, was.kind) != (now.class_name, now.kind):
        overridden = now.class_name == new.name and any(
            code.class_name == was.class_name for code in iter_candidates(new, selector)
        )
        kind = (
            "method-moved"
            if not overridden
            else "method-overridden"
            if now.category is None
            else "method-captured"
        )
    elif len(after) > len(before) or (
        was.category not in (None, now.category)
        and was.category in (code.category for code in after)
    ):
        kind = "method-captured"
    else:
        return
    yield Change(kind, old.name, f"{name} now lands in {now}, not {was}", selector)


def _loss(new: Version, was: Implementation, name: str) -> Change:
    cls, selector = new.cls, was.selector
    result = new.runtime.resolve(cls.base, sign_of(cls.kind) + selector)
    root = new.runtime.get_class("NSObject")
    if result.external and search(root.metaclass if cls.is_meta else root, selector).implementation:
        return Change("method-moved", cls.name, f"{name} is now inherited", selector)
    if result.verdict is Verdict.UNRECOGNIZED and ADDED_BY_UI_FRAMEWORKS.fullmatch(selector):
        message = f"{name} is gone, but UIKit or AppKit may give it to NSObject"
        return Change("method-removed", cls.name, message, selector, undetermined=True)
    # A category on a system class exists to give it what it lacks.
    if result.verdict is Verdict.UNRECOGNIZED or (cls.external and was.category is not None):
        return Change(
            "method-removed", cls.name, f"{name} no longer lands", selector, breaking=True
        )
    other = result.external.class_name if result.external else next(iter(result.hooks), None)
    message = f"{name} is gone, but {other or 'a superclass'} may answer"
    return Change("method-removed", cls.name, message, selector, undetermined=True)
