"""A light reading of headers: the names that they declare, on every side of each `#if`."""

import re
from collections.abc import Iterator

from msgspec import Struct, field

_COMMENT_OR_STRING = re.compile(
    r"""//(?:\\\n|[^\n])*|/\*.*?(?:\*/|\Z)|"(?:\\.|[^"\\\n])*"?|'(?:\\.|[^'\\\n])'""", re.S
)
_DIRECTIVE = re.compile(r"^[ \t]*#[ \t]*(\w*)((?:\\\n|[^\n])*)", re.M)
_TOKEN = re.compile(r'"[^"\n]*"|@?[^\W\d][\w$]*|\S')
_NAME = re.compile(r"[^\W\d][\w$]*")
_MACRO = re.compile(r"__\w+__|__attribute|__deprecated\w*|__unavailable|_*[A-Z]+_[A-Z0-9_a-z]+")
_RUNTIME_NAMERS = ("SWIFT_CLASS", "SWIFT_RESILIENT_CLASS", "SWIFT_PROTOCOL", "objc_runtime_name")
_CLOSERS = {"(": ")", "{": "}", "<": ">", "[": "]"}


class Interface(Struct):
    """A class with its categories, or a protocol. `methods` have their sign."""

    methods: set[str] = field(default_factory=set)
    members: set[str] = field(default_factory=set)
    protocols: set[str] = field(default_factory=set)


class Headers:
    """What some headers declare. Classes and protocols go by their names in the runtime."""

    def __init__(self) -> None:
        self.classes: dict[str, Interface] = {}
        self.protocols: dict[str, Interface] = {}
        self.c_names: set[str] = set()

    def read(self, text: str) -> None:
        """Add the declarations in the text of one header."""
        text = _COMMENT_OR_STRING.sub(_without_comment, text.replace("\r\n", "\n"))
        for directive, body in _DIRECTIVE.findall(text):
            if directive == "define":  # whoever uses the macro links what it calls
                self.c_names.update(re.findall(r"\b(\w+)\s*\(", body))
        tokens = _TOKEN.findall(_DIRECTIVE.sub("", text))
        position, runtime_name = 0, None
        while position < len(tokens):
            token, following = tokens[position], tokens[position + 1 : position + 3]
            if token in _RUNTIME_NAMERS and len(following) == 2 and following[1][0] == '"':
                runtime_name = following[1].strip('"')
            if token in ("@interface", "@protocol") and _opens_a_body(token, following):
                table = self.classes if token == "@interface" else self.protocols
                interface = table.setdefault(following[0], Interface())
                if runtime_name:
                    table[runtime_name] = interface
                position = self._read_body(tokens, position + 2, interface)
                runtime_name = None
            elif token in ("@class", "@protocol"):
                position = _end_of_statement(tokens, position + 1)
            else:
                self._note_c_name(tokens, position)
                position += 1

    def _note_c_name(self, tokens: list[str], position: int) -> None:
        """Keep a name that stands where a declared one may. That of a last parameter does not."""
        following = tokens[position + 1 : position + 3]
        if following[:1] != [")"] or following == [")", "("]:
            self.c_names.add(tokens[position])

    def _read_body(self, tokens: list[str], position: int, interface: Interface) -> int:
        in_heading = True
        while position < len(tokens) and tokens[position] not in ("@end", "@interface"):
            token, end = tokens[position], position + 1
            if token in ("-", "+", "@property"):
                in_heading, end = False, _end_of_statement(tokens, end)
                statement = tokens[position + 1 : end]
                if token == "@property":
                    _read_property(statement, interface)
                else:
                    interface.methods.add(token + _selector(statement))
            elif in_heading and token in ("<", "{"):
                end = _end_of_group(tokens, position)
                names = interface.protocols if token == "<" else interface.members
                names.update(filter(_NAME.fullmatch, tokens[position:end]))
            else:  # C may be declared inside an interface too
                self._note_c_name(tokens, position)
            position = end
        return position


def _without_comment(match: re.Match[str]) -> str:
    if match[0].startswith("/"):
        return " "
    return match[0] if re.fullmatch(r'"[\w$.]+"', match[0]) else '""'


def _opens_a_body(keyword: str, following: list[str]) -> bool:
    if len(following) < 2 or not _NAME.fullmatch(following[0]):
        return False
    return keyword == "@interface" or following[1] not in (";", ",")


def _end_of_statement(tokens: list[str], position: int) -> int:
    while position < len(tokens) and tokens[position] not in (";", "@end"):
        position += 1
    return position


def _end_of_group(tokens: list[str], start: int) -> int:
    """The position after the bracket that closes the one at `start`."""
    depth = 0
    for position in range(start, len(tokens)):
        if tokens[position] == tokens[start]:
            depth += 1
        elif tokens[position] == _CLOSERS[tokens[start]]:
            depth -= 1
        if depth == 0:
            return position + 1
    return len(tokens)


def _iter_parts(tokens: list[str]) -> Iterator[list[str]]:
    """Each token alone, but for those in brackets, which stay together."""
    position = 0
    while position < len(tokens):
        end = _end_of_group(tokens, position) if tokens[position] in _CLOSERS else position + 1
        yield tokens[position:end]
        position = end


def _selector(statement: list[str]) -> str:
    words = [part[0] for part in _iter_parts(statement) if len(part) == 1]
    if ":" not in words:
        return words[0] if words else ""
    selector = ""
    for position, word in enumerate(words):
        if word == ":":
            # In `a:x :y`, the word before the colon names a parameter.
            unnamed = position == 0 or (position > 1 and words[position - 2] == ":")
            selector += ":" if unnamed else f"{words[position - 1]}:"
    return selector


def _read_property(statement: list[str], interface: Interface) -> None:
    parts = list(_iter_parts(statement))
    attributes = "".join(parts.pop(0)[1:-1]).split(",") if parts and parts[0][0] == "(" else []
    custom = {key: value for key, _, value in (entry.partition("=") for entry in attributes)}
    sign = "+" if "class" in custom else "-"
    for name in _iter_declarators(parts):
        interface.members.add(name)
        interface.methods.add(sign + custom.get("getter", name))
        if "readonly" not in custom:
            interface.methods.add(sign + custom.get("setter", f"set{name[0].upper()}{name[1:]}:"))


def _iter_declarators(parts: list[list[str]]) -> Iterator[str]:
    """The names in `int a, b`, `void (^c)(int)` or `id d API_AVAILABLE(ios(13))`."""
    name, settled = None, False
    for part in parts:
        if part == [","]:
            if name:
                yield name
            name, settled = None, False
        elif settled:
            continue
        elif part[:2] in (["(", "^"], ["(", "*"]):
            name, settled = next(filter(_NAME.fullmatch, reversed(part)), None), True
        elif _NAME.fullmatch(part[0]) and not _MACRO.fullmatch(part[0]):
            name = part[0]
    if name:
        yield name
