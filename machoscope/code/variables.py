"""Tell which globals may be written by code that the analysis does not see doing so."""

from bisect import bisect_right
from contextlib import suppress

from ..errors import FormatError
from .facts import Facts
from .text import Text

_LARGEST_STRUCT = 64
_HOLD_POINTERS = ("__data", "__const")


class SharedVariables:
    """Those that are exported, that data points at, or whose address code gives away.

    A symbol starts a variable of its own. Without one, an array is taken to end with its
    section, and anything else to be a small struct.
    """

    def __init__(self, text: Text, facts: Facts) -> None:
        self._space = space = text.space
        shared = {*facts.escaped, *space.symbols.exports_starting("").values()}
        for section in space.macho.sections:
            if section.name in _HOLD_POINTERS and section.segment != "__TEXT":
                with suppress(FormatError):
                    count = min(section.size, space.room(section.address)) // 8
                    shared.update(
                        p for p in space.pointers(section.address, count) if type(p) is int
                    )
        self._shared = sorted(address for address in shared if address is not None)
        self._arrays = sorted(facts.arrays)

    def __contains__(self, address: int) -> bool:
        section = self._space.regions.section_at(address)
        if section is None:
            return True
        for starts, reach in ((self._shared, _LARGEST_STRUCT), (self._arrays, section.size)):
            index = bisect_right(starts, address) - 1
            if index < 0 or starts[index] < max(section.address, address - reach + 1):
                continue
            if starts[index] == address or not self._space.symbols.names_at(address):
                return True
        return False
