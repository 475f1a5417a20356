"""An image's tables as rows: load commands, sections, fixups and symbols."""

from msgspec import Struct

from ...errors import FormatError
from ...macho.address_space import AddressSpace
from ...macho.model import Fixup, Import, LoadCommand, Section
from ...macho.symbols import Symbol
from .fields import FieldView
from .load_commands import command_record


class CommandRow(Struct):
    """`subject` is the segment, library or path that the command names."""

    name: str
    subject: str | None
    address: int | None
    file_offset: int | None
    fields: list[FieldView]


class SectionRow(Struct):
    segment: str
    name: str
    address: int
    size: int
    file_offset: int | None


class RebaseRow(Struct, gc=False):
    address: int
    kind: str
    target: int | None

    @property
    def destination(self) -> str:
        return hex(self.target or 0)


class BindRow(Struct, gc=False):
    address: int
    kind: str
    symbol: str
    library: str | None
    addend: int
    weak: bool

    @property
    def destination(self) -> str:
        return f"{self.symbol}{self.addend:+#x}" if self.addend else self.symbol


class SymbolRow(Struct, gc=False):
    """A symbol. One that could not be read has no `name`."""

    name: str | None = None
    address: int | None = None
    defined: bool = False

    @property
    def title(self) -> str:
        return "(unreadable)" if self.name is None else self.name or "(unnamed)"


def command_row(space: AddressSpace, command: LoadCommand) -> CommandRow:
    record = command_record(space, command)
    return CommandRow(record.kind, record.name, record.address, record.file_offset, record.fields)


def section_row(space: AddressSpace, section: Section) -> SectionRow:
    offset = None if section.zero_filled else space.slice_offset + section.file_offset
    return SectionRow(section.segment, section.name, section.address, section.size, offset)


def read_fixups(space: AddressSpace) -> list[Fixup]:
    """Every fixup up to any damage, by address."""
    found: list[Fixup] = []
    try:
        found.extend(space.fixups)
    except FormatError as error:
        space.log.failed("fixups", None, error)
    return sorted(found, key=lambda fixup: fixup.address)


def fixup_row(space: AddressSpace, fixup: Fixup) -> RebaseRow | BindRow:
    address, kind, target = fixup
    if not isinstance(target, Import):
        return RebaseRow(address, kind, target)
    library = space.library_of(target)
    return BindRow(address, kind, target.symbol, library, target.addend, target.weak)


def symbol_indexes(space: AddressSpace) -> range:
    """The indexes of the symbols, or none if the table is cut short."""
    count = len(space.symbols)
    return range(count if count and read_symbol(space, count - 1) else 0)


def read_symbol(space: AddressSpace, index: int) -> Symbol | None:
    try:
        return space.symbols[index]
    except FormatError as error:
        space.log.failed("symbol table", None, error)
        return None


def symbol_row(symbol: Symbol | None) -> SymbolRow:
    return SymbolRow(symbol.name, symbol.value, symbol.defined) if symbol else SymbolRow()
