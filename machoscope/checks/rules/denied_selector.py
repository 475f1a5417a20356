"""A selector or class on the deny list is defined or referred to."""

from collections import Counter
from collections.abc import Iterator

from msgspec.structs import replace

from ...base.demangling import readable_name
from ...base.patterns import Matcher, glob_matcher
from ...model.program import Image
from ...query.names import iter_named
from ..findings import Context, Finding, Rule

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


def _any_of(patterns: list[str]) -> Matcher:
    matchers = [glob_matcher(pattern.strip()) for pattern in patterns]
    return lambda name: any(matches(name) for matches in matchers)


def _finding(
    image: Image, message: str, cls: str | None, selector: str | None, how: str
) -> Finding:
    return Finding(
        severity="error",
        message=f"{image.name} {how} {message}",
        class_name=cls,
        selector=selector,
        detail=how,
        images=(image.path,),
    )


def _iter_selectors(image: Image, denied: Matcher) -> Iterator[Finding]:
    defined = list(iter_named(image, denied, ["method"], in_protocols=False))
    for match in defined:
        owner = (match.owner or "").partition("(")[0]
        yield _finding(image, f"{match.label}, a denied selector", owner, match.name, "defines")
    used = set(image.selector_refs)
    for call, selectors in _SENT_BY_CALLS.items():
        used.update(selectors if image.space and image.space.symbols.mentions(call) else ())
    # A relative method list refers to each selector that it defines.
    for selector in sorted(set(filter(denied, used)) - {m.name for m in defined}):
        yield _finding(image, f"the denied selector {selector}", None, selector, "refers to")


def _iter_classes(image: Image, denied: Matcher) -> Iterator[Finding]:
    references = [
        *image.class_refs,
        *(c.superclass for c in image.classes),
        *(c.target for c in image.categories),
    ]
    defined = set(image.classes.names)
    for name in sorted(filter(denied, defined | {r.name for r in references if r and r.name})):
        how = "defines" if name in defined else "refers to"
        yield _finding(image, f"the denied class {readable_name(name)}", name, None, how)


def _find(context: Context) -> Iterator[Finding]:
    selectors = [pattern.strip().lstrip("-+") for pattern in context.settings.deny_selectors]
    findings: list[Finding] = []
    for image in dict.fromkeys(i for r in context.runtimes for i in r.program.own_images):
        if selectors:
            findings += _iter_selectors(image, _any_of(selectors))
        if context.settings.deny_classes:
            findings += _iter_classes(image, _any_of(context.settings.deny_classes))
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
