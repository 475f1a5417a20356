"""Read a message as people write or paste it."""

import re
from typing import NamedTuple

from ..errors import RequestError
from .resolution import MethodKind

# A class may be Swift's `Module.(Name in _HASH)`, and a symbol may add `(Category)`.
_BRACKETED = re.compile(
    r"([-+])\s*\[\s*((?:[^\s\[\]()]|(?<=\.)\([^()]*\))+)\s*(?:\([^()]*\))?"
    r"\s+([^\s\[\]\ud800-\udfff]+)\s*\]"
)
_SELECTOR = re.compile(r"[^\s()\[\];,\ud800-\udfff]+")
_UNRECOGNIZED = re.compile(r"\s*:?\s*unrecognized selector")


class Message(NamedTuple):
    class_name: str
    selector: str
    to_class: bool = False
    crashed: bool = False

    @property
    def kind(self) -> MethodKind:
        return MethodKind.CLASS if self.to_class else MethodKind.INSTANCE

    @property
    def signed_selector(self) -> str:
        return self.kind.sign + self.selector

    def __str__(self) -> str:
        return f"{self.kind.sign}[{self.class_name} {self.selector}]"


def parse_message(text: str) -> Message:
    """`-[Foo bar:]`, alone or inside a log, where the one that was unrecognized is meant."""
    matches = list(_BRACKETED.finditer(text))
    if not matches:
        raise RequestError(f"expected a message such as -[Class selector:], not {text.strip()!r}")
    blamed = next((m for m in matches if _UNRECOGNIZED.match(text, m.end())), None)
    sign, class_name, selector = (blamed or matches[0]).groups()
    hook, _, refused = selector.partition(":")
    if hook == "doesNotRecognizeSelector" and refused:  # how NSProxy words its exception
        raise RequestError(
            f"that line does not name the proxy's class; give {sign}[Class {refused}]"
        )
    return Message(class_name, selector, sign == "+", blamed is not None)


def looks_like_message(text: str) -> bool:
    return _BRACKETED.search(text) is not None


def message_to(class_name: str, selector: str) -> Message:
    """The message for a typed selector. Without a leading `-` or `+`, it goes to an instance."""
    selector = selector.strip()
    bare = selector[1:].lstrip() if selector.startswith(("-", "+")) else selector
    if bare.startswith("@selector(") and bare.endswith(")"):
        bare = bare.removeprefix("@selector(")[:-1]
    if not _SELECTOR.fullmatch(bare):
        raise RequestError(f"{selector!r} is not a selector; write it like setName: or +new")
    return Message(class_name.strip(), bare, selector.startswith("+"))
