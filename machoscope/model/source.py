"""Where in the source an instruction comes from."""

from msgspec import Struct


class Frame(Struct, frozen=True):
    """A function into which code was inlined, and the place of the call."""

    function: str | None
    file: str
    line: int


class Source(Struct, frozen=True):
    """The innermost frame that has a line, then those around it, from the inside out."""

    file: str
    line: int
    function: str | None
    inlined_into: tuple[Frame, ...] = ()
