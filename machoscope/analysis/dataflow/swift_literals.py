"""Swift's string literals. One is referred to by its address less a bias, with the top bit set.

The compiler subtracts the bias in the code, or has the linker do it. Either way the code forms an
address at which another string may lie by chance.
"""

from bisect import bisect_right

from .code_section import CodeSection
from .facts import Referent
from .values import SITE_BITS, Value, choices_of

# `_StringObject.nativeBias`, by the size of a pointer.
BIAS = {8: 32, 4: 20}
_TOP_BIT = 1 << 63


class SwiftLiterals:
    """Finds the biased addresses of literals in one function, and corrects its uses."""

    def __init__(self, text: CodeSection) -> None:
        self._text = text
        self._bias = BIAS[text.pointer_size]
        self._subtracted: set[int] = set()
        self._tagged: set[tuple[int, int]] = set()

    def is_biasing(self, base: int, amount: int) -> bool:
        """Whether an addition takes the bias off a literal, and so refers to nothing new."""
        if amount != -self._bias or not self._text.holds_c_string(base):
            return False
        self._subtracted.add(base + amount)
        return True

    def note_tag(self, first: Value, second: Value, address: int) -> None:
        """Of the two operands of an OR, one may be the top bit and the other a biased address."""
        if _TOP_BIT in (first, second):
            for value in choices_of(second if first == _TOP_BIT else first):
                if type(value) is int and self._text.holds_c_string(value + self._bias):
                    self._tagged.add((value, address))

    def correct(self, uses: dict[int, Referent]) -> None:
        """Turn the biased addresses among a function's uses into the literals', and start anew."""
        if not (self._tagged or self._subtracted):
            return
        tagged = {(value, at) for value, at in self._tagged if value not in self._subtracted}
        sites: dict[Referent, list[int]] = {}
        for site in sorted(uses) if tagged else ():
            sites.setdefault(uses[site], []).append(site)
        for value, address in tagged:
            # The function may use the neighbour too, as a C string. The nearest is the literal.
            if formed := sites.get(value):
                nearest = bisect_right(formed, (address + 1) << SITE_BITS) - 1
                uses[formed[nearest]] = value + self._bias
        self._subtracted.clear()
        self._tagged.clear()
