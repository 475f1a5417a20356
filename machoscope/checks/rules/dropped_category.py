"""The program uses a selector that only an unlinked archive member's category implements."""

from collections.abc import Iterator

from msgspec.structs import replace

from ...objc.model import Category, ClassRef
from ...objc.program import Image
from ...runtime.results import Verdict
from ..findings import Finding, Rule, Severity, Subject, about


def _unanswered(subject: Subject) -> dict[str, Image]:
    """The selectors that the program refers to and implements nowhere, each with a user."""
    wanted = {s: image for image in subject.program.own_images for s in image.selector_refs}
    for cls in subject.holders:
        for methods in cls.method_lists:
            for selector in methods.by_selector.keys() & wanted.keys():
                del wanted[selector]
    return wanted


def _find(subject: Subject) -> Iterator[Finding]:
    wanted = _unanswered(subject) if subject.archives else {}
    archived = {name for member in subject.archives for name in member.classes.names}
    for member in subject.archives:
        for category in member.categories:
            name = category.target.name or ""
            # If the class itself stayed in the archive, nothing can be sent to it.
            if name not in archived or subject.registry.classes_named(name):
                yield from _check(subject, member, category, wanted)


def _check(
    subject: Subject, member: Image, category: Category, wanted: dict[str, Image]
) -> Iterator[Finding]:
    base = subject.registry.follow(ClassRef(category.target.name), member)
    for cls, methods in (
        (base, category.instance_methods),
        (base.metaclass, category.class_methods),
    ):
        for selector in (method.selector for method in methods if method.selector in wanted):
            result, user = subject.send(cls, selector), wanted[selector]
            if result.verdict.lands:
                continue
            severities: dict[Verdict, Severity] = {
                Verdict.UNRECOGNIZED: "error",
                Verdict.DYNAMIC: "note",
            }
            message = (
                f"{user.name} uses {selector}, which only {category.full_name} implements, "
                f"and {member.name} was not linked"
            )
            finding = about(cls, selector, severities.get(result.verdict, "warning"), message)
            yield replace(finding, images=(user.path, member.path))


RULE = Rule(
    "dropped-category",
    __doc__,
    "Link with -ObjC, or with -force_load for that archive.",
    _find,
)
