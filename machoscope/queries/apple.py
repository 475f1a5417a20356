"""Search the table of Apple's classes."""

from collections.abc import Collection, Iterator

from machoscope.loading.apple.classes import AppleClasses, framework_path
from machoscope.loading.apple.table import Declaration
from machoscope.model.patterns import Matcher

from .names import Match, MatchKind


def iter_system_named(
    apple: AppleClasses, matches: Matcher, kinds: Collection[MatchKind], in_protocols: bool
) -> Iterator[Match]:
    """The public classes, protocols and methods whose names match."""
    table = apple.table
    owners = [(MatchKind.CLASS, table.find_class(name)) for name in table.class_names()]
    if in_protocols:
        owners += [(MatchKind.PROTOCOL, table.find_protocol(n)) for n in table.protocol_names()]
    for kind, declared in owners:
        if declared and kind in kinds and matches(declared.name):
            yield _match(kind, declared)
        if declared and MatchKind.METHOD in kinds:
            title = declared.name if kind is MatchKind.CLASS else f"<{declared.name}>"
            for signed, method in declared.methods.items():
                if matches(method.selector):
                    label = f"{signed[0]}[{title} {method.selector}]"
                    path = framework_path(method.framework)
                    yield Match(MatchKind.METHOD, method.selector, declared.name, label, path, None)


def iter_system_subclasses(apple: AppleClasses, matches: Matcher) -> Iterator[Match]:
    """Apple's public classes that have an ancestor whose name matches."""
    for name in apple.table.class_names():
        own, *ancestors = _iter_chain(apple, name)
        if any(matches(ancestor.name) for ancestor in ancestors):
            parent = ancestors[0].name
            yield _match(MatchKind.CLASS, own, None if matches(parent) else parent)


def iter_system_adopters(apple: AppleClasses, matches: Matcher) -> Iterator[Match]:
    """Apple's public classes that conform to a matching protocol, even by inheritance."""
    for name in apple.table.class_names():
        chain = list(_iter_chain(apple, name))
        for cls in chain:
            if any(matches(protocol.name) for protocol in apple.iter_protocols(cls.protocols)):
                yield _match(MatchKind.CLASS, chain[0], None if cls is chain[0] else cls.name)
                break


def _iter_chain(apple: AppleClasses, name: str | None) -> Iterator[Declaration]:
    while name and (declared := apple.declaration(name)):
        yield declared
        name = declared.superclass


def _match(kind: MatchKind, declared: Declaration, via: str | None = None) -> Match:
    path = framework_path(declared.framework)
    return Match(kind, declared.name, None, declared.name, path, None, via)
