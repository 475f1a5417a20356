"""The constant slots of an image's data, by what they hold."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from functools import cached_property

from machoscope.base.errors import FormatError
from machoscope.formats.macho.address_space import AddressSpace
from machoscope.formats.macho.model import Import, Section, Target

from .values import Selector

HOLD_CONSTANTS = ("refs", "_got", "__const")
HOLD_SELECTORS = ("__objc_selrefs", "__objc_msgrefs")


class Slots:
    """Where code may load an address, an import or a selector from."""

    def __init__(self, space: AddressSpace, of_imports: Mapping[int, int | Import]) -> None:
        self._space = space
        self._of_imports = of_imports

    def iter_slots(self, section: Section) -> Iterator[tuple[int, Target]]:
        """Each slot of a section, with what it points at."""
        space, start = self._space, section.address
        with suppress(FormatError):  # a file that is cut short has been reported
            count = min(section.size, space.room(start)) // space.pointer_size
            slots = range(start, start + count * space.pointer_size, space.pointer_size)
            yield from zip(slots, space.pointers(start, count), strict=True)

    def iter_constants(self) -> Iterator[tuple[int, Target]]:
        """Each slot that never changes and is not null, but for selectors' and imports' own."""
        for section in self._space.macho.sections:
            is_constant = section.segment != "__TEXT" and section.name.endswith(HOLD_CONSTANTS)
            if is_constant and section.name != "__objc_selrefs":
                for slot, target in self.iter_slots(section):
                    if target and slot not in self._of_imports:
                        yield slot, target

    @cached_property
    def _by_target(self) -> dict[Target, list[int]]:
        found: dict[Target, list[int]] = {}
        for slot, imported in self._of_imports.items():
            found.setdefault(imported, []).append(slot)
        for slot, target in self.iter_constants():
            found.setdefault(target, []).append(slot)
        return found

    @cached_property
    def _by_selector(self) -> dict[str, list[int]]:
        found: dict[str, list[int]] = {}
        for section in (s for s in self._space.macho.sections if s.name in HOLD_SELECTORS):
            for slot, target in self.iter_slots(section):
                with suppress(FormatError):
                    found.setdefault(self._space.string(target), []).append(slot)
        return found

    @cached_property
    def imports(self) -> dict[str, list[Import]]:
        """By symbol, the imports that some slot holds."""
        found: dict[str, list[Import]] = {}
        for target in self._by_target:
            if type(target) is Import:
                found.setdefault(target.symbol, []).append(target)
        return found

    def imports_named(self, symbol: str) -> Sequence[Import]:
        """One symbol may be imported from several libraries, or with several addends."""
        return self.imports.get(symbol, ())

    def holding(self, value: int | Import | Selector) -> Sequence[int]:
        """The addresses of the slots with that value."""
        if isinstance(value, Selector):
            return self._by_selector.get(value.name, ())
        return self._by_target.get(value, ())
