"""Compare a class's properties and ivars."""

from collections.abc import Iterator, Mapping
from typing import TypeVar

from ..encoding.declarations import describe_variable
from ..model.records import Ivar, Property
from ..runtime.classes import RuntimeClass
from .changes import Change, retyping
from .linking import exports_ivar

K = TypeVar("K")
V = TypeVar("V")
# The compiler repeats these in every class that adopts the NSObject protocol.
_OF_NSOBJECT = ("hash", "superclass", "description", "debugDescription")


def paired(old: Mapping[K, V], new: Mapping[K, V]) -> Iterator[tuple[K, V | None, V | None]]:
    for key in sorted(old.keys() | new.keys(), key=str):
        yield key, old.get(key), new.get(key)


def properties_of(cls: RuntimeClass) -> dict[str, Property]:
    listed = (entry for entries in reversed(cls.property_lists) for entry in entries)
    return {entry.name: entry for entry in listed if entry.name not in _OF_NSOBJECT}


def iter_property_changes(old: RuntimeClass, new: RuntimeClass) -> Iterator[Change]:
    """What breaks is the loss of an accessor, which the methods report."""
    for name, was, now in paired(properties_of(old), properties_of(new)):
        now = now or next(
            filter(None, (properties_of(c).get(name) for c in new.iter_chain())), None
        )
        if was and now and was.attributes == now.attributes:
            continue
        title = f"{'class ' * old.is_meta}property {old}.{name}"
        yield from _iter_difference(
            "property", old, title, *(_facets(entry) for entry in (was, now))
        )


def _facets(entry: Property | None) -> tuple[str, ...] | None:
    if entry is None:
        return None
    return describe_variable("", entry.decoded.type), f"({', '.join(entry.decoded.keywords())})"


def iter_ivar_changes(old: RuntimeClass, new: RuntimeClass) -> Iterator[Change]:
    """The runtime slides a subclass's ivars, so only one that clients can name may break them."""

    def ivars(cls: RuntimeClass) -> dict[str, Ivar]:
        return {ivar.name: ivar for ivar in (cls.record.ivars if cls.record else ())}

    for name, was, now in paired(ivars(old), ivars(new)):
        title = f"ivar {old}->{name}"
        exported = was is not None and exports_ivar(old, name)
        if exported and (not now or exports_ivar(new, name) is False):
            message = f"exported {title} is {'now private' if now else 'gone'}"
            yield Change(f"ivar-{'changed' if now else 'removed'}", old.name, message, None, True)
            continue
        if was and now and was.type == now.type:
            continue
        if exported and was and now and new.image:
            retyped = retyping(name, f"{was.type}@:", f"{now.type}@:", new.image.arch)
            if was.size != now.size or (retyped and retyped[1]):
                before, after = (describe_variable("", ivar.type) for ivar in (was, now))
                message = f"exported {title}: {before} is now {after}"
                yield Change("ivar-changed", old.name, message, None, True)
                continue
        backed = [
            {p.name: p.decoded.type for p in properties_of(c).values() if p.decoded.ivar == name}
            for c in (old, new)
        ]
        owners = {*backed[0], *backed[1]}
        if backed[0] != backed[1] and (
            (was and now) or not owners <= properties_of(old).keys() & properties_of(new).keys()
        ):
            continue  # its property says the same
        facets = (
            (describe_variable("", v.type) if v.type else "type not encoded",) if v else None
            for v in (was, now)
        )
        yield from _iter_difference("ivar", old, title, *facets)


def _iter_difference(
    member: str,
    cls: RuntimeClass,
    title: str,
    before: tuple[str, ...] | None,
    after: tuple[str, ...] | None,
) -> Iterator[Change]:
    if before and after:
        if changed := [
            f"{was} is now {now}" for was, now in zip(before, after, strict=True) if was != now
        ]:
            yield Change(f"{member}-changed", cls.name, f"{title}: {'; '.join(changed)}")
    elif after:
        yield Change(f"{member}-added", cls.name, f"{title} is new ({after[0]})")
    else:
        yield Change(f"{member}-removed", cls.name, f"{title} is gone")
