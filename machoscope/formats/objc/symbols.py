"""Give the model its view of the symbol table and the export trie, each read on first use."""

import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property

from machoscope.formats.macho.address_space import AddressSpace
from machoscope.model.lazy import LazyList, LazyNames
from machoscope.model.linking import CLASS_SYMBOL, IVAR_SYMBOL, FileType, MergedMethod, Symbols
from machoscope.model.records import Category, Class, Method

_METHOD_SYMBOL = re.compile(r"[-+]\[[^ (]+(?:\((.*)\))? .*\]")
_SWIFT_PREFIXES = ("_$s", "_$S", "__T")
# Type metadata, full type metadata, and the two forms of a resilient class stub.
_SWIFT_CLASS_SUFFIXES = ("N", "Mf", "Ms", "Mt")


class _ExportedClasses(Mapping[str, int | None]):
    """One lookup walks one branch of the trie; only a listing walks it all."""

    def __init__(self, space: AddressSpace, has_swift: bool) -> None:
        self._table = space.symbols
        self._has_swift = has_swift

    @cached_property
    def of_classes_and_ivars(self) -> dict[str, int | None]:
        return self._table.exports_starting(CLASS_SYMBOL, IVAR_SYMBOL)

    @cached_property
    def _listed(self) -> dict[str, int | None]:
        exported = self.of_classes_and_ivars.items()
        listed = {name: address for name, address in exported if name.startswith(CLASS_SYMBOL)}
        if self._has_swift:
            for name, address in self._table.exports_starting(*_SWIFT_PREFIXES).items():
                if name.endswith(_SWIFT_CLASS_SUFFIXES):
                    listed[name] = address
        return listed

    def __getitem__(self, symbol: str) -> int | None:
        if "_listed" in vars(self):
            return self._listed[symbol]
        return self._table.find_export(symbol)

    def __iter__(self) -> Iterator[str]:
        return iter(self._listed)

    def __len__(self) -> int:
        return len(self._listed)


def read_symbols(
    space: AddressSpace,
    classes: Sequence[Class],
    categories: Sequence[Category],
    *,
    has_swift: bool,
    legacy: bool,
) -> Symbols:
    """An image's exports, imports and merged methods, none of them decoded yet."""
    exported = _ExportedClasses(space, has_swift)
    exports = None
    if space.macho.file_type == FileType.DYLIB and not legacy:
        exports = LazyNames(lambda: sorted(exported.of_classes_and_ivars))
    return Symbols(
        exports=exports,
        classes=exported,
        imports=LazyNames(space.symbols.imported_names),
        swift=LazyNames(lambda: _swift_symbols(space)) if has_swift else frozenset(),
        merged_methods=LazyList(0, _merged_methods, space, classes, categories),
    )


def _swift_symbols(space: AddressSpace) -> list[str]:
    defined = (symbol.name for symbol in space.symbols.defined if symbol.name.startswith("_$s"))
    return [*defined, *space.symbols.exports_starting("_$s")]


def _merged_methods(
    space: AddressSpace, classes: Sequence[Class], categories: Sequence[Category]
) -> list[MergedMethod]:
    if not space.symbols.may_name_methods:
        return []
    merged = []
    owners: list[Class | Category] = [*classes, *categories]
    for owner in owners:
        for methods in (owner.instance_methods, owner.class_methods):
            selectors = [method.selector for method in methods]
            if len(set(selectors)) < len(selectors):
                counts = Counter(selectors)
                repeated = (method for method in methods if counts[method.selector] > 1)
                merged += [found for m in repeated if (found := _as_written(space, m))]
    return merged


def _as_written(space: AddressSpace, method: Method) -> MergedMethod | None:
    if method.imp is None:
        return None
    for name in space.symbols.names_at(space.code_address(method.imp)):
        if name.endswith(f" {method.selector}]") and (symbol := _METHOD_SYMBOL.fullmatch(name)):
            return MergedMethod(method.selector, method.imp, symbol[1])
    return None
