"""A selector or class on the deny list is defined or referred to."""

from collections import Counter
from collections.abc import Iterator
from enum import StrEnum

from msgspec.structs import replace

from ...base.demangling import readable_name
from ...base.entries import class_glob, selector_glob
from ...base.patterns import Matcher, glob_matcher
from ...model.image import Image
from ...query.names import MatchKind, iter_named
from ..context import Context, Rule
from ..findings import Finding, Severity

# Clang turns these sends into calls, which leave no selector reference.
_SENT_BY_CALLS = {
    "_objc_alloc": ["alloc"],
    "_objc_alloc_init": ["alloc", "init"],
    "_objc_allocWithZone": ["allocWithZone:"],
    "_objc_opt_class": ["class"],
    "_objc_opt_isKindOfClass": ["isKindOfClass:"],
    "_objc_opt_new": ["new"],
    "_objc_opt_respondsToSelector": ["respondsToSelector:"],
    "_objc_opt_self": ["self"],
}


class _Use(StrEnum):
    """A finding's `detail`. Baselines store these values, whatever the message says."""

    DEFINITION = "defines"
    REFERENCE = "refers to"


def _any_of(patterns: list[str]) -> Matcher:
    matchers = [glob_matcher(pattern) for pattern in patterns]
    return lambda name: any(matches(name) for matches in matchers)


def _finding(image: Image, what: str, cls: str | None, selector: str | None, how: _Use) -> Finding:
    verb = "defines" if how is _Use.DEFINITION else "refers to"
    return Finding(
        severity=Severity.ERROR,
        message=f"{image.name} {verb} {what}",
        class_name=cls,
        selector=selector,
        detail=how.value,
        images=(image.path,),
    )


def _iter_selectors(image: Image, denied: Matcher) -> Iterator[Finding]:
    defined = list(iter_named(image, denied, [MatchKind.METHOD], in_protocols=False))
    for match in defined:
        what = f"{match.label}, a denied selector"
        yield _finding(image, what, match.class_name, match.name, _Use.DEFINITION)
    used = set(image.selector_refs)
    for call, selectors in _SENT_BY_CALLS.items():
        if call in image.symbols.imports:
            used.update(selectors)
    # A relative method list refers to each selector that it defines.
    for selector in sorted(set(filter(denied, used)) - {m.name for m in defined}):
        yield _finding(image, f"the denied selector {selector}", None, selector, _Use.REFERENCE)


def _iter_classes(image: Image, denied: Matcher) -> Iterator[Finding]:
    references = [
        *image.class_refs,
        *(c.superclass for c in image.all_classes),
        *(c.target for c in image.categories),
    ]
    defined = set(image.all_classes.names)
    for name in sorted(filter(denied, defined | {r.name for r in references if r and r.name})):
        how = _Use.DEFINITION if name in defined else _Use.REFERENCE
        yield _finding(image, f"the denied class {readable_name(name)}", name, None, how)


def _find(context: Context) -> Iterator[Finding]:
    selectors = [selector_glob(entry) for entry in context.settings.deny_selectors]
    classes = [class_glob(entry) for entry in context.settings.deny_classes]
    findings: list[Finding] = []
    for image in context.workspace.images:
        if selectors:
            findings += _iter_selectors(image, _any_of(selectors))
        if classes:
            findings += _iter_classes(image, _any_of(classes))
    # Counted, so that a baseline does not hide a use by one more image.
    users = Counter(finding.identity for finding in dict.fromkeys(findings))
    return (replace(finding, count=users[finding.identity]) for finding in findings)


RULE = Rule(
    "denied-selector",
    __doc__,
    "Remove the use, or take the name off the list.",
    _find,
    once=True,
)
