"""Read a message as people write or paste it."""

import re
from typing import NamedTuple

from machoscope.base.errors import RequestError

from .resolution import MethodKind

# A class may be Swift's `Module.(Name in _HASH)`, and a symbol may add `(Category)`.
_BRACKETED = re.compile(
    r"([-+])\s*\[\s*((?:[^\s\[\]()]|(?<=\.)\([^()]*\))+)\s*(?:\([^()]*\))?"
    r"\s+([^\s\[\]\ud800-\udfff]+)\s*\]"
)
_SELECTOR = re.compile(r"[^\s()\[\];,\ud800-\udfff]+")
_UNRECOGNIZED = re.compile(r"\s*:?\s*unrecognized selector")

# A report may keep only the reason's template, and the system log may redact its arguments.
_HIDDEN = re.compile(r"%[s@]|%\{|<private>|<redacted>")
# As crash reports, the console, LLDB and `.ips` files print a frame.
_AFTER_A_FRAME = re.compile(r"[ \t]+\+[ \t]+\d|_block_invoke|\(self=|[ \t]+\(in |[ \t]+at \S+:\d")
_BEFORE_A_FRAME = re.compile(r'(0x[0-9a-fA-F]+[ \t]+|\w`|"symbol"\s*:\s*")\Z')
_MOST_CONTEXT = 80


class Message(NamedTuple):
    """A selector and the class that it goes to. `crashed` if a log calls it unrecognized."""

    class_name: str
    selector: str
    to_class: bool = False
    crashed: bool = False

    @property
    def kind(self) -> MethodKind:
        """Whether it looks for a class method or an instance method."""
        return MethodKind.CLASS if self.to_class else MethodKind.INSTANCE

    @property
    def signed_selector(self) -> str:
        """The selector with its `-` or `+` in front."""
        return self.kind.sign + self.selector

    def __str__(self) -> str:
        return f"{self.kind.sign}[{self.class_name} {self.selector}]"


def parse_message(text: str) -> Message:
    """`-[Foo bar:]`, alone or inside a log, where the one that was unrecognized is meant."""
    matches = list(_BRACKETED.finditer(text))
    if not matches:
        raise RequestError(f"expected a message such as -[Class selector:], not {text.strip()!r}")
    messages = [match for match in matches if not _is_stack_frame(match)]
    if not messages:
        raise RequestError(
            "those are stack frames, which name the sender; give the line that says "
            "`unrecognized selector sent to`"
        )
    blamed = [match for match in messages if _UNRECOGNIZED.match(text, match.end())]
    whole = [m for m in blamed or messages if not _HIDDEN.search(f"{m[2]} {m[3]}")]
    if not whole:
        raise RequestError(f"the log hides the names in {(blamed or messages)[0][0]}")
    sign, class_name, selector = whole[0].groups()
    hook, _, refused = selector.partition(":")
    if hook == "doesNotRecognizeSelector" and refused:  # how NSProxy words its exception
        raise RequestError(
            f"that line does not name the proxy's class; give {sign}[Class {refused}]"
        )
    return Message(class_name, selector, sign == "+", bool(blamed))


def _is_stack_frame(match: re.Match[str]) -> bool:
    text, start = match.string, match.start()
    return bool(
        _AFTER_A_FRAME.match(text, match.end())
        or _BEFORE_A_FRAME.search(text, max(0, start - _MOST_CONTEXT), start)
    )


def looks_like_message(text: str) -> bool:
    """Whether there is a `-[Class selector]` or a `+[Class selector]` anywhere in the text."""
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
