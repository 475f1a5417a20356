"""Apply an object file's relocations to its code, so that it reads like a linked image's."""

import struct
from collections.abc import Iterator
from functools import cached_property
from typing import NamedTuple

from machoscope.base.errors import FormatError

from .address_space import AddressSpace
from .model import Import, Section
from .stream import signed
from .symbols import Symbol

_RECORD = struct.Struct("<II")
_N_STAB_AND_TYPE = 0xEE
_N_ABS = 0x02
# Wide, so that a field of one imported struct is not taken for the next import.
_IMPORT_SPACING = 256

_UNSIGNED = 0

_ARM64_SUBTRACTOR = 1
_ARM64_BRANCH26 = 2
_ARM64_POINTER_TO_GOT = 7
_ARM64_ADDEND = 10
_ARM64_AUTHENTICATED_POINTER = 11
_ARM64_PAGES = (3, 5, 8)  # PAGE21, GOT_LOAD_PAGE21, TLVP_LOAD_PAGE21
_ARM64_PAGE_OFFSETS = (4, 6, 9)  # their PAGEOFF12 partners
_ARM64_THROUGH_SLOT = (5, 6, 8, 9)

_X86_64_SUBTRACTOR = 5
_X86_64_DIRECT = (1, 2, 6, 7, 8)  # SIGNED, BRANCH, SIGNED_1, SIGNED_2, SIGNED_4
_X86_64_THROUGH_SLOT = (3, 4, 9)  # GOT_LOAD, GOT, TLV


class LinkedCode(NamedTuple):
    """Code at its sections' own addresses. `imports` and `slots` lie past every section."""

    code: dict[Section, bytes]
    imports: dict[int, Import]
    slots: dict[int, int | Import]


class _Relocation(NamedTuple):
    offset: int
    address: int
    size: int
    kind: int
    pc_relative: bool
    external: bool
    number: int  # of a symbol if `external`, else of a section; or an ADDEND's amount

    def error(self, problem: str) -> FormatError:
        return FormatError(f"the relocation at {self.address:#x} {problem}")


def link_code(space: AddressSpace) -> LinkedCode:
    """Link the code of an object file for arm64, x86_64 or their kin. Damage raises FormatError."""
    macho = space.macho
    if not macho.arch.startswith(("arm64", "x86_64")):
        raise FormatError(f"code for {macho.arch} cannot be relocated")
    sections = [s for s in macho.sections if s.holds_code and not s.zero_filled]
    # Sections that shared their bytes or their records would multiply the work.
    if sum(s.size + _RECORD.size * s.relocation_count for s in sections) > len(space.stored):
        raise FormatError("more code and relocations are stated than the file has room for")
    linker = _Linker(space)
    code = {section: linker.link(section) for section in sections}
    return LinkedCode(code, linker.imports, linker.slots)


class _Linker:
    def __init__(self, space: AddressSpace) -> None:
        self._space = space
        self._is_arm64 = space.macho.arch.startswith("arm64")
        self._free = max((s.address + s.size for s in space.macho.sections), default=0)
        self._addresses: dict[int, int] = {}
        self._slot_addresses: dict[int, int] = {}
        self.imports: dict[int, Import] = {}
        self.slots: dict[int, int | Import] = {}

    @cached_property
    def _symbols(self) -> list[Symbol]:
        # Unlike lookups by index, a pass over the table limits the total length of the names.
        return list(self._space.symbols)

    def link(self, section: Section) -> bytes:
        code = bytearray(self._stored(section.file_offset, section.size, section.name))
        subtractor = _ARM64_SUBTRACTOR if self._is_arm64 else _X86_64_SUBTRACTOR
        relocations = self._iter_relocations(section)
        for relocation in relocations:
            addend = 0
            if relocation.kind == subtractor:
                addend = -self._base(relocation)
                relocation = _partner(relocation, relocations, (_UNSIGNED,))
            elif self._is_arm64 and relocation.kind == _ARM64_ADDEND:
                addend = signed(relocation.number, 24)
                kinds = (_ARM64_BRANCH26, _ARM64_PAGES[0], _ARM64_PAGE_OFFSETS[0])
                relocation = _partner(relocation, relocations, kinds)
            field = slice(relocation.offset, relocation.offset + relocation.size)
            stored = int.from_bytes(code[field], "little", signed=True)
            if relocation.kind == _UNSIGNED:
                value = self._base(relocation) + stored + addend
            elif self._is_arm64:
                value = self._arm64_value(relocation, stored, addend)
            else:
                value = self._x86_64_value(relocation, stored)
            code[field] = (value % (1 << 8 * relocation.size)).to_bytes(relocation.size, "little")
        return bytes(code)

    def _stored(self, offset: int, size: int, what: str) -> bytes:
        stored = bytes(self._space.stored[offset : offset + size])
        if len(stored) < size:
            raise FormatError(f"{what} ends past the end of the file")
        return stored

    def _iter_relocations(self, section: Section) -> Iterator[_Relocation]:
        size, what = _RECORD.size * section.relocation_count, f"{section.name}'s relocation table"
        records = self._stored(section.relocation_offset, size, what)
        for offset, bits in _RECORD.iter_unpack(records):
            relocation = _Relocation(
                offset=offset,
                address=section.address + offset,
                size=1 << (bits >> 25 & 3),
                kind=bits >> 28,
                pc_relative=bool(bits >> 24 & 1),
                external=bool(bits >> 27 & 1),
                number=bits & 0xFFFFFF,
            )
            if offset + relocation.size > section.size:
                raise relocation.error(f"lies outside {section.name}")
            yield relocation

    def _arm64_value(self, relocation: _Relocation, stored: int, addend: int) -> int:
        kind = relocation.kind
        if kind == _ARM64_AUTHENTICATED_POINTER:
            return self._base(relocation) + signed(stored & 0xFFFFFFFF, 32)
        if kind == _ARM64_POINTER_TO_GOT:
            return self._slot(relocation) - (relocation.address if relocation.pc_relative else 0)
        if relocation.size != 4:
            raise relocation.error("is not the size of an instruction")
        if kind in _ARM64_THROUGH_SLOT:
            target = self._slot(relocation)
        else:
            target = self._symbol_address(relocation) + addend
        if kind == _ARM64_BRANCH26:
            words = _scaled(relocation, target - relocation.address, 2)
            return stored & 0xFC000000 | _fitted(relocation, words, 26)
        if kind in _ARM64_PAGES:
            pages = _fitted(relocation, (target >> 12) - (relocation.address >> 12), 21)
            return stored & 0x9F00001F | (pages & 3) << 29 | pages >> 2 << 5
        if kind in _ARM64_PAGE_OFFSETS:
            units = _scaled(relocation, target & 0xFFF, _access_shift(stored))
            return stored & 0xFFC003FF | units << 10
        raise relocation.error(f"has the unknown type {kind}")

    def _x86_64_value(self, relocation: _Relocation, stored: int) -> int:
        if relocation.size != 4:
            raise relocation.error("is not the size of a displacement")
        if relocation.kind in _X86_64_THROUGH_SLOT:
            target = self._slot(relocation)
        elif relocation.kind in _X86_64_DIRECT:
            target = self._base(relocation)
        else:
            raise relocation.error(f"has the unknown type {relocation.kind}")
        if not relocation.external:
            return stored  # already the distance, as no section has moved
        # For SIGNED_1, 2 and 4, the stored addend allows for the immediate that follows.
        return _fitted(relocation, target + stored - (relocation.address + 4), 32)

    def _base(self, relocation: _Relocation) -> int:
        """What to add to the stored value, which already holds an address within a section."""
        if relocation.external:
            return self._symbol_address(relocation)
        if relocation.number > len(self._space.macho.sections):
            raise relocation.error("names a section that does not exist")
        return 0

    def _symbol_address(self, relocation: _Relocation) -> int:
        index = relocation.number
        if not relocation.external or index >= len(self._symbols):
            raise relocation.error("names no symbol")
        symbol = self._symbols[index]
        if symbol.defined or symbol.type & _N_STAB_AND_TYPE == _N_ABS:
            return symbol.value
        if index not in self._addresses:
            address = self._addresses[index] = self._allocate(_IMPORT_SPACING, alignment=16)
            self.imports[address] = self._space.symbols.as_import(symbol, 0)
        return self._addresses[index]

    def _slot(self, relocation: _Relocation) -> int:
        target = self._symbol_address(relocation)
        if target not in self._slot_addresses:
            address = self._slot_addresses[target] = self._allocate(8, alignment=8)
            self.slots[address] = self.imports.get(target, target)
        return self._slot_addresses[target]

    def _allocate(self, size: int, alignment: int) -> int:
        # Always leaves a gap, since a label may stand at the very end of the last section.
        address = (self._free // alignment + 1) * alignment
        self._free = address + size
        return address


def _partner(
    first: _Relocation, following: Iterator[_Relocation], kinds: tuple[int, ...]
) -> _Relocation:
    second = next(following, None)
    if second is None or second.offset != first.offset or second.kind not in kinds:
        raise first.error("lacks the second of its pair")
    return second


def _fitted(relocation: _Relocation, distance: int, bits: int) -> int:
    if signed(distance % (1 << bits), bits) != distance:
        raise relocation.error("cannot reach its target")
    return distance % (1 << bits)


def _scaled(relocation: _Relocation, amount: int, shift: int) -> int:
    if amount % (1 << shift):
        raise relocation.error("has a misaligned target")
    return amount >> shift


def _access_shift(instruction: int) -> int:
    """A load or store counts its offset in units of its own size; an `add` counts bytes."""
    if instruction & 0x3B000000 != 0x39000000:
        return 0
    if instruction & 0x04800000 == 0x04800000:  # a 128-bit vector
        return 4
    return instruction >> 30 & 3
