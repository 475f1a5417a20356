"""One change."""

from typing import NamedTuple

from msgspec import Struct, field

from ..base.words import Word
from ..encoding.abi import signature_differences
from ..model.resolution import Doubt, Verdict


class ChangeKind(Word):
    CLASS_ADDED = "class-added"
    CLASS_REMOVED = "class-removed"
    CLASS_UNEXPORTED = "class-unexported"
    SUPERCLASS_CHANGED = "superclass-changed"
    CONFORMANCE_ADDED = "conformance-added"
    CONFORMANCE_REMOVED = "conformance-removed"
    METHOD_ADDED = "method-added"
    METHOD_REMOVED = "method-removed"
    METHOD_RETYPED = "method-retyped"
    METHOD_MOVED = "method-moved"
    METHOD_OVERRIDDEN = "method-overridden"
    METHOD_CAPTURED = "method-captured"
    PROPERTY_ADDED = "property-added"
    PROPERTY_REMOVED = "property-removed"
    PROPERTY_CHANGED = "property-changed"
    IVAR_ADDED = "ivar-added"
    IVAR_REMOVED = "ivar-removed"
    IVAR_CHANGED = "ivar-changed"
    PROTOCOL_ADDED = "protocol-added"
    PROTOCOL_REMOVED = "protocol-removed"
    PROTOCOL_INHERITANCE_CHANGED = "protocol-inheritance-changed"
    PROTOCOL_METHOD_ADDED = "protocol-method-added"
    PROTOCOL_METHOD_REMOVED = "protocol-method-removed"
    PROTOCOL_METHOD_CHANGED = "protocol-method-changed"
    LOAD_ADDED = "load-added"
    LOAD_REMOVED = "load-removed"

    @property
    def is_addition(self) -> bool:
        return self.endswith("-added")


class Change(Struct, frozen=True):
    """One difference between two releases.

    `undetermined` marks what may be breaking, where the files cannot tell. `class_name` is a
    protocol's name in the kinds that start with `protocol-`. For a method that is gone, `verdict`
    and `doubts` are those that `resolve` gives in the new release.
    """

    kind: ChangeKind
    class_name: str = field(name="class")
    message: str
    selector: str | None = None
    breaking: bool = False
    undetermined: bool = False
    verdict: Verdict | None = None
    doubts: tuple[Doubt, ...] = ()


class Retyping(NamedTuple):
    text: str
    breaks: bool


def retyping(selector: str, old: str, new: str, arch: str) -> Retyping | None:
    """How a method's types differ, beyond their offsets, and whether old callers break."""
    differences = signature_differences(old, new, selector, arch) if old != new else ()
    if not differences:
        return None
    breaks = any(d.breaks or d.confuses_object for d in differences)
    return Retyping("; ".join(d.text for d in differences), breaks)
