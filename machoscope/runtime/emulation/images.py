"""Map images into the emulator and apply their fixups, as dyld would."""

import struct
from collections.abc import Callable, Mapping
from functools import partial

from machoscope.base.errors import FormatError
from machoscope.base.limits import MAX_HOOK_IMAGE_BYTES, MIB
from machoscope.formats.macho.address_space import AddressSpace
from machoscope.formats.macho.model import Import, Segment
from machoscope.model.encoding.sizes import round_up
from machoscope.model.image import Image
from machoscope.model.linking import FileType
from machoscope.runtime.hooks import Undetermined

from .cpu import WORD_MASK, Cpu
from .memory import Memory

_FIRST_LIBRARY = 0x10_0000_0000
_PAGE = 0x1000
_TWO_WORDS = struct.Struct("<II")
# Writable in the file, but only dyld and the runtime ever write them.
_SETTLED = (
    "__const",
    "__got",
    "__auth_",
    "__la_symbol_ptr",
    "__nl_symbol_ptr",
    "__cfstring",
    "__objc_",
)


class Images:
    """The emulator's dyld: gives each image a place, and maps and binds it on demand."""

    def __init__(
        self,
        spaces: Mapping[Image, AddressSpace],
        cpu: Cpu,
        memory: Memory,
        bind: Callable[[Import, Image], int],
        selector: Callable[[str], int],
    ) -> None:
        self._spaces = spaces
        self._cpu = cpu
        self._memory = memory
        self._bind = bind
        self._selector = selector
        self._slides: dict[Image, int] = {}
        self._extents: dict[Image, range] = {}
        self._refusals: dict[Image, str | None] = {}
        self._weak_slots: dict[int, str] = {}
        self._free = _FIRST_LIBRARY

    def address_in(self, image: Image, unslid: int) -> int:
        """The slid address. This only reserves the image's place; `load` fills it."""
        if image not in self._slides:
            segments = _segments(self._spaces[image])
            low = min((s.address for s in segments), default=0)
            size = max((s.address + s.size for s in segments), default=0) - low
            if size > MAX_HOOK_IMAGE_BYTES:
                raise Undetermined(f"{image.name} maps more than {MAX_HOOK_IMAGE_BYTES // MIB} MiB")
            fixed = image.file_type == FileType.EXECUTABLE and low + size < _FIRST_LIBRARY
            start = low if fixed else self._free  # an executable may not be able to slide
            self._free += round_up(size + 1, MIB)
            self._slides[image], self._extents[image] = start - low, range(start, start + size)
        return self._slides[image] + unslid

    def locate(self, address: int) -> tuple[Image, int] | None:
        """The image whose place holds a slid address, and the address unslid."""
        for image, extent in self._extents.items():
            if address in extent:
                return image, address - self._slides[image]
        return None

    def was_tried(self, image: Image) -> bool:
        """Whether `load` has already run for the image, with or without success."""
        return image in self._refusals

    def load(self, image: Image) -> None:
        """Map and bind the image, once. Raises Undetermined if its code cannot be run."""
        if image not in self._refusals:
            try:
                self._load(image)
                self._refusals[image] = None
            except (FormatError, Undetermined) as error:
                self._refusals[image] = f"{image.name} cannot be run: {error}"
        if refusal := self._refusals[image]:
            raise Undetermined(refusal)

    def _load(self, image: Image) -> None:
        space = self._spaces.get(image)
        if space is None:
            raise Undetermined("a dump does not hold its code")
        if image.file_type == FileType.OBJECT:
            raise Undetermined("it is not linked")
        if space.macho.encrypted:
            raise Undetermined("it is encrypted")
        slide = self.address_in(image, 0)
        slots = self._slots(image, space, slide)
        self._cpu.catchers.update(start + slide for start in _functions_with_handlers(space))
        for segment in _segments(space):
            start = segment.address + slide
            region = range(start, start + round_up(segment.size, _PAGE))
            stored = min(segment.file_size, segment.size)
            content = bytearray(space.read(segment.address, stored) if stored else b"")
            if segment.writable:
                for address, value in slots.items():
                    if 0 <= (offset := address - segment.address) <= stored - 8:
                        content[offset : offset + 8] = (value & WORD_MASK).to_bytes(8, "little")
            self._cpu.map(region, segment.writable, bool(segment.protection & 4))
            self._cpu.write(start, bytes(content))
            if segment.protection & 4:
                self._cpu.guard_code(start, bytes(content))
            if segment.writable:
                self._memory.add_variables(region, partial(self._variable_name, space, slide))

    def _slots(self, image: Image, space: AddressSpace, slide: int) -> dict[int, int]:
        slots = {}
        for address, _, target in space.fixups:
            if isinstance(target, Import):
                slots[address] = self._bind(target, image) + target.addend
                if target.weak and not target.symbol.startswith("_objc_"):
                    self._weak_slots[address + slide] = target.symbol
            elif target is not None:
                slots[address] = target + slide
        for section in space.macho.sections_named("__objc_selrefs"):
            size = min(section.size, space.room(section.address))
            targets = space.pointers(section.address, size // 8)
            for index, name in enumerate(map(space.string, targets)):
                slots[section.address + 8 * index] = self._selector(name)
        return slots

    def _variable_name(self, space: AddressSpace, slide: int, address: int) -> str | None:
        if symbol := self._weak_slots.get(address):
            return f"whether the weakly linked `{symbol.removeprefix('_')}` exists"
        unslid = address - slide
        section = space.regions.section_at(unslid)
        if section and section.name.startswith(_SETTLED) and section.name != "__objc_data":
            return None
        names = [name.removeprefix("_") for name in space.symbols.names_at(unslid)]
        return f"the global `{names[0]}`" if names else f"the global at {unslid:#x}"


def _segments(space: AddressSpace) -> list[Segment]:
    segments = space.macho.segments
    return [s for s in segments if s.protection and s.size and s.name != "__LINKEDIT"]


def _functions_with_handlers(space: AddressSpace) -> list[int]:
    """Those that `__unwind_info` gives a language-specific table, as @try and cleanups need."""
    starts = []
    for section in space.macho.sections_named("__unwind_info"):
        index, count = space.unpack(_TWO_WORDS, section.address + 20)
        entries = (section.address + index + 12 * n for n in (0, count - 1))
        first, end = (space.unpack(_TWO_WORDS, entry + 4)[1] for entry in entries)
        table = space.read(section.address + first, max(end - first, 0) & -8)
        starts += [space.macho.base_address + start for start, _ in _TWO_WORDS.iter_unpack(table)]
    return starts
