"""What an image's own tables call its functions. This works on every architecture."""

from bisect import bisect_right
from collections.abc import Iterator

from machoscope.formats.macho.address_space import AddressSpace
from machoscope.formats.macho.function_starts import read_function_starts
from machoscope.model.image import Image
from machoscope.model.records import Category
from machoscope.model.resolution import MethodKind, method_name

from .by_address import methods_by_address


class FunctionNames:
    def __init__(self, image: Image, space: AddressSpace) -> None:
        self._image = image
        self._space = space
        self._methods = methods_by_address(image)
        self._starts = image.cache.get("starts", list[int], self._read_starts)

    def _read_starts(self) -> list[int]:
        space = self._space
        starts = {*read_function_starts(space), *space.symbols.defined_addresses}
        return sorted(starts.union(map(space.code_address, self._methods)))

    def name_of(self, start: int) -> str | None:
        """A method's name, else a symbol, else what Swift's metadata tells of it."""
        is_thumb = start + 1 in self._methods and self._space.code_address(start + 1) == start
        imp = start + 1 if is_thumb else start
        for owner, of_class, method in self._methods.get(imp, ()):
            title = owner.full_name if isinstance(owner, Category) else owner.name
            kind = MethodKind.CLASS if of_class else MethodKind.INSTANCE
            return method_name(kind, title, method.selector)
        symbols = (name for name in self._space.symbols.names_at(start) if name[:4] != "ltmp")
        return next(symbols, None) or self._image.swift_functions.get(start)

    def iter_sizes(self) -> Iterator[tuple[int, int]]:
        """Each function's start, and the bytes up to the next or to the end of its section."""
        for start, following in zip(self._starts, [*self._starts[1:], 1 << 64], strict=False):
            section = self._space.regions.section_at(start)
            if section and section.holds_code:
                yield start, min(following, section.address + section.size) - start

    def start_of(self, address: int) -> int | None:
        """Where the function around an address starts. None outside the code."""
        section = self._space.regions.section_at(address)
        index = bisect_right(self._starts, address) - 1
        if section is None or not section.holds_code or index < 0:
            return None
        return self._starts[index] if self._starts[index] >= section.address else None
