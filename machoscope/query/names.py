"""Find declarations by name, and classes by what they implement, adopt or inherit."""

from collections.abc import Collection, Iterable, Iterator
from itertools import islice

from msgspec import Struct

from ..base.demangling import readable_name
from ..base.patterns import Matcher
from ..model.program import Image
from ..model.records import Category, Class, Owner, Protocol
from ..runtime.registry import Registry

_KINDS = ("class", "category", "protocol", "method", "ivar", "property")


class Match(Struct, frozen=True):
    """`owner` holds a member. `via` is how a class comes by a protocol or an ancestor."""

    kind: str
    name: str
    owner: str | None
    label: str
    image: str
    address: int | None
    via: str | None = None
    imp: int | None = None


def _title(owner: Owner) -> str:
    if isinstance(owner, Category):
        return f"{readable_name(owner.target.name or '?')}({owner.name})"
    return (
        f"<{readable_name(owner.name)}>"
        if isinstance(owner, Protocol)
        else readable_name(owner.name)
    )


def iter_named(
    image: Image, matches: Matcher, kinds: Collection[str] = _KINDS, in_protocols: bool = True
) -> Iterator[Match]:
    owners: list[Owner] = [
        *image.classes,
        *image.categories,
        *(image.protocols if in_protocols else ()),
    ]
    for owner in owners:
        kind, title = type(owner).__name__.lower(), _title(owner)
        name = owner.full_name if isinstance(owner, Category) else owner.name
        if kind in kinds and matches(owner.name):
            yield Match(
                kind,
                name,
                None,
                title.strip("<>") if kind == "protocol" else title,
                image.path,
                owner.address,
            )
        if "method" in kinds:
            if isinstance(owner, Protocol):
                methods = [(sign, method) for sign, _, method in owner.methods]
            else:
                methods = [("+", m) for m in owner.class_methods] + [
                    ("-", m) for m in owner.instance_methods
                ]
            for sign, method in methods:
                if matches(method.selector):
                    label = f"{sign}[{title} {method.selector}]"
                    yield Match(
                        "method",
                        method.selector,
                        name,
                        label,
                        image.path,
                        method.address,
                        imp=method.imp,
                    )
        ivars = owner.ivars if "ivar" in kinds and isinstance(owner, Class) else ()
        properties = (*owner.properties, *owner.class_properties) if "property" in kinds else ()
        for member_kind, joint, members in (("ivar", "->", ivars), ("property", ".", properties)):
            for member in (member for member in members if matches(member.name)):
                yield Match(
                    member_kind,
                    member.name,
                    name,
                    title + joint + member.name,
                    image.path,
                    member.address,
                )


def iter_owner_names(images: Iterable[Image], with_protocols: bool = True) -> Iterator[str]:
    """Of the classes, the extended classes and the protocols."""
    for image in images:
        yield from image.classes.names
        yield from (category.target.name or "" for category in image.categories)
        yield from (protocol.name for protocol in image.protocols if with_protocols)


def iter_subclasses(registry: Registry, matches: Matcher) -> Iterator[Match]:
    for cls in registry.iter_classes():
        ancestors = list(islice(cls.iter_chain(), 1, None))
        if cls.image and cls.record and any(matches(ancestor.name) for ancestor in ancestors):
            via = None if matches(ancestors[0].name) else str(ancestors[0])
            yield Match("class", cls.name, None, str(cls), cls.image.path, cls.record.address, via)


def iter_adopters(registry: Registry, matches: Matcher) -> Iterator[Match]:
    def route(names: Iterable[str]) -> str | None:
        """The listed protocol that is, or inherits, a matching one."""
        return next(
            (
                n
                for n in sorted(names, key=matches, reverse=True)
                if any(matches(p.name) for p in registry.iter_protocols([n]))
            ),
            None,
        )

    for cls in registry.iter_classes():
        owners = (owner for ancestor in cls.iter_chain() for owner, _ in ancestor.iter_owners())
        found = next(((owner, name) for owner in owners if (name := route(owner.protocols))), None)
        if found and cls.image and cls.record:
            steps = [_title(found[0])] * (found[0] is not cls.record) + [f"<{found[1]}>"] * (
                not matches(found[1])
            )
            yield Match(
                "class",
                cls.name,
                None,
                str(cls),
                cls.image.path,
                cls.record.address,
                ", ".join(steps) or None,
            )
    for image in registry.program.own_images:
        for category in image.categories:
            if category.target.address is None and route(category.protocols):
                yield Match(
                    "category",
                    category.full_name,
                    None,
                    _title(category),
                    image.path,
                    category.address,
                )
