"""Read a trace script. Every line is checked before any runs."""

import re
from collections.abc import Callable
from typing import NamedTuple

from ..base.files import iter_script_lines
from ..base.text import near_names
from ..errors import InputError, MachoscopeError, RequestError
from ..model.messages import Message, parse_message

SCRIPT_VERSION = 1
MAX_REPEATS = 10_000
_MESSAGE = r"[-+]\s*\[[^\[\]]*\]"
_PARTS = {
    "MESSAGE": f"(?P<message>{_MESSAGE})",
    "METHOD": f"(?P<other>{_MESSAGE})",
    "CLASS": r"(?P<cls>[-+]?\S+)",
    "ANCESTOR": r"(?P<ancestor>\S+)",
    "PROTOCOL": r"(?P<protocol>\S+)",
    "N": r"(?P<number>[0-9]{1,9})",
}
FORMS = {
    "send": "MESSAGE [x N]",
    "super": "MESSAGE [from ANCESTOR]",
    "method": "MESSAGE",
    "responds": "MESSAGE",
    "kind": "CLASS ANCESTOR",
    "conforms": "CLASS PROTOCOL",
    "alloc": "CLASS",
    "cache": "CLASS",
    "load": "",
    "add": "MESSAGE [= METHOD]",
    "replace": "MESSAGE [= METHOD]",
    "exchange": "MESSAGE METHOD",
    "version": "N",
}


def _pattern(form: str) -> re.Pattern[str]:
    spaced = (
        form.replace("[", "(?:")
        .replace("]", ")?")
        .replace("CLASS ", r"CLASS\s")
        .replace(" ", r"\s*")
    )
    return re.compile(re.sub("|".join(_PARTS), lambda part: _PARTS[part[0]], spaced))


_PATTERNS = {verb: _pattern(form) for verb, form in FORMS.items()}


class Line(NamedTuple):
    """`cls` may start with `+`, for the class object or its metaclass."""

    number: int
    text: str
    verb: str
    message: Message | None = None
    other: Message | None = None
    cls: str = ""
    ancestor: str = ""
    protocol: str = ""
    repeats: int = 1

    @property
    def class_names(self) -> list[str]:
        named = [message.class_name for message in (self.message, self.other) if message]
        if self.verb == "send" and named == ["nil"]:
            return []
        return [*named, *filter(None, (self.cls.lstrip("-+"), self.ancestor))]


def parse_script(text: str, path: str) -> list[Line]:
    lines = []
    for number, written in iter_script_lines(text):
        try:
            lines.append(_parse_line(number, re.sub(r"\s+#.*", "", written)))
        except RequestError as error:
            raise InputError(f"{path}:{number}", str(error)) from error
    if not (lines := [line for line in lines if line.verb != "version"]):
        raise InputError(path, "no step in it; write one such as -[Class selector] a line")
    return lines


def check_lines(lines: list[Line], path: str, check: Callable[[Line], object]) -> None:
    for line in lines:
        try:
            check(line)
        except MachoscopeError as error:
            raise InputError(f"{path}:{line.number}", str(error)) from error


def _parse_line(number: int, text: str) -> Line:
    word = re.match(r"\w*", text)
    verb, rest = (word[0].lower() or "send", text[word.end() :].strip()) if word else ("", "")
    if verb not in FORMS:
        near = near_names(verb, FORMS, 1)
        hint = f"did you mean {near[0]}?" if near else f"the steps are {', '.join(FORMS)}"
        raise RequestError(f"unknown step {verb!r}; {hint}")
    match = _PATTERNS[verb].fullmatch(rest)
    if not match:
        example = ", where a message or method is like -[Class selector]" * (
            "MESSAGE" in FORMS[verb]
        )
        raise RequestError(f"expected `{verb} {FORMS[verb]}`{example}")
    parts = {name: value for name, value in match.groupdict().items() if value}
    count = int(parts.pop("number", 1))
    if verb == "version" and count != SCRIPT_VERSION:
        raise RequestError(f"this release reads version {SCRIPT_VERSION}; upgrade machoscope")
    if not 1 <= count <= MAX_REPEATS:
        raise RequestError(f"a send repeats 1 to {MAX_REPEATS:,} times")
    first, other = (
        parse_message(parts[key]) if key in parts else None for key in ("message", "other")
    )
    cls, ancestor, protocol = (parts.get(key, "") for key in ("cls", "ancestor", "protocol"))
    return Line(number, " ".join(text.split()), verb, first, other, cls, ancestor, protocol, count)
