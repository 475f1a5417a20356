"""Pair the classes and protocols of two releases, and list what differs."""

from collections import Counter
from collections.abc import Iterator, Sequence

from ..api import Runtime, engine_of
from ..objc.model import ClassRef, Protocol
from ..runtime.classes import RuntimeClass
from ..runtime.queries import iter_adopted, leaves_view
from ..swift import readable_name
from .changes import Change
from .members import (
    iter_ivar_changes,
    iter_property_changes,
    iter_protocol_changes,
    paired,
    properties_of,
)
from .methods import Version, iter_method_changes


class _Release:
    def __init__(self, runtimes: Sequence[Runtime]) -> None:
        self.runtimes = runtimes
        self.classes: dict[str, list[Version]] = {}
        self.extended: dict[str, Version] = {}
        self.protocols: dict[str, Protocol] = {}
        seen: set[int] = set()
        for runtime in runtimes:
            registry = engine_of(runtime).registry
            for cls in registry.iter_classes():
                if id(cls.record) not in seen:
                    seen.add(id(cls.record))
                    self.classes.setdefault(cls.name, []).append(Version(runtime, cls))
            for cls in registry.iter_extended():
                self.extended.setdefault(cls.name, Version(runtime, cls))
            for image in runtime.program.own_images:
                self.protocols = {p.name: p for p in image.protocols} | self.protocols

    def imported(self, name: str) -> Version:
        runtime = self.runtimes[0]
        reference = ClassRef(name), runtime.program.images[0]
        return self.extended.get(name) or Version(
            runtime, engine_of(runtime).registry.follow(*reference)
        )

    def load_methods(self) -> dict[tuple[str | None, ...], str]:
        calls = (code for runtime in self.runtimes for code in runtime.load_order())
        return {(code.class_name, code.category): str(code) for code in calls}


def compare(old_runtimes: Sequence[Runtime], new_runtimes: Sequence[Runtime]) -> list[Change]:
    """Breaking changes first, then the undetermined ones, each sorted by class."""
    old, new = _Release(old_runtimes), _Release(new_runtimes)
    changes: list[Change] = []
    by_short_name = {_short(name): name for name in new.classes.keys() - old.classes.keys()}
    for name, before, after in paired(old.classes, new.classes):
        if not before:
            changes.append(Change("class-added", name, f"class {readable_name(name)} is new"))
        elif not after:
            changes.append(_removal(name, by_short_name))
        else:
            for was in before:
                changes += _iter_class_changes(was, max(after, key=lambda now: _likeness(was, now)))
    for name in sorted(
        (old.extended.keys() | new.extended.keys()) - old.classes.keys() - new.classes.keys()
    ):
        changes += _iter_class_changes(old.imported(name), new.imported(name))
    arch = engine_of(new_runtimes[0]).registry.arch
    for name, protocol, successor in paired(old.protocols, new.protocols):
        if protocol and successor:
            changes += iter_protocol_changes(protocol, successor, arch)
        else:  # a client has its own copy of each protocol that it uses
            kind, state = ("added", "new") if successor else ("removed", "gone")
            changes.append(
                Change(f"protocol-{kind}", name, f"protocol {readable_name(name)} is {state}")
            )
    changes += _iter_load_changes(old, new)
    return sorted(
        dict.fromkeys(changes),
        key=lambda c: (not c.breaking, not c.undetermined, readable_name(c.class_name)),
    )


def _short(name: str) -> str:
    return readable_name(name).rpartition(".")[2]


def _removal(name: str, by_short_name: dict[str, str]) -> Change:
    """A class that moves to Swift or to another module gets another name at run time."""
    message = f"class {readable_name(name)} is gone"
    if successor := by_short_name.get(_short(name)):
        message += f"; it may now be {readable_name(successor)}"
    return Change("class-removed", name, message, breaking=True)


def _likeness(old: Version, new: Version) -> tuple[bool, int]:
    """Among namesakes, a class's successor is in the same image, or has the same methods."""
    same_image = bool(old.cls.image and new.cls.image and old.cls.image.name == new.cls.image.name)
    before, after = (
        {s for methods in side.cls.method_lists for s in methods.by_selector} for side in (old, new)
    )
    return same_image, -len(before ^ after)


def _iter_load_changes(old: _Release, new: _Release) -> Iterator[Change]:
    """Counted by class, because a linker may merge the category that holds one."""
    before, after = old.load_methods(), new.load_methods()
    growth = Counter(key[0] for key in after)
    growth.subtract(key[0] for key in before)
    for key, was, now in paired(before, after):
        if not was and growth[key[0]] > 0:
            yield Change("load-added", key[0] or "", f"{now} now runs at launch", "load")
        elif not now and growth[key[0]] < 0:
            yield Change("load-removed", key[0] or "", f"{was} no longer runs at launch", "load")


def _iter_class_changes(old: Version, new: Version) -> Iterator[Change]:
    before, after = (side.cls.superclass for side in (old, new))
    reparented = (before and before.name) != (after and after.name)
    if reparented:
        kept = before is None or any(c.name == before.name for c in new.cls.iter_chain())
        # What is out of view cannot descend from a class of this program.
        unsure = not kept and leaves_view(new.cls) and not (before and before.compiled)
        unsure = unsure and not (kept := bool(before and before.name == "NSObject"))
        message = f"{old.cls} inherits from {after or 'nothing'}, not {before or 'nothing'}"
        yield Change(
            "superclass-changed", old.cls.name, message, None, not (kept or unsure), unsure
        )
    if reparented or old.cls.protocol_lists != new.cls.protocol_lists:
        yield from _iter_conformance_changes(old, new)
    for was, now in ((old, new), (old.meta, new.meta)):
        known = properties_of(was.cls)
        fresh = (entry for name, entry in properties_of(now.cls).items() if name not in known)
        implied = {selector for entry in fresh for selector in entry.decoded.accessors(entry.name)}
        yield from iter_property_changes(was.cls, now.cls)
        yield from iter_method_changes(was, now, reparented, implied)
    yield from iter_ivar_changes(old.cls, new.cls)


def _iter_conformance_changes(old: Version, new: Version) -> Iterator[Change]:
    before, after = (
        {p.name for p in iter_adopted(engine_of(side.runtime).registry, side.cls)} - {"NSObject"}
        for side in (old, new)
    )
    cls: RuntimeClass = old.cls
    for name in sorted(after - before):
        yield Change("conformance-added", cls.name, f"{cls} now conforms to {readable_name(name)}")
    for name in sorted(before - after):
        unsure = leaves_view(new.cls)
        message = f"{cls} no longer {'adopts' if unsure else 'conforms to'} {readable_name(name)}"
        yield Change("conformance-removed", cls.name, message, None, not unsure, unsure)
