"""The base of every closed set whose members users see as words."""

from enum import StrEnum


class PlainEnum(StrEnum):
    """A member is its text in every way, `repr` included: stored fingerprints depend on that."""

    def __repr__(self) -> str:
        return repr(self.value)
