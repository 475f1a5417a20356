"""Pair the classes and protocols of two releases, and list what differs."""

from collections import Counter
from collections.abc import Collection, Iterator

from msgspec.structs import replace

from machoscope.model.demangling import readable_name
from machoscope.model.image import Image, Origin
from machoscope.model.program import Program
from machoscope.model.records import ClassRef
from machoscope.runtime.classes import RuntimeClass
from machoscope.runtime.engine import Engine
from machoscope.runtime.queries import iter_adopted, reaches_unloaded
from machoscope.workspace.doubts import DoubtCheck
from machoscope.workspace.programs import Workspace

from .changes import Change, ChangeKind
from .linking import iter_export_changes
from .members import iter_ivar_changes, iter_property_changes, paired, properties_of
from .methods import Version, iter_method_changes
from .pairing import pair_by_path, pair_programs
from .protocols import iter_protocol_changes


class _Release:
    """One program's own images, less those in `without`."""

    def __init__(
        self, engine: Engine | None, without: Collection[Image], check: DoubtCheck
    ) -> None:
        self._check = check
        self.engine = engine = engine or Engine(Program((Image(file=""),)))
        self.registry = registry = engine.registry
        self._images = images = [i for i in engine.program.own_images if i not in without]
        self.classes: dict[str, list[Version]] = {}
        for image in images:
            for record in image.all_classes:
                version = Version(engine, registry.realize(record, image), check)
                self.classes.setdefault(record.name, []).append(version)
        self.extended = {
            category.target.name: Version(engine, registry.follow(category.target, image), check)
            for image in reversed(images)
            for category in image.categories
            if category.target.name
        }
        self.protocols = {p.name: p for image in reversed(images) for p in image.protocols}

    def imported(self, name: str) -> Version:
        cls = self.registry.follow(ClassRef(name), self.engine.program.images[0])
        return self.extended.get(name) or Version(self.engine, cls, self._check)

    def load_methods(self) -> dict[tuple[str | None, ...], str]:
        launched = self.engine.program.launch_images
        paths = {image.path for image in self._images if image in launched}
        calls = (code for code in self.engine.load_order() if code.image in paths)
        return {(code.class_name, code.category): str(code) for code in calls}


def compare(before: Workspace, after: Workspace) -> list[Change]:
    """The changes to Objective-C's records, sorted by class."""
    pairs, check = pair_programs(before.engines, after.engines), DoubtCheck(after)
    # A program that comes or goes does not take along the frameworks that it shares.
    kept = {i for was, now in pairs if was and now for r in (was, now) for i in r.program.images}
    changes: dict[Change, Change] = {}
    for number, (was, now) in enumerate(pairs):
        old, new = (_Release(side, () if was and now else kept, check) for side in (was, now))
        main_image = (new if now else old).engine.program.images[0]
        place = f" (in {main_image.name})" if number else ""
        for change in _iter_changes(old, new):
            changes.setdefault(change, replace(change, message=change.message + place))
    return sorted(changes.values(), key=lambda change: readable_name(change.class_name))


def _iter_changes(old: _Release, new: _Release) -> Iterator[Change]:
    by_short_name = {_short(name): name for name in sorted(new.classes.keys() - old.classes.keys())}
    for name, before, after in paired(old.classes, new.classes):
        if not before:
            yield Change(ChangeKind.CLASS_ADDED, name, f"class {readable_name(name)} is new")
        elif not after:
            yield _removal(name, by_short_name)
        else:
            for was, now in _iter_successors(before, after):
                yield from iter_export_changes(was, now)
                yield from _iter_class_changes(was, now)
    extended = old.extended.keys() | new.extended.keys()
    for name in sorted(extended - old.classes.keys() - new.classes.keys()):
        yield from _iter_class_changes(old.imported(name), new.imported(name))
    for name, protocol, successor in paired(old.protocols, new.protocols):
        if protocol and successor:
            yield from iter_protocol_changes(protocol, successor, old.registry, new.registry)
        elif successor:
            yield Change(ChangeKind.PROTOCOL_ADDED, name, f"protocol {readable_name(name)} is new")
        else:  # no break: a client has its own copy of each protocol that it uses
            message = f"protocol {readable_name(name)} is gone"
            yield Change(ChangeKind.PROTOCOL_REMOVED, name, message)
    yield from _iter_load_changes(old, new)


def _short(name: str) -> str:
    return readable_name(name).rpartition(".")[2]


def _removal(name: str, by_short_name: dict[str, str]) -> Change:
    """A lost class, with its likely new name: a move to Swift or to another module changes it."""
    message = f"class {readable_name(name)} is gone"
    if successor := by_short_name.get(_short(name)):
        message += f"; it may now be {readable_name(successor)}"
    return Change(ChangeKind.CLASS_REMOVED, name, message, breaking=True)


def _iter_successors(old: list[Version], new: list[Version]) -> Iterator[tuple[Version, Version]]:
    """Each class with its likeliest successor among namesakes: by its image, then its methods."""
    if len(new) == 1:
        yield from ((was, new[0]) for was in old)
        return
    successors = pair_by_path(old, new, lambda side: side.cls.image.path if side.cls.image else "")
    by_selectors = {_selectors(now): now for now in reversed(new)}
    for was in old:
        if was not in successors:
            own = _selectors(was)
            successors[was] = by_selectors[min(by_selectors, key=lambda other: len(own ^ other))]
        yield was, successors[was]


def _selectors(version: Version) -> frozenset[str]:
    return frozenset(name for methods in version.cls.method_lists for name in methods.by_selector)


def _iter_load_changes(old: _Release, new: _Release) -> Iterator[Change]:
    """The `+load`s that come or go, counted by class, since a linker may merge categories."""
    before, after = old.load_methods(), new.load_methods()
    growth = Counter(key[0] for key in after)
    growth.subtract(key[0] for key in before)
    for key, was, now in paired(before, after):
        if not was and growth[key[0]] > 0:
            yield Change(ChangeKind.LOAD_ADDED, key[0] or "", f"{now} now runs at launch", "load")
        elif not now and growth[key[0]] < 0:
            yield Change(
                ChangeKind.LOAD_REMOVED, key[0] or "", f"{was} no longer runs at launch", "load"
            )


def _iter_class_changes(old: Version, new: Version) -> Iterator[Change]:
    before, after = (side.cls.superclass for side in (old, new))
    moved = (before and before.name) != (after and after.name)
    # The superclass of a class that only has categories here is its own library's business.
    reparented = moved and old.cls.compiled and new.cls.compiled
    if reparented:
        yield _superclass_change(old.cls, new.cls)
    if reparented or old.cls.protocol_lists != new.cls.protocol_lists:
        yield from _iter_conformance_changes(old, new)
    for was, now in ((old, new), (old.meta, new.meta)):
        known = properties_of(was.cls)
        fresh = (entry for name, entry in properties_of(now.cls).items() if name not in known)
        implied = {selector for entry in fresh for selector in entry.decoded.accessors(entry.name)}
        yield from iter_property_changes(was.cls, now.cls)
        for change in iter_method_changes(was, now, reparented, implied):
            yield replace(change, method_kind=was.cls.kind)
    yield from iter_ivar_changes(old.cls, new.cls)


def _superclass_change(old: RuntimeClass, new: RuntimeClass) -> Change:
    before, after = old.superclass, new.superclass
    message = f"{old} inherits from {after or 'nothing'}, not {before or 'nothing'}"
    change = Change(ChangeKind.SUPERCLASS_CHANGED, old.name, message)
    # Swift sets some superclasses at run time, which may well be the same one.
    if after and after.external and after.external.class_name is None:
        return replace(change, undetermined=before is not None and before.name != "NSObject")
    if before is None or any(cls.name == before.name for cls in new.iter_chain()):
        return change
    # A class that is not loaded cannot descend from one of this program.
    if before.compiled or not reaches_unloaded(new):
        return replace(change, breaking=True)
    return change if before.name == "NSObject" else replace(change, undetermined=True)


def _iter_own_protocols(version: Version) -> Iterator[str]:
    owners = (pair for cls in version.cls.iter_chain() for pair in cls.iter_owners())
    names = (
        n for owner, image in owners if image.origin is not Origin.SYSTEM for n in owner.protocols
    )
    return (protocol.name for protocol in version.engine.registry.iter_protocols(names))


def _iter_conformance_changes(old: Version, new: Version) -> Iterator[Change]:
    before, after = (
        {p.name for p in iter_adopted(side.engine.registry, side.cls)} - {"NSObject"}
        for side in (old, new)
    )
    cls = old.cls
    # What comes or goes with one of Apple's superclasses is told by that change.
    own = {name for side in (old, new) for name in _iter_own_protocols(side)}
    before, after = before & own, after & own
    for name in sorted(after - before):
        message = f"{cls} now conforms to {readable_name(name)}"
        yield Change(ChangeKind.CONFORMANCE_ADDED, cls.name, message, member=name)
    for name in sorted(before - after):
        unsure = reaches_unloaded(new.cls) or new.cls.open_end is not None
        message = f"{cls} no longer {'adopts' if unsure else 'conforms to'} {readable_name(name)}"
        yield Change(
            ChangeKind.CONFORMANCE_REMOVED, cls.name, message, None, not unsure, unsure, member=name
        )
