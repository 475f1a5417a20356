"""What the header and load commands of one image say."""

from collections.abc import Callable, Iterator
from typing import NamedTuple, Protocol

from msgspec import Struct

from machoscope.base.errors import FormatError
from machoscope.base.mapping import Contents as Contents
from machoscope.model.linking import Dependency

ORDINAL_SELF = 0
ORDINAL_EXECUTABLE = -1
ORDINAL_FLAT = -2
ORDINAL_WEAK_DEFINITION = -3

_ZERO_FILLED = (0x1, 0xC, 0x12)
_HOLDS_INSTRUCTIONS = 0x80000400


class Section(Struct, frozen=True):
    """A section as its segment command states it. `first_indirect` is its `reserved1`."""

    segment: str
    name: str
    address: int
    size: int
    file_offset: int
    flags: int
    relocation_offset: int
    relocation_count: int
    first_indirect: int = 0

    @property
    def zero_filled(self) -> bool:
        """Whether it has no bytes in the file, as with `__bss`."""
        return self.flags & 0xFF in _ZERO_FILLED

    @property
    def holds_code(self) -> bool:
        """Whether its attributes say that it has instructions."""
        return bool(self.flags & _HOLDS_INSTRUCTIONS)


class Segment(Struct, frozen=True):
    """A range of the file and where it is mapped. `protection` is the initial one."""

    name: str
    address: int
    size: int
    file_offset: int
    file_size: int
    protection: int
    sections: tuple[Section, ...]
    flags: int = 0

    @property
    def writable(self) -> bool:
        """Whether it is first mapped with VM_PROT_WRITE."""
        return bool(self.protection & 2)


class LoadCommand(Struct, frozen=True):
    """Where a command lies in its slice. `decode_command` gives its fields."""

    code: int
    file_offset: int
    size: int


class Span(NamedTuple):
    """A range of the file, in bytes."""

    offset: int
    size: int


class LazyLoad(Struct, frozen=True):
    """What is bound to a library that is loaded on first use. The chain counts from the header."""

    symbols: tuple[str, ...]
    pointer_format: int
    chain_offset: int


class MachO(Struct, frozen=True, kw_only=True):
    """The container of one image. `tables` locates the link-edit data that is not empty.

    `damage` is what is wrong with commands that the rest of the image can do without.
    """

    arch: str
    pointer_size: int
    file_type: str
    flags: int
    commands: tuple[LoadCommand, ...]
    segments: tuple[Segment, ...]
    sections: tuple[Section, ...]
    dependencies: tuple[Dependency, ...]
    lazy_loads: tuple[LazyLoad, ...]
    rpaths: tuple[str, ...]
    install_name: str | None
    uuid: str | None
    platform: str | None
    platforms: tuple[str, ...]
    minimum_os: str | None
    sdk: str | None
    encrypted: Span | None
    has_dyld_info: bool
    tables: dict[str, Span]
    damage: tuple[str, ...]

    @property
    def base_address(self) -> int:
        """Where the header is mapped."""
        return next((s.address for s in self.segments if s.file_size and not s.file_offset), 0)

    def sections_named(self, name: str) -> list[Section]:
        """The sections of that name, in whichever segment."""
        return [section for section in self.sections if section.name == name]

    def table(self, contents: Contents, name: str) -> bytes:
        """The bytes of a link-edit table, or none if it is absent. Raises FormatError if cut."""
        offset, size = self.tables.get(name, (0, 0))
        if offset + size > len(contents):
            raise FormatError(f"the {name} table ends past the end of the file")
        return bytes(contents[offset : offset + size])


class Import(Struct, frozen=True, gc=False, array_like=True, tag=True, omit_defaults=True):
    """A pointer to a symbol of another image. An empty `symbol` means a damaged bind."""

    symbol: str
    ordinal: int = ORDINAL_FLAT
    weak: bool = False
    addend: int = 0


# What a stored pointer stands for: an address in this image, an import, or null.
Target = int | Import | None
Localizer = Callable[[Import], int | Import]


class Fixup(NamedTuple):
    """One slot that the dynamic linker rewrites."""

    address: int
    kind: str
    target: Target


class Fixups(Protocol):
    """One way of storing pointers."""

    name: str
    contents: Contents

    def resolve(self, address: int, words: tuple[int, ...]) -> list[Target]:
        """What consecutive slots, the first at `address`, point at."""

    def __iter__(self) -> Iterator[Fixup]:
        """Every fixup. Raises FormatError on reaching damage."""
