"""Find declarations by name."""

from collections.abc import Collection, Hashable, Iterable, Iterator, Sequence

from msgspec import Struct

from machoscope.base.enums import PlainEnum
from machoscope.base.text import file_name
from machoscope.model.demangling import readable_name
from machoscope.model.image import Image
from machoscope.model.linking import CLASS_SYMBOL, METACLASS_SYMBOL
from machoscope.model.patterns import Matcher
from machoscope.model.records import (
    Category,
    Class,
    Ivar,
    Literal,
    Method,
    Owner,
    Property,
    Protocol,
)


class MatchKind(PlainEnum):
    """What a search can find. A `reference` is a selector that is used but not defined."""

    CLASS = "class"
    CATEGORY = "category"
    PROTOCOL = "protocol"
    METHOD = "method"
    IVAR = "ivar"
    PROPERTY = "property"
    REFERENCE = "reference"
    IMPORT = "import"
    SWIFT_TYPE = "swift-type"
    SWIFT_FIELD = "swift-field"
    STRING = "string"


OWNER_KINDS = (MatchKind.CLASS, MatchKind.CATEGORY, MatchKind.PROTOCOL)
MEMBER_KINDS = (MatchKind.METHOD, MatchKind.IVAR, MatchKind.PROPERTY)
_CLASS_SYMBOLS = (CLASS_SYMBOL, METACLASS_SYMBOL, ".objc_class_name_")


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


def distinct_protocols(images: Iterable[Image]) -> dict[Image, list[Protocol]]:
    """Each image's protocols, less the copies that its file has already given."""
    seen: set[Hashable] = set()
    distinct: dict[Image, list[Protocol]] = {}
    for image in images:
        distinct[image] = []
        for protocol in image.protocols:
            if (key := (image.file, protocol.outline)) not in seen:
                seen.add(key)
                distinct[image].append(protocol)
    return distinct


def match_of(owner: Owner, image: Image, via: str | None = None) -> Match:
    """The search result for a class, a category or a protocol itself."""
    if isinstance(owner, Category):
        kind, name, label = MatchKind.CATEGORY, owner.full_name, title_of(owner)
    else:
        kind = MatchKind.CLASS if isinstance(owner, Class) else MatchKind.PROTOCOL
        name, label = owner.name, readable_name(owner.name)
    return Match(kind, name, None, label, image.path, owner.address, via)


def iter_named(
    image: Image,
    matches: Matcher,
    kinds: Collection[MatchKind],
    in_protocols: bool = True,
    holding: str = "",
) -> Iterator[Match]:
    """The declarations of those kinds whose names match, all of which are `holding` that text."""
    owners: list[Owner] = [*image.owners_mentioning(holding)]
    if in_protocols:
        owners += distinct_protocols([image])[image]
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


def iter_swift(image: Image, matches: Matcher, kinds: Collection[MatchKind]) -> Iterator[Match]:
    """The Swift types and fields that Objective-C does not know by such a name."""
    if MatchKind.SWIFT_TYPE not in kinds and MatchKind.SWIFT_FIELD not in kinds:
        return
    for found in image.swift_types:
        place = image.path, found.address
        is_listed = MatchKind.CLASS in kinds and found.objc_name and matches(found.objc_name)
        is_named = matches(found.name) or matches(found.name.rpartition(".")[2])
        if MatchKind.SWIFT_TYPE in kinds and is_named and not is_listed:
            label = f"{found.kind} {found.name}"
            yield Match(MatchKind.SWIFT_TYPE, found.name, None, label, *place)
        if MatchKind.SWIFT_FIELD in kinds and not (found.objc_name and MatchKind.IVAR in kinds):
            for field in (field for field in found.fields if matches(field.name)):
                label = f"{found.name}.{field.name}" + (f": {field.type}" if field.type else "")
                yield Match(MatchKind.SWIFT_FIELD, field.name, found.name, label, *place)


def iter_strings(image: Image, matches: Matcher) -> Iterator[Match]:
    """The C strings and CFStrings that match."""
    for literal in image.cache.get("strings", list[Literal], lambda: _own_strings(image)):
        if matches(literal.text):
            label = ('"' if literal.object_address is None else '@"') + literal.text + '"'
            address = literal.object_address or literal.address
            yield Match(MatchKind.STRING, literal.text, None, label, image.path, address)


def _own_strings(image: Image) -> list[Literal]:
    """The image's strings, less the declarations' names that a file keeps among them."""
    if not image.strings:
        return []
    owners: list[Owner] = [*image.all_classes, *image.categories, *image.protocols]
    texts = {owner.name for owner in owners}
    for owner in owners:
        for _, _, members in _variables(owner):
            texts.update(member.name for member in members)
        texts.update(p.attributes for p in (*owner.properties, *owner.class_properties))
    return [s for s in image.strings if s.object_address is not None or s.text not in texts]


def iter_used(image: Image, matches: Matcher, kinds: Collection[MatchKind]) -> Iterator[Match]:
    """The selectors that the image refers to and does not define, and what it imports."""
    if MatchKind.REFERENCE in kinds:
        for name in filter(matches, image.cache.get("sent", list[str], lambda: _only_sent(image))):
            yield Match(MatchKind.REFERENCE, name, None, f"@selector({name})", image.path, None)
    if MatchKind.IMPORT in kinds:
        classes = image.cache.get("imports", dict[str, str], lambda: _imported_classes(image))
        for name in filter(matches, classes):
            label = f"{readable_name(name)} from {classes[name] or 'another library'}"
            yield Match(MatchKind.IMPORT, name, None, label, image.path, None)
        for symbol in image.symbols.imports:
            name = symbol.removeprefix("_")
            if not symbol.startswith(_CLASS_SYMBOLS) and (matches(name) or matches(symbol)):
                yield Match(MatchKind.IMPORT, name, None, name, image.path, None)


def _only_sent(image: Image) -> list[str]:
    unanswered = set(image.selector_refs)
    owners: list[Class | Category] = [*image.all_classes, *image.categories]
    for owner in owners if unanswered else ():
        methods = *owner.instance_methods, *owner.class_methods
        unanswered.difference_update(method.selector for method in methods)
    return sorted(unanswered)


def _imported_classes(image: Image) -> dict[str, str]:
    return {found.name or "": file_name(found.library) for found in image.imported_classes()}


def iter_owner_names(images: Iterable[Image], with_protocols: bool = True) -> Iterator[str]:
    """The names of the classes, the extended classes and the protocols."""
    for image in images:
        yield from image.all_classes.names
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
