"""Apply the rules with the user's severities and ignores."""

from collections.abc import Sequence
from pathlib import PurePath
from typing import NamedTuple

from msgspec.structs import replace

from ..api.runtime import Runtime
from ..base.patterns import glob_matcher
from ..base.text import near_names
from ..errors import InputError, RequestError
from ..model.messages import looks_like_message, parse_message
from ..model.program import Image
from ..store.config import CheckSettings, Config, Ignore
from .findings import Context, Finding
from .rules import RULES

NEVER_SILENCED = "malformed-metadata"


class Outcome(NamedTuple):
    findings: list[Finding]
    ignored: list[Finding]
    unused_ignores: list[Ignore]


def validate(config: Config) -> None:
    """What the config's types cannot say."""
    settings, names = config.settings.check, [rule.name for rule in RULES]
    for name in (*settings.severity, *(ignore.rule for ignore in settings.ignore)):
        if name == NEVER_SILENCED:
            raise InputError(config.path, f"{name} cannot be silenced: a partial load never passes")
        if name not in names:
            hint = "".join(f"; did you mean `{near}`?" for near in near_names(name, names, 1))
            raise InputError(config.path, f"unknown rule `{name}`{hint}")
    for pattern in (*settings.deny_selectors, *(ignore.selector for ignore in settings.ignore)):
        if looks_like_message(pattern):  # as a glob, its brackets would match one letter
            cause = (
                f"write the selector alone, `{parse_message(pattern).selector}`, not `{pattern}`"
            )
            raise InputError(config.path, cause)
    for number, expected in enumerate(settings.expect):
        of_message, of_class = (
            (expected.message, expected.lands_in),
            (expected.class_name, expected.conforms_to),
        )
        try:
            if not ((of_message[0] and not any(of_class)) or (of_class[0] and not any(of_message))):
                raise RequestError(
                    "give `message` (and `lands-in`), or `class` (and `conforms-to`)"
                )
            if expected.message:
                parse_message(expected.message)
        except RequestError as error:
            raise InputError(config.path, f"check.expect[{number}]: {error}") from error


def check(
    runtimes: Sequence[Runtime], settings: CheckSettings, archives: Sequence[Image] = ()
) -> Outcome:
    contexts = [Context(runtime, runtimes, settings, archives) for runtime in runtimes]
    findings: dict[object, Finding] = {}
    for rule in RULES:
        chosen = settings.severity.get(rule.name)
        if chosen == "off":
            continue
        for context in contexts[:1] if rule.once else contexts:
            for finding in rule.find(context):
                # A note lacks evidence, which no setting can supply. Each +load is certain.
                adjustable = finding.severity != "note" or rule.name == "load-method"
                severity = chosen if chosen and adjustable else finding.severity
                finding = replace(finding, rule=rule.name, severity=severity)
                findings.setdefault((finding.identity, finding.images), finding)
    silenced = [
        [f for f in findings.values() if _silences(ignore, f)] for ignore in settings.ignore
    ]
    ignored = dict.fromkeys(finding for group in silenced for finding in group)
    unused = [ignore for ignore, group in zip(settings.ignore, silenced, strict=True) if not group]
    return Outcome([f for f in findings.values() if f not in ignored], list(ignored), unused)


def _silences(ignore: Ignore, finding: Finding) -> bool:
    places = [name for path in finding.images for name in (path, PurePath(path).name)] or [""]
    return (
        ignore.rule == finding.rule
        and glob_matcher(ignore.class_name.strip())(finding.class_name or "")
        and glob_matcher(ignore.selector.strip().lstrip("-+"))(finding.selector or "")
        and any(map(glob_matcher(ignore.image.strip()), places))
    )
