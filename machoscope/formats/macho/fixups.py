"""Pick the decoder for an image's stored pointers."""

import struct
from bisect import bisect_left
from collections.abc import Callable, Iterator
from math import inf

from msgspec import Struct

from machoscope.base.cache import ImageCache
from machoscope.base.diagnostics import DiagnosticLog
from machoscope.base.errors import FormatError
from machoscope.model.linking import FileType

from . import chained
from .chained_table import ChainedTable
from .lazy_loads import WithLazyLoads
from .model import Contents, Fixup, Fixups, Import, MachO, Target
from .opcodes import BindStream, iter_rebase_runs
from .regions import Regions
from .relocations import Relocations
from .symbols import Symbols


class _PlainPointers:
    """Pointers that are not chained: a slot holds its own target, unless a table binds it."""

    def __init__(
        self,
        name: str,
        macho: MachO,
        contents: Contents,
        targets: dict[int, int | Import],
        iter_others: Callable[[], Iterator[Fixup]],
    ) -> None:
        self.name = name
        self.contents = contents
        self._step = macho.pointer_size
        self._targets = targets
        self._slots = [*sorted(targets), inf]
        self._iter_others = iter_others

    def resolve(self, address: int, words: tuple[int, ...]) -> list[Target]:
        plain: list[Target] = [word or None for word in words] if 0 in words else list(words)
        end = address + len(words) * self._step
        if self._slots[bisect_left(self._slots, address)] >= end:
            return plain
        return list(map(self._targets.get, range(address, end, self._step), plain))

    def __iter__(self) -> Iterator[Fixup]:
        yield from self._iter_others()
        yield from _as_fixups(iter(self._targets.items()))


def _as_fixups(slots: Iterator[tuple[int, int | Import]]) -> Iterator[Fixup]:
    for slot, target in slots:
        yield Fixup(slot, "bind" if isinstance(target, Import) else "rebase", target)


class _Binds(Struct):
    """A decoded bind stream: the slots, and for each the number of its target."""

    slots: list[int]
    numbers: list[int]
    targets: list[int | Import]
    flat_bound: set[int]


def read_fixups(
    macho: MachO, contents: Contents, symbols: Symbols, log: DiagnosticLog, cache: ImageCache
) -> Fixups:
    """The resolver for the image's pointers: by chains, by bind opcodes or by relocations."""
    if "chained fixups" in macho.tables:
        fixups = _chained(macho, contents, symbols, log)
    elif macho.has_dyld_info:
        fixups = _opcodes(macho, contents, symbols, log, cache)
    else:
        fixups = _relocations(macho, contents, symbols, log)
    with log.catching("lazily loaded library"):
        return WithLazyLoads(fixups, macho) if macho.lazy_loads else fixups
    return fixups


def _chained(macho: MachO, contents: Contents, symbols: Symbols, log: DiagnosticLog) -> Fixups:
    try:
        table = ChainedTable(macho, macho.table(contents, "chained fixups"))
    except FormatError as error:
        # The table names the pointer format, so without it no pointer can be read.
        raise FormatError(f"unreadable chained fixups: {error}") from error
    narrow = macho.pointer_size == 4
    pointer_format = table.pointer_format
    if pointer_format is None:
        pointer_format = chained.PLAIN_32 if narrow else chained.OFFSET_64
    if pointer_format not in chained.FORMAT_NAMES or narrow != (pointer_format == chained.PLAIN_32):
        raise FormatError(f"chained pointer format {pointer_format} is not one that programs use")
    imports: list[int | Import] = []
    with log.catching("chained imports"):
        imports.extend(map(symbols.localize, table.iter_imports()))
    arguments = macho, contents, pointer_format, imports, table.iter_chain_starts
    if narrow:
        chains = chained.Chains32(*arguments)
        chains.decode_contents(table.max_valid_pointer)
        return chains
    return chained.chains_of_64_bits(pointer_format)(*arguments)


def _decoded_binds(
    macho: MachO, contents: Contents, symbols: Symbols, log: DiagnosticLog, cache: ImageCache
) -> BindStream:
    binds = BindStream(macho, symbols.localize)
    if kept := cache.read("binds", _Binds):
        targets = map(kept.targets.__getitem__, kept.numbers)
        binds.targets = dict(zip(kept.slots, targets, strict=True))
        symbols.flat_bound |= kept.flat_bound
        return binds

    def packed() -> _Binds:
        distinct = {target: n for n, target in enumerate(dict.fromkeys(binds.targets.values()))}
        numbers = list(map(distinct.__getitem__, binds.targets.values()))
        return _Binds(list(binds.targets), numbers, list(distinct), symbols.flat_bound)

    with log.catching("bind opcodes"):
        binds.decode(macho.table(contents, "bind"))
    if binds.imports is None and binds.targets:
        cache.write("binds", packed)
    return binds


def _opcodes(
    macho: MachO, contents: Contents, symbols: Symbols, log: DiagnosticLog, cache: ImageCache
) -> Fixups:
    binds = _decoded_binds(macho, contents, symbols, log, cache)
    if binds.imports is not None and macho.pointer_size == 8:
        threaded = chained.ChainsArm64e(
            macho, contents, chained.ARM64E, binds.imports, lambda: binds.chain_starts
        )
        threaded.name = "threaded binds"
        return threaded

    def iter_others() -> Iterator[Fixup]:
        regions = Regions(macho, len(contents))
        word = struct.Struct("<Q" if macho.pointer_size == 8 else "<I")
        budget = len(contents) // 2
        for run in iter_rebase_runs(macho, macho.table(contents, "rebase")):
            for slot in run:
                budget -= 1
                if budget < 0:
                    raise FormatError("more rebases than the file has slots")
                offset = regions.file_offset(slot, word.size)
                yield Fixup(slot, "rebase", word.unpack_from(contents, offset)[0])
        for table in ("lazy bind", "weak bind"):
            stream = BindStream(macho, symbols.localize)
            stream.decode(macho.table(contents, table), table)
            yield from (Fixup(slot, table, target) for slot, target in stream.targets.items())

    return _PlainPointers("bind opcodes", macho, contents, binds.targets, iter_others)


def _relocations(macho: MachO, contents: Contents, symbols: Symbols, log: DiagnosticLog) -> Fixups:
    relocations = Relocations(macho, contents, symbols)
    targets: dict[int, int | Import] = {}
    with log.catching("relocations"):
        if macho.file_type == FileType.OBJECT:
            targets.update(relocations.iter_object_pointers())
        else:
            targets.update(relocations.iter_image_pointers("external relocation"))

    def iter_local() -> Iterator[Fixup]:
        return _as_fixups(relocations.iter_image_pointers("local relocation"))

    return _PlainPointers("relocations", macho, contents, targets, iter_local)
