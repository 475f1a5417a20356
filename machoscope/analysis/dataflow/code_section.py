"""One image's code: its functions, and what the addresses in it stand for."""

import struct
from array import array
from bisect import bisect_left, bisect_right
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import suppress
from functools import cached_property, lru_cache
from typing import NamedTuple

from machoscope.analysis.decode.load_helpers import HELPER_SECTIONS, LoadHelpers
from machoscope.analysis.decode.operations import Decoded, Processor
from machoscope.base.errors import FormatError, InputError
from machoscope.formats.macho.address_space import AddressSpace
from machoscope.formats.macho.function_starts import read_function_starts
from machoscope.formats.macho.handlers import read_exception_tables, read_handlers
from machoscope.formats.macho.import_slots import read_import_slots
from machoscope.formats.macho.model import Import, Section, Target
from machoscope.model.image import Image
from machoscope.model.linking import CONSTANT_STRING_SYMBOL, FileType
from machoscope.model.records import Category, Class, Ivar

from .address_table import address_table
from .by_address import ByAddress, Owner, methods_by_address
from .pointers import pointed_at
from .slots import HOLD_CONSTANTS, Slots
from .values import IvarOffset, Selector, Value

STUB_SECTIONS = ("__stubs", "__auth_stubs", "__objc_stubs", "__stub_helper", "__symbol_stub1")
_VARIABLE_SECTIONS = ("__data", "__bss", "__common")
_DATA_IN_CODE = struct.Struct("<IHH")
_C_STRINGS = 0x2
STACK_BLOCK, GLOBAL_BLOCK = "__NSConcreteStackBlock", "__NSConcreteGlobalBlock"
# After a block's isa come two fields of 32 bits, then its function, descriptor and captures.
FLAG_BYTES = 8
_MOST_CASES = 1024
_MOST_CONSTANTS = 1 << 15
_FRAME_SIZES = range(8, 1 << 24, 8)


def can_read(image: Image) -> bool:
    """Whether there is a decoder for its architecture."""
    return image.arch.startswith(("arm64", "x86_64"))


def processor_of(image: Image) -> Processor:
    """The decoder for its architecture. Raises InputError if there is none."""
    if image.arch.startswith("arm64"):
        from machoscope.analysis.decode.arm64 import PROCESSOR
    elif image.arch.startswith("x86_64"):
        from machoscope.analysis.decode.x86_64 import PROCESSOR
    else:
        cause = "only arm64, arm64e, arm64_32 and x86_64 code can be read"
        raise InputError(image.path, f"its code is {image.arch}; {cause}")
    return PROCESSOR


class Indexes(NamedTuple):
    """The addresses of the methods' code, and of the variables that hold the ivars' offsets."""

    methods: Collection[int]
    ivars: Collection[int]


class CodeSection:
    """An image's code and constants, by address. Reads never raise: what is damaged is unknown."""

    def __init__(self, image: Image, space: AddressSpace) -> None:
        self.image = image
        self.space = space
        self.processor = processor_of(image)
        self.pointer_size = space.pointer_size
        # An object file's undefined symbols, at the addresses that were made up for them.
        self.imports: dict[int, Import] = {}
        self._slots: dict[int, int | Import] = {}
        self._exception_tables: dict[int, int] = {}
        self.code: list[tuple[Section, memoryview]] = []
        with space.log.catching("code"):
            self._read_code()
            self._exception_tables = read_exception_tables(space)
        self.code.sort(key=lambda entry: entry[0].address)
        self._code_starts = [section.address for section, _ in self.code]
        self.size = sum(len(code) for _, code in self.code)
        self.constant = lru_cache(_MOST_CONSTANTS)(self._read_constant)
        helpers = [s for s, _ in self.code if s.name in HELPER_SECTIONS]
        self.has_load_helpers = bool(helpers)
        self._helpers = LoadHelpers(helpers, self._decode_as_stored) if helpers else None

    def _read_code(self) -> None:
        space = self.space
        sections = [s for s in space.macho.sections if s.holds_code and s.size]
        if sum(section.size for section in sections) > len(space.stored):
            raise FormatError("its sections hold more than the file does")
        if any(section.address + section.size >= 1 << 64 for section in sections):
            raise FormatError("a section runs past the last address")
        if space.macho.file_type == FileType.OBJECT:
            from machoscope.formats.macho.code_relocations import link_code

            code, self.imports, self._slots = link_code(space)
            self.code = [(section, memoryview(linked)) for section, linked in code.items()]
            return
        self.code = [(section, space.view(section.address, section.size)) for section in sections]
        self._slots = read_import_slots(space)

    def bytes_at(self, start: int, end: int) -> bytes:
        """The code from `start`, cut short at the end of its section."""
        index = bisect_right(self._code_starts, start) - 1
        if index < 0:
            return b""
        section, code = self.code[index]
        return code[start - section.address : max(start, end) - section.address].tobytes()

    def decode(self, start: int, end: int) -> Decoded:
        """The instructions in a range, with calls to the linker's load helpers seen through."""
        decoded = self._decode_as_stored(start, end)
        return self._helpers.bypassed(decoded) if self._helpers else decoded

    def _decode_as_stored(self, start: int, end: int) -> Decoded:
        return self.processor.decode(self.bytes_at(start, end), start)

    @cached_property
    def slots(self) -> Slots:
        """The constant slots of the data, by what they hold."""
        return Slots(self.space, self._slots)

    @cached_property
    def makes_blocks(self) -> bool:
        """Whether it has the class of a block among its imports."""
        return not self.image.symbols.imports.isdisjoint((STACK_BLOCK, GLOBAL_BLOCK))

    @cached_property
    def global_blocks(self) -> dict[int, list[int]]:
        """By function, the addresses of the blocks with no captures."""
        return self.image.cache.get("blocks", dict[int, list[int]], self._read_global_blocks)

    def _read_global_blocks(self) -> dict[int, list[int]]:
        found: dict[int, list[int]] = {}
        for address, isa in self.slots.iter_constants() if self.makes_blocks else ():
            if type(isa) is Import and isa.symbol == GLOBAL_BLOCK:
                function = self.pointer(address + self.pointer_size + FLAG_BYTES)
                if type(function) is int:
                    found.setdefault(function, []).append(address)
        return found

    @cached_property
    def methods(self) -> ByAddress[Owner]:
        """By address, the methods that it implements, each with whether it is a class method."""
        return methods_by_address(self.image)

    @cached_property
    def ivars(self) -> ByAddress[tuple[Class, Ivar]]:
        """The ivars, by the address of the variable that holds the offset."""
        return ByAddress(self.image, "ivars", self._iter_ivars)

    def _iter_ivars(self, owner: Class | Category) -> Iterator[tuple[int, tuple[Class, Ivar]]]:
        if isinstance(owner, Class):
            for ivar in owner.ivars:
                if ivar.address is not None and type(address := self.pointer(ivar.address)) is int:
                    yield address, (owner, ivar)

    def ivar_at(self, address: int) -> tuple[Class, Ivar]:
        """The class and the ivar whose offset variable lies at the address."""
        return self.ivars[address][-1]

    @cached_property
    def functions(self) -> Mapping[int, int]:
        """The end of each function, by its start, ascending. Stubs are none."""
        kept = self.image.cache.get("functions", tuple[list[int], list[int]], self._read_functions)
        return address_table(*kept)

    def _read_functions(self) -> tuple[list[int], list[int]]:
        starts = {*self.methods, *read_function_starts(self.space)}
        starts.update(self.space.symbols.defined_addresses)
        ordered, tables = sorted(starts), sorted(self._iter_data_starts())
        functions: dict[int, int] = {}
        for section, _ in self.code:
            if section.name not in (*STUB_SECTIONS, *HELPER_SECTIONS):
                end = section.address + section.size
                low, high = bisect_right(ordered, section.address), bisect_right(ordered, end - 1)
                inside = [section.address, *ordered[low:high]]
                functions.update(zip(inside, [*inside[1:], end], strict=True))
        listed = sorted(functions)
        for table in tables:
            if index := bisect_left(listed, table):
                functions[listed[index - 1]] = min(functions[listed[index - 1]], table)
        return listed, list(map(functions.__getitem__, listed))

    def _iter_data_starts(self) -> Iterator[int]:
        """Where the jump tables lie that x86_64 code has after a function."""
        macho = self.space.macho
        with suppress(FormatError):  # a file that is cut short has been reported
            table = macho.table(self.space.stored, "data in code")
            for offset, _, _ in _DATA_IN_CODE.iter_unpack(table[: len(table) & ~7]):
                yield offset if macho.file_type == FileType.OBJECT else macho.base_address + offset

    @cached_property
    def function_starts(self) -> Sequence[int]:
        """The keys of `functions`, for a search."""
        return array("Q", self.functions)

    @cached_property
    def pointed_at(self) -> set[int]:
        """What is exported, and what data points at."""
        cache = self.image.cache
        return cache.get("pointed", set[int], lambda: pointed_at(self.space, self.functions))

    @cached_property
    def indexes(self) -> Indexes:
        """What running a function needs to know of the classes. A helper is given them."""
        return Indexes(self.methods.owners, self.ivars.owners)

    def handlers(self, function: int) -> list[tuple[int, int, int]]:
        """(start, end, handler) of each range of the function in which a throw is caught."""
        if function not in self._exception_tables:
            return []
        most_bytes = 16 * (self.functions[function] - function)
        with self.space.log.catching("exception table", function):
            ranges = read_handlers(self.space, self._exception_tables[function], most_bytes)
            return sorted((function + a, function + b, function + to) for a, b, to in ranges)
        return []

    def function_at(self, address: int) -> int | None:
        """The start of the function that holds the address, if one does."""
        index = bisect_right(self.function_starts, address) - 1
        if index < 0 or address >= self.functions[start := self.function_starts[index]]:
            return None
        return start

    def symbol_at(self, address: int) -> str | None:
        """Its name, other than a label that the assembler made up."""
        return next((n for n in self.space.symbols.names_at(address) if n[:4] != "ltmp"), None)

    def pointer(self, address: int) -> Target:
        """What the slot at the address points at once it is bound, or None."""
        try:
            return self._slots[address] if address in self._slots else self.space.pointer(address)
        except FormatError:
            return None

    def number(self, address: int, size: int, signed: bool = False) -> int | None:
        """The little-endian integer at the address, in code or in data, or None."""
        try:
            raw = self.bytes_at(address, address + size) or self.space.read(address, size)
        except FormatError:
            return None
        return int.from_bytes(raw, "little", signed=signed)

    def c_string(self, address: Value) -> str | None:
        """The text that a value points at. None unless it is an address that can be read."""
        try:
            return self.space.string(address) if type(address) is int else None
        except FormatError:
            return None

    def holds_c_string(self, address: int) -> bool:
        """Whether the address lies among the C string literals."""
        section = self.space.regions.section_at(address)
        return section is not None and section.flags & 0xFF == _C_STRINGS

    def string_at(self, address: Value) -> str | None:
        """The text of a constant NSString or of a C string literal."""
        if type(address) is not int or not (section := self.space.regions.section_at(address)):
            return None
        if section.flags & 0xFF == _C_STRINGS:
            return self.c_string(address)
        isa = self.pointer(address)
        if not (type(isa) is Import and isa.symbol == CONSTANT_STRING_SYMBOL):
            return None
        word = self.pointer_size
        characters, length = self.pointer(address + 2 * word), self.number(address + 3 * word, word)
        home = self.space.regions.section_at(characters) if type(characters) is int else None
        if home and home.name == "__ustring" and type(characters) is int:
            with suppress(FormatError):
                return self.space.read(characters, 2 * (length or 0)).decode("utf-16-le", "replace")
        return self.c_string(characters)

    def iter_tabled_strings(self, table: int) -> Iterator[int]:
        """A `switch` that picks a string may have a table of distances from its start."""
        section = self.space.regions.section_at(table)
        if section and (section.segment, section.name) == ("__TEXT", "__const"):
            end = min(section.address + section.size, table + 4 * _MOST_CASES)
            for entry in range(table, end, 4):
                target = table + (self.number(entry, 4, signed=True) or 0)
                if self.string_at(target) is None:
                    return
                yield target

    def behind_record(self, address: int) -> int | None:
        """The async function, if a record of Swift's lies there, with its frame's size."""
        section = self.space.regions.section_at(address)
        if section is None or section.name not in ("__const", "__data") or address % 4:
            return None
        function = address + (self.number(address, 4, signed=True) or 0)
        is_record = function in self.functions and self.number(address + 4, 4) in _FRAME_SIZES
        return function if is_record else None

    def is_variable(self, address: int) -> bool:
        """Whether the address lies among the mutable globals."""
        section = self.space.regions.section_at(address)
        return section is not None and section.name in _VARIABLE_SECTIONS

    def _read_constant(self, address: int) -> Value:
        """What a load from `address` always gives."""
        if address in self._slots:
            return self._slots[address]
        if address in self.indexes.ivars:
            return IvarOffset(address)
        section = self.space.regions.section_at(address)
        if section is None or section.segment == "__TEXT" or section.name in _VARIABLE_SECTIONS:
            return None
        target = self.pointer(address)
        if section.name == "__objc_selrefs" or (section.name == "__objc_msgrefs" and address & 8):
            name = self.c_string(target)
            return None if name is None else Selector(name)
        if section.name.endswith(HOLD_CONSTANTS):
            return target
        return None
