"""`find`: search by name, implementer, adopter or ancestor."""

import re
from collections.abc import Collection, Iterator
from enum import Enum, auto
from typing import Unpack

from machoscope.base.errors import RequestError
from machoscope.loading.apple.classes import AppleClasses
from machoscope.model.image import Image
from machoscope.model.messages import looks_like_message, parse_message
from machoscope.model.patterns import Matcher, glob_matcher, name_matcher, required_text
from machoscope.queries import hierarchy
from machoscope.queries.apple import iter_system_adopters, iter_system_named, iter_system_subclasses
from machoscope.queries.names import (
    Match,
    MatchKind,
    iter_named,
    iter_strings,
    iter_swift,
    iter_used,
    match_of,
)
from machoscope.workspace.programs import Input, LoadOptions, Report, Workspace, opened


class Question(Enum):
    """What the pattern names: anything, a selector, an adopted protocol or an ancestor."""

    NAMED = auto()
    IMPLEMENTS = auto()
    ADOPTS = auto()
    SUBCLASSES = auto()


class Matches(Report, kw_only=True):
    """The result of `find`. `image_count` counts the images read and any others with a match."""

    matches: list[Match]
    image_count: int


def find(
    path: Input,
    pattern: str,
    question: Question = Question.NAMED,
    *,
    kinds: Collection[MatchKind] = (),
    regex: bool = False,
    system: bool = False,
    **options: Unpack[LoadOptions],
) -> Matches:
    """What matches. Plain text may be part of a name, but in a question it is the whole name.

    With `system`, Apple's public classes are searched too.
    """
    wanted, sign, owner = pattern.strip(), "", "*"
    if regex:
        wanted = pattern
    elif looks_like_message(wanted):
        message = parse_message(wanted)
        _refuse_other_questions(wanted, question, kinds)
        wanted, sign, owner = message.selector, message.kind.sign, message.class_name
        question = Question.IMPLEMENTS
    elif wanted.startswith(("-", "+")):
        sign, wanted = wanted[0], wanted[1:]
    if regex or question is Question.NAMED:
        matches = name_matcher(wanted, regex)
    else:
        matches = glob_matcher(wanted)
    kinds = [MatchKind.METHOD] if question is Question.IMPLEMENTS else kinds or tuple(MatchKind)
    with opened(path, **options) as workspace:
        if question in (Question.ADOPTS, Question.SUBCLASSES):
            found = _related(workspace, question, matches)
        else:
            holding = "" if regex else required_text(wanted)
            found = _named(workspace.images, matches, kinds, question is Question.NAMED, holding)
        if system and (apple := workspace.engines[0].registry.apple):
            found += _answer_of_apple(apple, question, matches, kinds)
        if sign:
            owns = glob_matcher(owner)
            found = [m for m in found if m.label.startswith(sign) and owns(m.class_name)]
        if sign and (category := re.search(r"\[\s*[\w*?]+\s*\(([^()]+)\)", pattern)):
            is_meant = glob_matcher(f"*({category[1].strip()})")
            found = [match for match in found if is_meant(match.label.partition(" ")[0])]
        if not found:
            workspace.notes.append(_why_nothing(workspace, pattern, matches))
        found = list(dict.fromkeys(found))
        images = {match.image for match in found} | {i.path for i in workspace.images}
        return workspace.finish(Matches(matches=found, image_count=len(images)))


def _refuse_other_questions(message: str, question: Question, kinds: Collection[MatchKind]) -> None:
    """A message already asks who implements it, and so can only find methods."""
    why = f"{message} is a message and finds only methods"
    if question is Question.ADOPTS:
        raise RequestError(f"{why}; --adopts takes a protocol's name")
    if question is Question.SUBCLASSES:
        raise RequestError(f"{why}; --subclasses takes a class's name")
    for kind in kinds:
        if kind is not MatchKind.METHOD:
            raise RequestError(f"{why}; --kind {kind.value} takes a plain name")


def _answer_of_apple(
    apple: AppleClasses, question: Question, matches: Matcher, kinds: Collection[MatchKind]
) -> Iterator[Match]:
    if question is Question.SUBCLASSES:
        return iter_system_subclasses(apple, matches)
    if question is Question.ADOPTS:
        return iter_system_adopters(apple, matches)
    return iter_system_named(apple, matches, kinds, in_protocols=question is Question.NAMED)


def _why_nothing(workspace: Workspace, pattern: str, matches: Matcher) -> str:
    """The note for an empty result, which must not read as "not used" where the name is."""
    for image in workspace.images:
        if used := next(iter_used(image, matches, tuple(MatchKind)), None):
            return f"nothing of that kind matches {pattern}, but {image.name} uses {used.label}"
    apple, name = workspace.engines[0].registry.apple, pattern.strip().lstrip("-+")
    if apple and (apple.has_class(name) or apple.table.has_selector(name)):
        return f"nothing in these files matches {pattern}, but {apple.title} has it (--system)"
    return f"nothing matches {pattern}"


def _named(
    images: list[Image],
    matches: Matcher,
    kinds: Collection[MatchKind],
    in_protocols: bool,
    holding: str,
) -> list[Match]:
    found = [m for i in images for m in iter_named(i, matches, kinds, in_protocols, holding)]
    found += (match for image in images for match in iter_swift(image, matches, kinds))
    found += (match for image in images for match in iter_used(image, matches, kinds))
    if MatchKind.STRING in kinds:
        found += (match for image in images for match in iter_strings(image, matches))
    return found


def _related(workspace: Workspace, question: Question, matches: Matcher) -> list[Match]:
    categories = []
    if question is Question.SUBCLASSES:
        routes = hierarchy.descendants(workspace, matches)
    else:
        routes = hierarchy.adopters(workspace, matches)
        categories = [match_of(*c) for c in hierarchy.iter_adopting_categories(workspace, matches)]
        hierarchy.note_undecided(workspace, routes)
    classes = [
        match_of(cls, image, ", ".join(routes[id(cls)]) or None)
        for image in workspace.images
        for cls in image.all_classes
        if id(cls) in routes
    ]
    return classes + categories
