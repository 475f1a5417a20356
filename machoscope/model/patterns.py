"""Match names against what a user typed."""

import re
from collections.abc import Callable
from fnmatch import translate

from machoscope.base.errors import RequestError

from .demangling import swift_spellings

Matcher = Callable[[str], bool]


def is_glob(pattern: str) -> bool:
    """Whether the pattern has a wildcard: `*`, `?` or `[`."""
    return re.search(r"[*?[]", pattern) is not None


def name_matcher(pattern: str, regex: bool = False) -> Matcher:
    """A test of names. A glob matches a whole name, and plain text any part, in either case."""
    try:
        if regex:
            test = re.compile(pattern).search
        elif is_glob(pattern):
            test = re.compile(translate(pattern)).match
        else:
            test = re.compile(re.escape(pattern), re.IGNORECASE).search
    except re.error as error:
        raise RequestError(f"{pattern!r} is not a regular expression: {error}") from error
    return _in_any_spelling(test)


def required_text(pattern: str) -> str:
    """The longest text that every name holds which matches a glob, or plain text."""
    return "" if "[" in pattern else max(re.split(r"[*?]", pattern), key=len)


def glob_matcher(pattern: str) -> Matcher:
    """A test of whole names, with or without wildcards."""
    return _in_any_spelling(re.compile(translate(pattern)).match)


def _in_any_spelling(test: Callable[[str], object]) -> Matcher:
    return lambda name: (
        bool(test(name)) or (name[:3] == "_Tt" and any(map(test, swift_spellings(name))))
    )


def is_spelling_of(typed: str, name: str | None) -> bool:
    """Whether `typed` is the runtime's `name`, or a way to write it in Swift."""
    return name is not None and (typed == name or typed in swift_spellings(name))
