"""Read a trace script. Every line is checked before any runs."""

import re
from enum import StrEnum
from typing import NamedTuple

from machoscope.base.errors import InputError, RequestError
from machoscope.base.files import iter_script_lines
from machoscope.base.text import near_names
from machoscope.model.messages import Message, parse_message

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


class Verb(StrEnum):
    """The word that starts a line. A line that starts with no word is a send."""

    SEND = "send"
    SUPER = "super"
    METHOD = "method"
    RESPONDS = "responds"
    KIND = "kind"
    CONFORMS = "conforms"
    ALLOC = "alloc"
    CACHE = "cache"
    LOAD = "load"
    ADD = "add"
    REPLACE = "replace"
    EXCHANGE = "exchange"
    VERSION = "version"


FORMS = {
    Verb.SEND: "MESSAGE [x N]",
    Verb.SUPER: "MESSAGE [from ANCESTOR]",
    Verb.METHOD: "MESSAGE",
    Verb.RESPONDS: "MESSAGE",
    Verb.KIND: "CLASS ANCESTOR",
    Verb.CONFORMS: "CLASS PROTOCOL",
    Verb.ALLOC: "CLASS",
    Verb.CACHE: "CLASS",
    Verb.LOAD: "",
    Verb.ADD: "MESSAGE [= METHOD]",
    Verb.REPLACE: "MESSAGE [= METHOD]",
    Verb.EXCHANGE: "MESSAGE METHOD",
    Verb.VERSION: "N",
}


def _pattern(form: str) -> re.Pattern[str]:
    optional = form.replace("[", "(?:").replace("]", ")?")
    spaced = optional.replace("CLASS ", r"CLASS\s").replace(" ", r"\s*")
    return re.compile(re.sub("|".join(_PARTS), lambda part: _PARTS[part[0]], spaced))


_PATTERNS = {verb: _pattern(form) for verb, form in FORMS.items()}


class Line(NamedTuple):
    """One step of a script. `cls` may start with `+`, for the class object or its metaclass."""

    number: int
    text: str
    verb: Verb
    message: Message | None = None
    other: Message | None = None
    cls: str = ""
    ancestor: str = ""
    protocol: str = ""
    repeats: int = 1

    @property
    def class_names(self) -> list[str]:
        """The classes that must exist for the step to run. A send to nil needs none."""
        named = [message.class_name for message in (self.message, self.other) if message]
        if self.verb is Verb.SEND and named == ["nil"]:
            return []
        return [*named, *filter(None, (self.cls.lstrip("-+"), self.ancestor))]


def parse_script(text: str, path: str) -> list[Line]:
    """The script's steps. Raises InputError with the place of the first bad line."""
    lines = []
    for number, written in iter_script_lines(text):
        try:
            lines.append(_parse_line(number, re.sub(r"\s+#.*", "", written)))
        except RequestError as error:
            raise InputError(f"{path}:{number}", str(error)) from error
    steps = [line for line in lines if line.verb is not Verb.VERSION]
    if not steps:
        raise InputError(path, "no step in it; write one such as -[Class selector] a line")
    return steps


def _split_verb(text: str) -> tuple[Verb, str]:
    """A line's verb, and the text after it."""
    word = re.match(r"\w+", text)
    if not word:
        return Verb.SEND, text.strip()
    name = word[0].lower()
    if name not in FORMS:
        near = near_names(name, FORMS, 1)
        hint = f"did you mean {near[0]}?" if near else f"the steps are {', '.join(FORMS)}"
        raise RequestError(f"unknown step {name!r}; {hint}")
    return Verb(name), text[word.end() :].strip()


def _parse_line(number: int, text: str) -> Line:
    verb, rest = _split_verb(text)
    match = _PATTERNS[verb].fullmatch(rest)
    if not match:
        problem = f"expected `{verb} {FORMS[verb]}`"
        if "MESSAGE" in FORMS[verb]:
            problem += ", where a message or method is like -[Class selector]"
        raise RequestError(problem)
    parts = {name: value for name, value in match.groupdict().items() if value}
    count = int(parts.pop("number", 1))
    if verb is Verb.VERSION and count != SCRIPT_VERSION:
        raise RequestError(f"this release reads version {SCRIPT_VERSION}; upgrade machoscope")
    if not 1 <= count <= MAX_REPEATS:
        raise RequestError(f"a send repeats 1 to {MAX_REPEATS:,} times")
    first = parse_message(parts["message"]) if "message" in parts else None
    other = parse_message(parts["other"]) if "other" in parts else None
    cls, ancestor, protocol = (parts.get(key, "") for key in ("cls", "ancestor", "protocol"))
    return Line(number, " ".join(text.split()), verb, first, other, cls, ancestor, protocol, count)
