"""Read block literals, as Clang's Block Implementation Specification lays them out."""

from collections.abc import Iterator

from ..macho.model import Import
from .facts import BlockFact
from .state import State
from .text import Text
from .values import Stack, Value

_INVOKE, _DESCRIPTOR, _CAPTURES = 16, 24, 32
_LARGEST_BLOCK = 1024


def _is_import(value: Value, symbol: str) -> bool:
    return type(value) is Import and value.symbol == symbol


def _signature(text: Text, descriptor: int) -> str | None:
    """The type encoding, which follows the copy and dispose helpers if there are any."""
    first = text.pointer(descriptor + 16)
    has_helpers = type(first) is int and first in text.functions
    return text.c_string(text.pointer(descriptor + 32) if has_helpers else first)


def read_stack_block(text: Text, state: State, place: Stack) -> tuple[int, BlockFact] | None:
    """The function and the contents of the block at `place`, if one has been built there."""
    slots, start = state.slots, place.offset
    invoke, descriptor = slots.get(start + _INVOKE), slots.get(start + _DESCRIPTOR)
    if type(invoke) is not int or not _is_import(slots.get(start), "__NSConcreteStackBlock"):
        return None
    if type(descriptor) is not int:
        return invoke, BlockFact(None, {})
    size = min(text.number(descriptor + 8, 8) or 0, _LARGEST_BLOCK)
    captures = {offset: slots.get(start + offset) for offset in range(_CAPTURES, size, 8)}
    return invoke, BlockFact(_signature(text, descriptor), captures)


def iter_global_blocks(text: Text, addresses: list[int]) -> Iterator[tuple[int, int, BlockFact]]:
    """The address, the function and the contents of each that is a block with no captures."""
    for address in addresses:
        section = text.space.regions.section_at(address)
        if section is None or section.segment == "__TEXT" or section.name != "__const":
            continue
        if _is_import(text.pointer(address), "__NSConcreteGlobalBlock"):
            invoke, descriptor = (text.pointer(address + at) for at in (_INVOKE, _DESCRIPTOR))
            if type(invoke) is int and type(descriptor) is int:
                yield address, invoke, BlockFact(_signature(text, descriptor), {})
