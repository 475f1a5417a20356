"""Pair the classes and protocols of two releases, and list what differs."""

from collections import Counter
from collections.abc import Collection, Iterator, Sequence

from msgspec.structs import replace

from ..api.runtime import Runtime, engine_of
from ..base.demangling import readable_name
from ..model.program import Image, Program
from ..model.records import ClassRef
from ..runtime.classes import RuntimeClass
from ..runtime.queries import iter_adopted, reaches_unloaded
from .changes import Change
from .linking import iter_export_changes
from .members import iter_ivar_changes, iter_property_changes, paired, properties_of
from .methods import Version, iter_method_changes
from .programs import pair_programs, shared_path_ending
from .protocols import iter_protocol_changes


class _Release:
    """One program's own images, less those in `without`."""

    def __init__(self, runtime: Runtime | None, without: Collection[Image]) -> None:
        self.runtime = runtime = runtime or Runtime(Program((Image(file=""),)))
        self.registry = registry = engine_of(runtime).registry
        self._images = images = [i for i in runtime.program.own_images if i not in without]
        self.classes: dict[str, list[Version]] = {}
        for image in images:
            for record in image.classes:
                version = Version(runtime, registry.realize(record, image))
                self.classes.setdefault(record.name, []).append(version)
        self.extended = {
            category.target.name: Version(runtime, registry.follow(category.target, image))
            for image in reversed(images)
            for category in image.categories
            if category.target.name
        }
        self.protocols = {p.name: p for image in reversed(images) for p in image.protocols}

    def imported(self, name: str) -> Version:
        return self.extended.get(name) or Version(
            self.runtime, self.registry.follow(ClassRef(name), self.runtime.program.images[0])
        )

    def load_methods(self) -> dict[tuple[str | None, ...], str]:
        paths = {image.path for image in self._images}
        calls = (code for code in self.runtime.load_order() if code.image in paths)
        return {(code.class_name, code.category): str(code) for code in calls}


def compare(old_runtimes: Sequence[Runtime], new_runtimes: Sequence[Runtime]) -> list[Change]:
    """Breaking changes first, then the undetermined ones, each sorted by class."""
    pairs = pair_programs(old_runtimes, new_runtimes)
    # A program that comes or goes does not take along the frameworks that it shares.
    kept = {i for was, now in pairs if was and now for r in (was, now) for i in r.program.images}
    changes: dict[Change, Change] = {}
    for number, (was, now) in enumerate(pairs):
        old, new = (_Release(side, () if was and now else kept) for side in (was, now))
        place = f" (in {(new if now else old).runtime.program.images[0].name})" * bool(number)
        for change in _iter_changes(old, new):
            changes.setdefault(change, replace(change, message=change.message + place))
    return sorted(
        changes.values(),
        key=lambda c: (not c.breaking, not c.undetermined, readable_name(c.class_name)),
    )


def _iter_changes(old: _Release, new: _Release) -> Iterator[Change]:
    by_short_name = {_short(name): name for name in sorted(new.classes.keys() - old.classes.keys())}
    for name, before, after in paired(old.classes, new.classes):
        if not before:
            yield Change("class-added", name, f"class {readable_name(name)} is new")
        elif not after:
            yield _removal(name, by_short_name)
        else:
            for was in before:
                now = max(after, key=lambda now: _likeness(was, now)) if after[1:] else after[0]
                yield from iter_export_changes(was, now)
                yield from _iter_class_changes(was, now)
    extended = old.extended.keys() | new.extended.keys()
    for name in sorted(extended - old.classes.keys() - new.classes.keys()):
        yield from _iter_class_changes(old.imported(name), new.imported(name))
    for name, protocol, successor in paired(old.protocols, new.protocols):
        if protocol and successor:
            yield from iter_protocol_changes(protocol, successor, old.registry, new.registry)
        else:  # a client has its own copy of each protocol that it uses
            kind, state = ("added", "new") if successor else ("removed", "gone")
            yield Change(f"protocol-{kind}", name, f"protocol {readable_name(name)} is {state}")
    yield from _iter_load_changes(old, new)


def _short(name: str) -> str:
    return readable_name(name).rpartition(".")[2]


def _removal(name: str, by_short_name: dict[str, str]) -> Change:
    """A class that moves to Swift or to another module gets another name at run time."""
    message = f"class {readable_name(name)} is gone"
    if successor := by_short_name.get(_short(name)):
        message += f"; it may now be {readable_name(successor)}"
    return Change("class-removed", name, message, breaking=True)


def _likeness(old: Version, new: Version) -> tuple[int, int]:
    """Among namesakes, a class's successor is in the same image, or has the same methods."""
    was, now = old.cls.image, new.cls.image
    before, after = (
        {s for methods in side.cls.method_lists for s in methods.by_selector} for side in (old, new)
    )
    return shared_path_ending(was, now) if was and now else 0, -len(before ^ after)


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
        # What is not loaded cannot descend from a class of this program.
        unsure = not kept and reaches_unloaded(new.cls) and not (before and before.compiled)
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
        unsure = reaches_unloaded(new.cls)
        message = f"{cls} no longer {'adopts' if unsure else 'conforms to'} {readable_name(name)}"
        yield Change("conformance-removed", cls.name, message, None, not unsure, unsure)
