"""Read one image by address. Pointers are resolved here and nowhere else."""

import struct
from collections.abc import Iterable, Sequence
from contextlib import suppress
from functools import cached_property, lru_cache
from typing import Any

from machoscope.base.cache import Cache, ImageCache
from machoscope.base.diagnostics import DiagnosticLog
from machoscope.base.errors import FormatError
from machoscope.base.limits import MAX_LONG_STRING_BYTES, MAX_STRING_BYTES, MIB
from machoscope.base.mapping import MappedFile
from machoscope.base.text import decode

from .container import parse_container
from .fixups import read_fixups
from .model import ORDINAL_SELF, Contents, Import, MachO, Target
from .regions import Regions
from .symbols import Symbols

_SHORT_STRING = 256
_MOST_SELECTORS_AT_ONCE = 20_000


@lru_cache(maxsize=512)
def _words(count: int, pointer_size: int) -> struct.Struct:
    return struct.Struct(f"<{count}{'Q' if pointer_size == 8 else 'I'}")


class AddressSpace:
    """An image's bytes and pointers, by address. A read that fails raises FormatError."""

    def __init__(
        self,
        contents: Contents,
        log: DiagnosticLog,
        slice_offset: int = 0,
        cache: Cache | None = None,
        macho: MachO | None = None,
    ) -> None:
        self.cache = ImageCache(cache, contents, lambda: not log.entries)
        macho = macho or self.cache.get("container", MachO, lambda: parse_container(contents))
        self.macho = macho
        self.log = log
        self.pointer_size = macho.pointer_size
        self.slice_offset = slice_offset
        self.stored = contents
        self._report_missing_bytes(log)
        self.regions = Regions(macho, len(contents))
        self.symbols = Symbols(macho, contents, log)
        self.fixups = read_fixups(macho, contents, self.symbols, log, self.cache)
        self._contents = self.fixups.contents
        self._locate = self.regions.locate
        self._first_region = next(iter(self.regions.readable), (0, 0, 0))
        self._word = _words(1, self.pointer_size)
        self._strings: dict[Target, str] = {}
        self._long_string_budget = MAX_LONG_STRING_BYTES
        # Sound lists do not overlap, so together they are no larger than the file.
        self.list_budget = 2 * len(contents)

    def _report_missing_bytes(self, log: DiagnosticLog) -> None:
        ends = [s.file_offset + s.file_size for s in self.macho.segments if s.file_size]
        ends += [offset + size for offset, size in self.macho.tables.values()]
        if (stated := max(ends, default=0)) > len(self.stored):
            log.add(f"cut short: it has {len(self.stored):,} of the {stated:,} bytes stated")
        for cause in self.macho.damage:
            log.add(cause)
        if self.macho.encrypted:
            log.add(
                f"FairPlay-encrypted: {self.macho.encrypted.size:,} bytes are ciphertext, so only "
                "what lies outside them is shown; use a build from before App Store processing"
            )

    def read(self, address: int, size: int) -> bytes:
        """The bytes at an address, with no pointer resolved."""
        offset = self._locate(address, size)[0]
        return bytes(self._contents[offset : offset + size])

    def view(self, address: int, size: int) -> memoryview:
        """The same bytes, without a copy."""
        offset = self._locate(address, size)[0]
        return memoryview(self._contents)[offset : offset + size]

    def unpack(self, layout: struct.Struct, address: int) -> tuple[Any, ...]:
        """The fields of the struct at an address, with no pointer resolved."""
        return layout.unpack_from(self._contents, self._locate(address, layout.size)[0])

    def pointers(self, address: int, count: int) -> list[Target]:
        """What `count` consecutive slots point at once they are fixed up."""
        words = _words(count, self.pointer_size)
        offset = self._locate(address, words.size)[0]
        return self.fixups.resolve(address, words.unpack_from(self._contents, offset))

    def pointer(self, address: int) -> Target:
        """What a slot points at once it is fixed up: an address, an import or None."""
        offset = self._locate(address, self.pointer_size)[0]
        return self.fixups.resolve(address, self._word.unpack_from(self._contents, offset))[0]

    def selector_pointers(self, slots: Iterable[int]) -> list[Target]:
        """What each of some slots points at. Those among the selector references are quick."""
        known = self._selector_slots.get
        return [known(slot) or self.pointer(slot) for slot in slots]

    @cached_property
    def _selector_slots(self) -> dict[int, Target]:
        """Reading them all pays unless they are very many, of which a question may need few."""
        found: dict[int, Target] = {}
        for section in self.macho.sections_named("__objc_selrefs"):
            slots = range(section.address, section.address + section.size, self.pointer_size)
            if section.size <= _MOST_SELECTORS_AT_ONCE * self.pointer_size:
                with suppress(FormatError):  # each is then read by itself
                    found.update(zip(slots, self.pointers(slots.start, len(slots)), strict=True))
        return found

    def room(self, address: int) -> int:
        """How many bytes a record at `address` can have without leaving its section."""
        offset, end = self._locate(address)
        section = self.regions.section_at(address)
        room = end - offset
        return min(room, section.address + section.size - address) if section else room

    def _short_string(self, target: Target) -> str:
        start, end, shift = self._first_region
        if type(target) is int and start <= target < end - _SHORT_STRING:
            offset = target - shift
            stop = self._contents.find(b"\0", offset, offset + _SHORT_STRING)
            if stop >= 0:
                text = self._strings[target] = decode(self._contents[offset:stop])
                return text
        return ""

    def short_strings(self, targets: Sequence[Target]) -> list[str]:
        """Each that is short and in __TEXT, as is usual, and else nothing."""
        known = self._strings.get
        return [known(target) or self._short_string(target) for target in targets]

    def string(self, target: Target) -> str:
        """The C string that a pointer leads to, as text. Short ones are remembered."""
        text = self._strings.get(target) or self._short_string(target)
        if not text:
            raw = self.string_bytes(target)
            text = decode(raw)
            if len(raw) < _SHORT_STRING:
                self._strings[target] = text
        return text

    def string_bytes(self, target: Target) -> bytes | bytearray:
        """The bytes of a C string, without the NUL. Long ones count against a budget."""
        address = local(target)
        offset, limit = self._locate(address)
        end = self._contents.find(b"\0", offset, min(limit, offset + MAX_STRING_BYTES))
        if not 0 <= end < offset + _SHORT_STRING:
            # Charged at each use: one long string that every record shares would flood the output.
            self._long_string_budget -= MAX_STRING_BYTES if end < 0 else end - offset
            if self._long_string_budget < 0:
                most = MAX_LONG_STRING_BYTES // MIB
                raise FormatError(f"long strings total more than {most} MiB")
        if end < 0:
            if limit - offset < MAX_STRING_BYTES:
                raise self.regions.explain(address, limit - offset + 1)
            raise FormatError(f"the string at {address:#x} is longer than the limit")
        return self._contents[offset:end]

    def release(self) -> None:
        """Let go of what was read of a large file. It is read again if it is needed."""
        if isinstance(self.stored, MappedFile):
            self.stored.release()
            self._strings.clear()

    def file_offset(self, address: int) -> int:
        """Where `address` lies in the whole file, counting any fat or archive header."""
        return self.slice_offset + self.regions.file_offset(address)

    def code_address(self, imp: int) -> int:
        """Where a function starts. On 32-bit ARM, bit 0 of a pointer to it marks Thumb code."""
        return imp & ~1 if self.macho.arch.startswith("armv") else imp

    def library_of(self, imported: Import) -> str | None:
        """The install name that a two-level import is bound to."""
        if 0 < imported.ordinal <= len(self.macho.dependencies):
            return self.macho.dependencies[imported.ordinal - 1].name
        return self.macho.install_name if imported.ordinal == ORDINAL_SELF else None


def local(target: Target) -> int:
    """The address in a pointer that has to stay inside the image."""
    if isinstance(target, int):
        return target
    if target is None:
        raise FormatError("a pointer is null")
    if not target.symbol:
        raise FormatError("a pointer is bound to an import that does not exist")
    raise FormatError(f"a pointer is bound to {target.symbol}, outside the image")
