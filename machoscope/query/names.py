"""Find declarations by name."""

from collections.abc import Collection, Iterable, Iterator, Sequence

from msgspec import Struct

from ..base.demangling import readable_name
from ..base.patterns import Matcher
from ..base.words import Word
from ..model.image import Image
from ..model.records import Category, Class, Ivar, Method, Owner, Property, Protocol


class MatchKind(Word):
    CLASS = "class"
    CATEGORY = "category"
    PROTOCOL = "protocol"
    METHOD = "method"
    IVAR = "ivar"
    PROPERTY = "property"


OWNER_KINDS = (MatchKind.CLASS, MatchKind.CATEGORY, MatchKind.PROTOCOL)
MEMBER_KINDS = (MatchKind.METHOD, MatchKind.IVAR, MatchKind.PROPERTY)


class Match(Struct, frozen=True):
    """A declaration. `owner` holds a member; `via` is how a class comes by what was asked for."""

    kind: MatchKind
    name: str
    owner: str | None
    label: str
    image: str
    address: int | None
    via: str | None = None
    imp: int | None = None

    @property
    def class_name(self) -> str:
        """The owner, without the name of any category."""
        return (self.owner or "").partition("(")[0]


def title_of(owner: Owner) -> str:
    """`Class`, `Class(Category)` or `<Protocol>`, demangled."""
    if isinstance(owner, Category):
        return f"{readable_name(owner.target.name or '?')}({owner.name})"
    if isinstance(owner, Protocol):
        return f"<{readable_name(owner.name)}>"
    return readable_name(owner.name)


def match_of(owner: Owner, image: Image, via: str | None = None) -> Match:
    if isinstance(owner, Category):
        kind, name, label = MatchKind.CATEGORY, owner.full_name, title_of(owner)
    else:
        kind = MatchKind.CLASS if isinstance(owner, Class) else MatchKind.PROTOCOL
        name, label = owner.name, readable_name(owner.name)
    return Match(kind, name, None, label, image.path, owner.address, via)


def iter_named(
    image: Image, matches: Matcher, kinds: Collection[MatchKind], in_protocols: bool = True
) -> Iterator[Match]:
    """The image's declarations of those kinds whose names match."""
    owners: list[Owner] = [*image.classes, *image.categories]
    if in_protocols:
        owners += image.protocols
    for owner in owners:
        own = match_of(owner, image)
        if own.kind in kinds and matches(owner.name):
            yield own
        title = title_of(owner)
        if MatchKind.METHOD in kinds:
            for sign, method in _signed_methods(owner):
                if matches(name := method.selector):
                    label = f"{sign}[{title} {name}]"
                    place = image.path, method.address
                    yield Match(MatchKind.METHOD, name, own.name, label, *place, imp=method.imp)
        for kind, joint, members in _variables(owner):
            if kind in kinds:
                for member in members:
                    if matches(member.name):
                        label = title + joint + member.name
                        yield Match(kind, member.name, own.name, label, image.path, member.address)


def iter_owner_names(images: Iterable[Image], with_protocols: bool = True) -> Iterator[str]:
    """The names of the classes, the extended classes and the protocols."""
    for image in images:
        yield from image.classes.names
        yield from (category.target.name or "" for category in image.categories)
        if with_protocols:
            yield from (protocol.name for protocol in image.protocols)


def _signed_methods(owner: Owner) -> list[tuple[str, Method]]:
    if isinstance(owner, Protocol):
        return [(sign, method) for sign, _, method in owner.methods]
    of_class = [("+", method) for method in owner.class_methods]
    return of_class + [("-", method) for method in owner.instance_methods]


def _variables(owner: Owner) -> Iterator[tuple[MatchKind, str, Sequence[Ivar | Property]]]:
    if isinstance(owner, Class):
        yield MatchKind.IVAR, "->", owner.ivars
    yield MatchKind.PROPERTY, ".", owner.properties
    yield MatchKind.PROPERTY, ".", owner.class_properties
