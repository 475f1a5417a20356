"""The symbols that dyld has to find for an image. The symbol table may list others."""

from collections.abc import Iterator

from machoscope.base.errors import FormatError

from .address_space import AddressSpace
from .chained_table import ChainedTable
from .lazy_loads import iter_lazy_imports
from .model import Import
from .opcodes import BindStream


def read_binds(space: AddressSpace) -> list[Import]:
    """Each distinct bind. Damage is reported to the log, and what precedes it is kept."""
    binds: dict[Import, None] = {}
    try:
        for bind in _iter_binds(space):
            binds[Import(bind.symbol, bind.ordinal, bind.weak)] = None
    except FormatError as error:
        if not space.log.entries:  # else the load has met the same damage
            space.log.failed("binds", None, error)
    return list(binds)


def _iter_binds(space: AddressSpace) -> Iterator[Import]:
    macho = space.macho
    for _, imports in iter_lazy_imports(macho):
        yield from imports
    if "chained fixups" in macho.tables:
        yield from ChainedTable(macho, macho.table(space.stored, "chained fixups")).iter_imports()
    elif macho.has_dyld_info:
        for table in ("bind", "lazy bind", "weak bind"):
            stream = BindStream(macho, lambda bind: bind)
            stream.decode(macho.table(space.stored, table), table)
            targets = (*stream.targets.values(), *(stream.imports or ()))
            yield from (target for target in targets if isinstance(target, Import))
    else:  # before dyld info, dyld bound by the symbol table
        yield from (space.symbols.as_import(s, 0) for s in space.symbols if s.undefined)
