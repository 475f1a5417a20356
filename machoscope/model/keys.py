"""A key as a log names it, and what key-value coding makes of it."""

import re
from typing import NamedTuple

from msgspec import Struct, field

from .demangling import readable_name
from .resolution import Implementation, Verdict

NOT_COMPLIANT = "not key value coding-compliant"
_REFUSED_KEY = re.compile(
    rf"\[<([^\s<>:%]{{1,999}}):?\s[^\[\]]{{0,999}}?>\s+(\w+):[\w:]*\]:"
    rf"\s+this class is {NOT_COMPLIANT}\s+for the key\s+\\?[\"']?([^\s'\"\\%<]+)"
)


class KeyAccess(NamedTuple):
    """A `valueForKey:` on an instance of a class, or for a `setter`, a `setValue:forKey:`."""

    class_name: str
    key: str
    setter: bool


def parse_key_access(text: str) -> KeyAccess | None:
    """What an NSUnknownKeyException's reason names, alone or inside a log."""
    match = _REFUSED_KEY.search(text)
    if match is None:
        return None
    return KeyAccess(match[1], match[3].removesuffix("."), match[2].startswith("set"))


class KeyResolution(Struct, kw_only=True):
    """Where `valueForKey:` lands, or for a `setter`, `setValue:forKey:`.

    `accessors` and `ivars` are the names that are looked for, in order. A key that is found has an
    `implementation` or an `ivar`. `nibs` are those that name the key. This is also its JSON.
    """

    class_name: str = field(name="class")
    key: str
    setter: bool
    verdict: Verdict
    accessors: list[str]
    ivars: list[str]
    implementation: Implementation | None = None
    ivar: str | None = None
    reason: str | None = None
    suggestions: list[str] = []
    nibs: list[str] = []
    notes: list[str] = []

    @property
    def message(self) -> str:
        """The access in words, such as `setting the key title of Cell`."""
        act = "setting" if self.setter else "getting"
        return f"{act} the key {self.key} of {readable_name(self.class_name)}"
