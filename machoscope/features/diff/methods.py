"""Compare where each send to a class lands."""

from collections.abc import Iterator
from typing import NamedTuple

from machoscope.model.image import Origin
from machoscope.model.records import Category
from machoscope.model.resolution import Implementation, method_name
from machoscope.runtime.classes import RuntimeClass
from machoscope.runtime.doubts import doubts_after_removal
from machoscope.runtime.engine import Engine
from machoscope.runtime.lookup import iter_candidates, search, visible_methods
from machoscope.workspace.doubts import DoubtCheck

from .changes import Change, ChangeKind, retyping

# The runtime calls these directly; no one sends them.
_NEVER_SENT = {".cxx_construct", ".cxx_destruct"}


class Version(NamedTuple):
    """A class in one of the two releases."""

    engine: Engine
    cls: RuntimeClass
    check: DoubtCheck

    @property
    def meta(self) -> "Version":
        """The metaclass in the same release, for comparing class methods."""
        return Version(self.engine, self.cls.metaclass, self.check)


def _entries(cls: RuntimeClass) -> list[tuple[str | None, list[tuple[str, str]]]]:
    """By category, the selectors and types of the compiled methods."""
    entries = []
    for owner, image in cls.iter_owners():
        methods = owner.class_methods if cls.is_meta else owner.instance_methods
        if methods and image.compiled:
            category = owner.name if isinstance(owner, Category) else None
            entries.append((category, [(method.selector, method.types) for method in methods]))
    return entries


def iter_method_changes(
    old: Version, new: Version, inherited: bool, implied: set[str]
) -> Iterator[Change]:
    """The changes to a class's methods, and with `inherited` to those that its ancestors gave.

    The new accessors in `implied` go unsaid.
    """
    before, after = _entries(old.cls), _entries(new.cls)
    if before == after and not inherited:
        return
    selectors = {selector for _, entries in before + after for selector, _ in entries}
    if inherited:
        selectors |= {
            s for s, code in visible_methods(old.cls).items() if code.origin is Origin.BINARY
        }
    for selector in sorted(selectors - _NEVER_SENT - ({"load"} if old.cls.is_meta else set())):
        was, now = (search(side.cls, selector).implementation for side in (old, new))
        name = method_name(old.cls.kind, old.cls.name, selector)
        if was and now:
            yield from _iter_redirections(old.cls, new.cls, was, now, name)
            arch = new.engine.registry.arch
            # The table's types are only good enough to show.
            comparable = Origin.SYSTEM not in (was.origin, now.origin)
            if comparable and (retyped := retyping(selector, was.types, now.types, arch)):
                yield Change(
                    ChangeKind.METHOD_RETYPED,
                    old.cls.name,
                    f"{name}: {retyped.text}",
                    selector,
                    retyped.breaks,
                )
        elif was:
            yield _loss(old.cls, new, was)
        elif now and selector not in implied:
            yield Change(ChangeKind.METHOD_ADDED, old.cls.name, f"{name} is new", selector)


def _iter_redirections(
    old: RuntimeClass, new: RuntimeClass, was: Implementation, now: Implementation, name: str
) -> Iterator[Change]:
    """A send that lands elsewhere. A move between class and category is none: linkers merge."""
    selector = was.selector
    before, after = (
        [code for code in iter_candidates(cls, selector) if code.class_name == now.class_name]
        for cls in (old, new)
    )
    if (was.class_name, was.kind) != (now.class_name, now.kind):
        overridden = now.class_name == new.name and any(
            code.class_name == was.class_name for code in iter_candidates(new, selector)
        )
        if not overridden:
            kind = ChangeKind.METHOD_MOVED
        elif now.category is None:
            kind = ChangeKind.METHOD_OVERRIDDEN
        else:
            kind = ChangeKind.METHOD_CAPTURED
    elif len(after) > len(before) or (
        was.category not in (None, now.category)
        and was.category in (code.category for code in after)
    ):
        kind = ChangeKind.METHOD_CAPTURED
    else:
        return
    yield Change(kind, old.name, f"{name} now lands in {now}, not {was}", selector)


def _loss(old: RuntimeClass, new: Version, was: Implementation) -> Change:
    """A method that no list has any more."""
    result = new.engine.decide(new.cls, was.selector)
    result.doubts = new.check.standing(new.engine, new.cls, result.doubts)
    kind, breaking, undetermined = ChangeKind.METHOD_REMOVED, False, False
    if result.is_answered:
        kind, outcome = ChangeKind.METHOD_MOVED, "is now inherited"
    elif doubts := doubts_after_removal(result, was, old):
        undetermined, outcome = True, f"is gone, but {doubts[0].text}"
    else:
        breaking, outcome = True, "no longer lands"
    message = f"{result.message} {outcome}"
    return Change(
        kind, old.name, message, was.selector, breaking, undetermined, result.verdict, result.doubts
    )
