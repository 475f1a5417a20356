"""Decode a property's attribute string, such as `T@"NSString",C,N,V_name`."""

from functools import lru_cache

from msgspec import Struct

from .parser import EncodingError, parse_leading_type

_OWNERSHIP = {"C": "copy", "&": "strong", "W": "weak"}


class PropertyAttributes(Struct, frozen=True):
    """A property's attributes. `getter` and `setter` are set only where they are custom."""

    type: str = ""
    ownership: str = "assign"
    readonly: bool = False
    nonatomic: bool = False
    dynamic: bool = False
    optional: bool = False
    getter: str | None = None
    setter: str | None = None
    ivar: str | None = None

    def accessors(self, name: str) -> tuple[str, ...]:
        """The getter, then the setter unless the property is read-only."""
        getter = self.getter or name
        if self.readonly:
            return (getter,)
        return getter, self.setter or f"set{name[:1].upper()}{name[1:]}:"

    def keywords(self) -> list[str]:
        """The words between a declaration's parentheses."""
        words = []
        if self.nonatomic:
            words.append("nonatomic")
        if self.readonly:
            words.append("readonly")
        if self.ownership != "assign":
            words.append(self.ownership)
        if self.getter:
            words.append(f"getter={self.getter}")
        if self.setter:
            words.append(f"setter={self.setter}")
        return words


def _split_type(attributes: str) -> tuple[str, str]:
    """The type encoding, and the attributes after it."""
    if not attributes.startswith("T"):
        return "", attributes
    try:  # a C++ type may hold commas, so it has to be parsed to find its end
        rest = parse_leading_type(attributes[1:])[1]
        if rest[:1] in ("", ","):
            return attributes[1 : len(attributes) - len(rest)], rest
    except EncodingError:
        pass
    encoding, _, rest = attributes[1:].partition(",")
    return encoding, rest


@lru_cache(maxsize=4096)
def parse_attributes(attributes: str) -> PropertyAttributes:
    """Decode an attribute string. Never fails: a type that cannot be parsed is kept as written."""
    encoding, rest = _split_type(attributes)
    values = {part[0]: part[1:] for part in rest.split(",") if part}
    return PropertyAttributes(
        type=encoding,
        ownership=next((word for code, word in _OWNERSHIP.items() if code in values), "assign"),
        readonly="R" in values,
        nonatomic="N" in values,
        dynamic="D" in values,
        optional="?" in values,
        getter=values.get("G") or None,
        setter=values.get("S") or None,
        ivar=values.get("V") or None,
    )
