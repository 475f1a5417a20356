"""Read objc_class, class_ro_t and category_t."""

from msgspec.structs import replace

from machoscope.base.errors import EncryptedError, FormatError
from machoscope.formats.macho.address_space import local
from machoscope.formats.macho.model import Import, Target
from machoscope.model.class_table import ClassTable
from machoscope.model.demangling import class_name_of_metadata
from machoscope.model.flags import RO_META, RO_ROOT
from machoscope.model.lazy import UNREADABLE
from machoscope.model.linking import CLASS_SYMBOL
from machoscope.model.records import Category, Class, ClassRef, Metaclass

from .layouts import SWIFT_BITS
from .lists import ListReader
from .protocols import ProtocolReader
from .swift_stubs import StubClass, describe_stubs

_UNKNOWN = ClassRef(None)
_SWIFT_STUB_ISAS = range(1, 16)
_MAX_IVAR_LAYOUT_BYTES = 4096

# objc_class's address, isa, superclass and data, then class_ro_t's address and name.
_Head = tuple[int, Target, Target, int, int, str]


def _class_name_of_symbol(symbol: str) -> str | None:
    if symbol.startswith(CLASS_SYMBOL):
        return symbol.removeprefix(CLASS_SYMBOL)
    return class_name_of_metadata(symbol.removeprefix("_"))


class ClassReader:
    """Reads an image's classes and categories. `table` decodes each class on first use."""

    def __init__(self, lists: ListReader, protocols: ProtocolReader) -> None:
        self._lists = lists
        self._protocols = protocols
        self._space = space = lists.space
        self._log = lists.log
        self._class_words = len(lists.layouts["objc_class"].fields)
        self._ro = lists.layouts["class_ro_t"]
        self._name_offset = self._ro.offsets["name"]
        self._data_mask = -space.pointer_size  # the low bits are flags
        self._imported: dict[Import, ClassRef] = {}
        self._heads = heads = space.cache.get("classes", list[_Head], self._read_heads)
        self._stubs = self._find_stubs()
        self.stub_count = len(self._stubs)
        self.stub_descriptors = {at: parts.descriptor for _, at, parts in self._stubs if parts}
        self._superclasses = {head[0]: head[2] for head in heads}
        self.table = ClassTable(
            [head[5] for head in heads] + [name for name, _, _ in self._stubs],
            [head[0] for head in heads] + [address for _, address, _ in self._stubs],
            self._read_listed,
            self._read_unlisted,
        )

    def _read_heads(self) -> list[_Head]:
        heads = self._lists.section_entries("__objc_classlist", self._head)
        return list({head[0]: head for head in heads if head}.values())

    def _find_stubs(self) -> list[tuple[str, int, StubClass | None]]:
        """The name, the address and the parts of each stub class that the file names."""
        addresses = [a for a in self._lists.section_entries("__objc_stublist", local) if a]
        described = describe_stubs(self._space) if addresses else {}
        stubs = []
        for address in dict.fromkeys(addresses):
            parts = described.get(address)
            with self._log.catching("Swift class stub", address):
                name = (
                    self._ro_name(parts.class_ro, address) if parts else self._symbol_name(address)
                )
                if name:
                    stubs.append((name, address, parts))
        return stubs

    def _read_listed(self, index: int) -> Class:
        if index < len(self._heads):
            return self._read(self._heads[index])
        name, address, parts = self._stubs[index - len(self._heads)]
        if parts is None:
            return Class(
                name, _UNKNOWN, UNREADABLE, UNREADABLE, address=address, swift=True, stub=True
            )
        head = address, parts.metaclass, parts.superclass, SWIFT_BITS, parts.class_ro, name
        return replace(self._read(head), stub=True)

    def _head(self, target: Target) -> _Head:
        """Enough to name the class. What is read later cannot lose it."""
        address, space = local(target), self._space
        isa, superclass, _, _, data = space.pointers(address, self._class_words)
        bits = local(data)
        ro = bits & self._data_mask
        return address, isa, superclass, bits, ro, self._ro_name(ro, address)

    def _ro_name(self, ro: int, class_address: int) -> str:
        space = self._space
        space.regions.locate(ro, self._ro.size)
        try:
            name = space.string(space.pointer(ro + self._name_offset))
        except EncryptedError:
            if not (name := self._symbol_name(class_address) or ""):
                raise
        if not name:
            raise FormatError("the class has an empty name")
        return name

    def _symbol_name(self, address: int) -> str | None:
        names = map(_class_name_of_symbol, self._space.symbols.names_at(address))
        return next(filter(None, names), None)

    def _read_unlisted(self, address: int) -> Class | None:
        try:
            return self._read(self._head(address))
        except FormatError:  # the reference that led here has been reported
            return None

    def _read(self, head: _Head) -> Class:
        address, isa, superclass, bits, ro, name = head
        lists = self._lists
        flags, start, size, *_, strong, _, methods, protocols, ivars, weak, properties = (
            self._ro.read(self._space, ro)
        )
        swift = bool(bits & SWIFT_BITS)
        self._report_cycle(address)
        try:
            metaclass, meta_methods, meta_properties = self._metaclass(isa)
            class_methods = lists.methods(meta_methods, f"class methods of {name}")
            class_properties = lists.properties(meta_properties, f"class properties of {name}")
        except FormatError as error:
            self._log.failed(f"metaclass of {name}", address, error)
            metaclass, class_methods, class_properties = Metaclass(), UNREADABLE, UNREADABLE
        return Class(
            name,
            self._superclass(superclass, flags, swift, name, address),
            lists.methods(methods, f"methods of {name}"),
            class_methods,
            lists.ivars(ivars, f"ivars of {name}", bool(flags & RO_ROOT)),
            lists.properties(properties, f"properties of {name}"),
            class_properties,
            self._protocols.names(protocols, f"protocols of {name}"),
            address,
            flags,
            start,
            size,
            None if strong is None else self._bitmap(strong, name, ro),
            None if weak is None else self._bitmap(weak, name, ro),
            swift,
            metaclass,
        )

    def _report_cycle(self, address: Target) -> None:
        """Follow the superclasses within this image, passing each class only once in all."""
        passed = set()
        while isinstance(address, int) and address in self._superclasses:
            passed.add(address)
            address = self._superclasses.pop(address)
        if isinstance(address, int) and address in passed:
            name = self.table.name_at(address)
            self._log.add(f"superclass cycle: {name} is its own ancestor", address)

    def _metaclass(self, isa: Target) -> tuple[Metaclass, Target, Target]:
        address = local(isa)
        data = local(self._space.pointers(address, self._class_words)[-1]) & self._data_mask
        flags, start, size, *_, methods, _, _, _, properties = self._ro.read(self._space, data)
        if not flags & RO_META:
            raise FormatError("isa points at something that is not a metaclass")
        return Metaclass(address, flags, start, size), methods, properties

    def _superclass(
        self, target: Target, flags: int, swift: bool, name: str, address: int
    ) -> ClassRef | None:
        if target is None and flags & RO_ROOT:
            return None
        if target is None and swift:  # generic or resilient: filled in when the class is realized
            return _UNKNOWN
        try:
            return self.reference(target)
        except FormatError as error:
            self._log.failed(f"superclass of {name}", address, error)
            return _UNKNOWN

    def _bitmap(self, target: Target, name: str, ro: int) -> bytes | None:
        try:
            bitmap = bytes(self._space.string_bytes(target))
            if len(bitmap) > _MAX_IVAR_LAYOUT_BYTES:
                raise FormatError(f"it is {len(bitmap):,} bytes long")
        except FormatError as error:
            self._log.failed(f"ivar layout of {name}", ro, error)
            return None
        return bitmap

    def reference(self, target: Target) -> ClassRef:
        """The class that a pointer stands for: an import, a Swift stub, or one of this image."""
        if isinstance(target, Import) and target.symbol:
            if target not in self._imported:
                name = _class_name_of_symbol(target.symbol) or target.symbol
                library = self._space.library_of(target)
                self._imported[target] = ClassRef(name, None, target.symbol, library, target.weak)
            return self._imported[target]
        address = local(target)
        stub = address & ~1  # a reference marks a Swift class stub with bit 0
        if (listed := self.table.name_at(stub)) is not None:
            flat = stub in self._space.symbols.flat_bound
            return ClassRef(listed, stub, CLASS_SYMBOL + listed if flat else None)
        isa = int.from_bytes(self._space.read(stub, self._space.pointer_size), "little")
        if isa in _SWIFT_STUB_ISAS:
            return ClassRef(self._symbol_name(stub))
        return ClassRef(self._head(address)[5], address)

    def category(self, target: Target, has_class_properties: bool) -> Category:
        """The category_t at `target`. The image info tells whether it has class properties."""
        address, lists, space = local(target), self._lists, self._space
        layout = lists.layouts["category_t"]
        name, cls, methods, class_methods, protocols, properties = layout.read(space, address)
        extended = self.reference(cls)
        # Swift leaves the name out of some extensions.
        name = "" if name is None else space.string(name)
        class_properties = space.pointer(address + layout.size) if has_class_properties else None
        owner = f"{extended.name}({name})"
        return Category(
            name,
            extended,
            lists.methods(methods, f"methods of {owner}"),
            lists.methods(class_methods, f"class methods of {owner}"),
            lists.properties(properties, f"properties of {owner}"),
            lists.properties(class_properties, f"class properties of {owner}"),
            self._protocols.names(protocols, f"protocols of {owner}"),
            address,
        )
