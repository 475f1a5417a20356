"""Tell which globals may be written by code that the analysis does not see doing so."""

from bisect import bisect_right

from .code_section import CodeSection
from .facts import Facts

_LARGEST_STRUCT = 64


class SharedVariables:
    """Those that are exported, that data points at, or whose address code gives away.

    A symbol starts a variable of its own. Without one, an array is taken to end with its
    section, and anything else to be a small struct.
    """

    def __init__(self, text: CodeSection, facts: Facts) -> None:
        self._space = text.space
        self._shared = sorted(facts.escaped | text.pointed_at)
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
