"""The functions that have to be read for a question about an image's code."""

from collections.abc import Iterable, Iterator
from functools import cached_property
from itertools import islice

from .callees import Callees
from .code_section import CodeSection
from .facts import Referent
from .runtime_functions import SELECTOR_MAKERS, SENDERS, SHORTCUTS
from .swift_literals import BIAS
from .values import IvarOffset, Selector

_LARGEST_TABLE = 4096
_SELECTOR_STUBS = "__objc_stubs"
# Nothing in these is reached from the address of its neighbour.
_OF_SEPARATE_PARTS = ("refs", "_got", "_ptr", "__cfstring")


class Candidates:
    """Each answer has every function whose analysis may show the thing."""

    def __init__(self, text: CodeSection) -> None:
        from .referrers import Referrers  # numpy is slow to import

        self._text = text
        self._callees = Callees(text)
        self._referrers = Referrers(text)

    def using(self, used: Referent) -> set[int]:
        """Those that may call it, load it or form its address. For a selector, also send it."""
        text = self._text
        if isinstance(used, IvarOffset):
            return self._referrers.pointing_at(used.address)
        if isinstance(used, Selector):
            shortcuts = (symbol for symbol, sent in SHORTCUTS.items() if used.name in sent)
            found = self._loading(text.slots.holding(used), used)
            return found.union(self._making_selectors, self._iter_users(shortcuts))
        found = self._loading(text.slots.holding(used), used)
        if isinstance(used, int):
            found |= self.calling(used) | self.taking(used)
        return found

    def calling(self, function: int) -> set[int]:
        """Those that may call it or jump to it."""
        return self._referrers.calling(function, function + 1)

    def forming(self, address: int) -> set[int]:
        """Some of those that are `taking` it: those that need no neighbour's address for that."""
        return self._referrers.pointing_at(address)

    def taking(self, address: int) -> set[int]:
        """Those that may form the address."""
        text, section = self._text, self._text.space.regions.section_at(address)
        is_whole = (
            section is None or section.holds_code or section.name.endswith(_OF_SEPARATE_PARTS)
        )
        if not (is_whole or text.holds_c_string(address)):
            return self._referrers.pointing_near(address)
        found = self._referrers.pointing_at(address)
        if text.image.has_swift and text.holds_c_string(address):
            found |= self._referrers.pointing_at(address - BIAS[text.pointer_size])
        return found

    def _loading(self, slots: Iterable[int], used: Referent) -> set[int]:
        found: set[int] = set()
        for slot in slots:
            found |= self.taking(slot)
            if self._section_at(slot) == "__objc_msgrefs":  # code points at the word before it
                found |= self._referrers.pointing_at(slot - self._text.pointer_size)
            elif self._section_at(slot) == "__const":  # code may load the address of its table
                starts = range(slot, slot - _LARGEST_TABLE, -self._text.pointer_size)
                tables = islice(filter(None, map(self._text.slots.holding, starts)), 2)
                found = found.union(*(self.taking(at) for holders in tables for at in holders))
            for stub in self._referrers.stubs_near(slot):
                callee = self._callees.at(stub)
                if callee.operations or used in (callee.target, callee.selector):
                    found |= self.calling(stub)
        return found

    def _section_at(self, address: int) -> str | None:
        section = self._text.space.regions.section_at(address)
        return section.name if section else None

    def _iter_users(self, symbols: Iterable[str]) -> Iterator[int]:
        for symbol in symbols:
            for imported in self._text.slots.imports_named(symbol):
                yield from self.using(imported)

    @cached_property
    def _making_selectors(self) -> set[int]:
        return set(self._iter_users(SELECTOR_MAKERS))

    def sending(self) -> set[int]:
        """Those that may send any message."""
        found = set(self._iter_users(SENDERS))
        for section, _ in self._text.code:
            if section.name == _SELECTOR_STUBS:
                found |= self._referrers.calling(section.address, section.address + section.size)
        return found
