"""A record as it is shown: field by field, with its bytes."""

from msgspec import Struct


class Link(Struct, frozen=True):
    """A record by its kind and address. The kind `*x` is a lone pointer to an `x`."""

    kind: str
    address: int

    @property
    def is_pointer(self) -> bool:
        """Whether it leads to a lone pointer, such as an entry of `__objc_classlist`."""
        return self.kind.startswith("*")


class FieldView(Struct, frozen=True):
    """One field. `raw` is its bytes in hex; `file_offset` counts from the whole file's start."""

    name: str
    file_offset: int
    raw: str
    value: str
    link: Link | None = None
    meaning: str | None = None

    @property
    def explained(self) -> str:
        """The value, followed by what it means where that is known."""
        return f"{self.value} {self.meaning}" if self.meaning else self.value

    @property
    def size(self) -> int:
        """How many bytes it takes in the file; 0 for a fact that is not stored as a field."""
        return len(self.raw) // 2


class RecordView(Struct, frozen=True):
    """One record. If it could not be read to its end, `problem` says why."""

    kind: str
    name: str | None
    address: int | None
    file_offset: int | None
    fields: list[FieldView]
    problem: str | None = None

    @property
    def title(self) -> str:
        """Its kind, and its name if it has one, such as `objc_class LGPerson`."""
        return f"{self.kind} {self.name}" if self.name else self.kind
