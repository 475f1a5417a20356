"""The functions that dyld calls: an image's initializers, and an executable's first."""

from array import array

from machoscope.base.errors import FormatError
from machoscope.model.architectures import baseline

from .address_space import AddressSpace
from .load_commands import LC, decode_command

_POINTERS, _OFFSETS = 0x9, 0x16
# In LC_UNIXTHREAD, after four words of header, the number of the register that holds the start.
_PROGRAM_COUNTER = {"x86_64": 16, "arm64": 32, "arm64e": 32}


def read_initializers(space: AddressSpace) -> list[int]:
    """The static initializers, in the order in which they run. Damage goes to the log."""
    found: list[int] = []
    budget = len(space.stored)
    for section in space.macho.sections:
        kind = section.flags & 0xFF
        with space.log.catching(section.name, section.address):
            if kind in (_POINTERS, _OFFSETS) and (budget := budget - section.size) < 0:
                raise FormatError("it is larger than the file")
            if kind == _POINTERS and section.size:
                targets = space.pointers(section.address, section.size // space.pointer_size)
                found += (space.code_address(target) for target in targets if type(target) is int)
            elif kind == _OFFSETS and section.size:
                offsets = array("I", space.read(section.address, section.size & ~3))
                found += (space.code_address(space.macho.base_address + n) for n in offsets)
    return found


def read_entry_point(space: AddressSpace) -> int | None:
    """The address at which execution starts, from LC_MAIN or LC_UNIXTHREAD."""
    for command in space.macho.commands:
        if command.code == LC.MAIN:
            offset = decode_command(space.stored, command).number("entryoff")
            return space.macho.base_address + offset
        if command.code == LC.UNIXTHREAD and baseline(space.macho.arch) in _PROGRAM_COUNTER:
            start = command.file_offset + 16 + 8 * _PROGRAM_COUNTER[baseline(space.macho.arch)]
            return int.from_bytes(space.stored[start : start + 8], "little")
    return None
