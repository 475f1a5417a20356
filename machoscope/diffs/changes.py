"""One change."""

from msgspec import Struct, field

from ..encoding.abi import signature_differences


class Change(Struct, frozen=True):
    """`undetermined` marks what may be breaking, where the files cannot tell.

    `class_name` is a protocol's name in the kinds that start with `protocol-`.
    """

    kind: str
    class_name: str = field(name="class")
    message: str
    selector: str | None = None
    breaking: bool = False
    undetermined: bool = False


def retyping(selector: str, old: str, new: str, arch: str) -> tuple[str, bool] | None:
    """(description, whether old callers break) if a method's types differ beyond their offsets."""
    differences = signature_differences(old, new, selector, arch) if old != new else ()
    breaks = any(d.breaks or d.confuses_object for d in differences)
    return ("; ".join(d.text for d in differences), breaks) if differences else None
