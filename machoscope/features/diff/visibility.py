"""Tell the changes to what a release's headers declare from those to its insides."""

from collections.abc import Iterator
from functools import cached_property
from pathlib import PurePosixPath

from msgspec.structs import replace

from machoscope.base.errors import FormatError
from machoscope.base.files import read_at_most
from machoscope.base.limits import MIB
from machoscope.base.text import decode
from machoscope.model.bundles import Placement, Resource
from machoscope.model.demangling import class_name_of_metadata
from machoscope.model.image import Image
from machoscope.runtime.classes import RuntimeClass
from machoscope.runtime.registry import Registry
from machoscope.workspace.programs import Workspace

from .changes import Change, ChangeKind
from .headers import Headers
from .symbols import CXX_PREFIX, SWIFT_PREFIXES

_MOST_HEADER_BYTES = 16 * MIB


def with_visibility(changes: list[Change], before: Workspace, after: Workspace) -> list[Change]:
    """Each change with its `public`. Only the new release's headers can declare an addition."""
    old, new = _Surface(before), _Surface(after)
    marked = []
    for change in changes:
        added = change.kind.is_addition and not change.breaking
        marked.append(replace(change, public=(new if added else old).is_public(change)))
    return marked


def _headers_of(placement: Placement) -> list[Resource]:
    """Those of the image's framework, or those beside a library, as an xcframework has them."""
    location = PurePosixPath(placement.location)
    homes = [location.parent]
    if location.parent.parent.name == "Versions":
        homes.append(location.parent.parent.parent)
    prefixes = tuple(f"{home}/Headers/" for home in homes)
    return [
        r
        for r in placement.resources
        if r.location.startswith(prefixes) and r.location[-2:] == ".h"
    ]


class _Surface:
    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace
        self._headers = Headers()
        self._documented: list[Image] = []
        whole: dict[str, bool] = {}
        for image in workspace.images:
            placement = workspace.placement(image)
            files = _headers_of(placement) if placement else []
            for file in files:
                if file.location not in whole:
                    whole[file.location] = self._read(file)
            if files and all(whole[file.location] for file in files):
                self._documented.append(image)

    def _read(self, file: Resource) -> bool:
        try:
            with file.open() as stream:
                content = read_at_most(stream, _MOST_HEADER_BYTES)
        except (OSError, FormatError):
            content = None
        if content is None or len(content) > _MOST_HEADER_BYTES:
            self._workspace.notes.append(
                f"{file.path} cannot be read, so what is public is unknown"
            )
            return False
        self._headers.read(decode(content))
        return True

    @cached_property
    def _owners(self) -> set[str]:
        """The classes and protocols that the images with headers define or extend."""
        names: set[str] = set()
        for image in self._documented:
            names.update(image.all_classes.names, (p.name for p in image.protocols))
            names.update(filter(None, (category.target.name for category in image.categories)))
        return names

    @cached_property
    def _swift_only(self) -> set[str | None]:
        """The classes that Swift clients can link. A header lists only those with `@objc`."""
        symbols = (symbol for image in self._documented for symbol in image.symbols.classes)
        return {class_name_of_metadata(s[1:]) for s in symbols if s.startswith(SWIFT_PREFIXES)}

    @cached_property
    def _heirs(self) -> dict[str, list[tuple[Registry, RuntimeClass]]]:
        """By a class's name, the declared classes that are it or inherit from it."""
        heirs: dict[str, list[tuple[Registry, RuntimeClass]]] = {}
        for registry in (engine.registry for engine in self._workspace.engines):
            for cls in dict.fromkeys((*registry.iter_classes(), *registry.iter_extended())):
                if cls.name in self._headers.classes or not cls.compiled:
                    for ancestor in cls.iter_chain():
                        heirs.setdefault(ancestor.name, []).append((registry, cls))
        return heirs

    def is_public(self, change: Change) -> bool | None:
        if change.symbol:
            return self._declares_symbol(change.symbol, change.library)
        name, headers = change.class_name, self._headers
        if name not in self._owners:
            return None
        if change.kind.startswith("protocol-"):
            return name in headers.protocols
        if change.selector and change.method_kind:
            signed = change.method_kind.sign + change.selector
            return any(signed in self._iter_methods(*heir) for heir in self._heirs.get(name, ()))
        interface = headers.classes.get(name)
        if interface is None:
            return None if name in self._swift_only else False
        if change.kind in (ChangeKind.CONFORMANCE_ADDED, ChangeKind.CONFORMANCE_REMOVED):
            return any(change.member in self._adopted(*heir) for heir in self._heirs.get(name, ()))
        return change.member is None or change.member in interface.members

    def _declares_symbol(self, symbol: str, library: str | None) -> bool | None:
        if symbol.startswith((*SWIFT_PREFIXES, CXX_PREFIX)):
            return None
        if not any(image.install_name == library for image in self._documented):
            return None
        return symbol.removeprefix("_") in self._headers.c_names

    def _adopted(self, registry: Registry, cls: RuntimeClass) -> set[str]:
        """The protocols that the headers say a class adopts, by all their names."""
        declared = self._headers.protocols
        interfaces = filter(None, (self._headers.classes.get(c.name) for c in cls.iter_chain()))
        names = [name for interface in interfaces for name in interface.protocols]
        for name in names:
            if name in declared:
                names += declared[name].protocols.difference(names)
        adopted = {id(declared[name]) for name in names if name in declared}
        names += [name for name, interface in declared.items() if id(interface) in adopted]
        return {protocol.name for protocol in registry.iter_protocols(names)}

    def _iter_methods(self, registry: Registry, cls: RuntimeClass) -> Iterator[str]:
        for ancestor in cls.iter_chain():
            if interface := self._headers.classes.get(ancestor.name):
                yield from interface.methods
        for protocol in registry.iter_protocols(self._adopted(registry, cls)):
            if interface := self._headers.protocols.get(protocol.name):
                yield from interface.methods
            else:  # one of Apple's
                yield from (sign + method.selector for sign, _, method in protocol.methods)
