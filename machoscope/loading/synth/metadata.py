"""Lay out the Objective-C records, by the same layouts that the readers use."""

from collections.abc import Sequence

from machoscope.base.errors import FormatError
from machoscope.formats.objc.layouts import LAYOUTS, RELATIVE_METHODS
from machoscope.model.architectures import TRAPS, family
from machoscope.model.flags import ClassFlag, ImageFlag
from machoscope.model.linking import CLASS_SYMBOL, METACLASS_SYMBOL
from machoscope.model.records import (
    Category,
    Class,
    ClassRef,
    Ivar,
    Method,
    Owner,
    Property,
    Protocol,
    has_load,
)

from .blueprint import LIBOBJC, ROOT_LIBRARIES, Blueprint
from .sections import Bound, Draft, Place, Value

_LAYOUTS = LAYOUTS[8]
_CLASS_SIZE = _LAYOUTS["objc_class"].size
_PROTOCOL_SIZE = _LAYOUTS["protocol_t"].size + _LAYOUTS["protocol_tail"].size
_CODE, _C_STRINGS, _ZERO_FILL = 0x80000400, 0x2, 0x1
_KEPT, _LITERAL_POINTERS = 0x10000000, 0x10000005
_STABLE_SWIFT = 2
_EMPTY_CACHE = Bound("__objc_empty_cache", LIBOBJC)
_SECTIONS = (
    ("__TEXT", "__text", _CODE, 4),
    ("__TEXT", "__objc_methlist", 0, 4),
    *(
        ("__TEXT", f"__objc_{name}", _C_STRINGS, 1)
        for name in ("methname", "classname", "methtype")
    ),
    *(
        ("__DATA_CONST", f"__objc_{name}", _KEPT, 8)
        for name in ("classlist", "nlclslist", "catlist", "nlcatlist", "protolist", "imageinfo")
    ),
    ("__DATA", "__objc_const", 0, 8),
    ("__DATA", "__objc_selrefs", _LITERAL_POINTERS, 8),
    ("__DATA", "__objc_classrefs", _KEPT, 8),
    *(("__DATA", name, 0, 8) for name in ("__objc_ivar", "__objc_data", "__data")),
    ("__DATA", "__bss", _ZERO_FILL, 8),
)


class Metadata:
    """A blueprint's Objective-C sections, with the symbols that they define."""

    def __init__(self, blueprint: Blueprint) -> None:
        self._blueprint = blueprint
        self._drafts = {spec[1].removeprefix("__objc_"): Draft(*spec) for spec in _SECTIONS}
        self.exports: dict[str, Place] = {}
        self.method_symbols: list[tuple[str, Place]] = []
        self._code: dict[int, Place] = {}
        self._selector_refs: dict[str, Place] = {}
        self._classes = {cls.name: (n, cls) for n, cls in enumerate(blueprint.classes)}
        self._roots: dict[str, ClassRef] = {}
        described = {protocol.name: protocol for protocol in blueprint.protocols}
        owners: list[Owner] = [*blueprint.classes, *blueprint.categories, *blueprint.protocols]
        for owner in owners:
            for name in owner.protocols:
                described.setdefault(name, Protocol(name))
        objects = self._drafts["__data"]
        self._protocols = {name: (objects, n * _PROTOCOL_SIZE) for n, name in enumerate(described)}
        for selector in blueprint.selector_refs:
            self._selector_ref(selector)
        for reference in blueprint.class_refs:
            self._add_pointer("classrefs", self._class_object(reference))
        for cls in blueprint.classes:
            self._class(cls)
        for category in blueprint.categories:
            self._category(category)
        for protocol in described.values():
            self._protocol(protocol)
        flags = ImageFlag.HAS_CATEGORY_CLASS_PROPERTIES
        if blueprint.arch == "arm64e":
            flags |= ImageFlag.SIGNED_CLASS_RO
        self._record("imageinfo", "objc_image_info", 0, flags)

    @property
    def sections(self) -> list[Draft]:
        """The sections that are not empty, in the order of the file."""
        return [draft for draft in self._drafts.values() if draft.content]

    def _record(self, section: str, layout: str, *values: Value) -> Place:
        return self._drafts[section].record(_LAYOUTS[layout], *values)

    def _add_pointer(self, section: str, target: Value) -> Place:
        return self._record(section, "pointer", target)

    def _string(self, section: str, text: str | bytes | None) -> Place | None:
        return None if text is None else self._drafts[section].string(text)

    def _selector_ref(self, selector: str) -> Place:
        if selector not in self._selector_refs:
            name = self._string("methname", selector)
            self._selector_refs[selector] = self._add_pointer("selrefs", name)
        return self._selector_refs[selector]

    def _class_object(self, reference: ClassRef | None, meta: bool = False) -> Place | Bound | None:
        """Where a class or its metaclass lies, or the symbol that imports it.

        Each class is followed by its metaclass, so their places are known beforehand.
        """
        if reference is None or reference.name is None:
            return None
        if reference.name in self._classes:
            offset = 2 * _CLASS_SIZE * self._classes[reference.name][0]
            if meta:
                offset += _CLASS_SIZE
            return self._drafts["data"], offset
        symbol = (METACLASS_SYMBOL if meta else CLASS_SYMBOL) + reference.name
        return Bound(symbol, reference.library or ROOT_LIBRARIES.get(reference.name))

    def _root_of(self, cls: Class) -> ClassRef:
        """The root class above `cls`. For an import that is NSObject, unless it is NSProxy."""
        visited: dict[str, None] = {}
        while cls.name not in self._roots:
            if cls.name in visited:
                raise FormatError(f"{cls.name} is its own ancestor")
            visited[cls.name] = None
            if cls.superclass_name in self._classes:
                cls = self._classes[cls.superclass_name][1]
            else:
                imported = "NSProxy" if cls.superclass_name == "NSProxy" else "NSObject"
                self._roots[cls.name] = ClassRef(imported if cls.superclass else cls.name)
        self._roots |= dict.fromkeys(visited, self._roots[cls.name])
        return self._roots[cls.name]

    def _class(self, cls: Class) -> None:
        own, name = ClassRef(cls.name), self._string("classname", cls.name)
        protocols = self._protocol_list(cls.protocols)
        lists = [
            self._methods(cls.instance_methods, f"-[{cls.name}"),
            protocols,
            self._ivars(cls.ivars),
            self._string("classname", cls.weak_ivar_layout),
            self._properties(cls.properties),
        ]
        meta_lists = [
            self._methods(cls.class_methods, f"+[{cls.name}"),
            protocols,
            None,
            None,
            self._properties(cls.class_properties),
        ]
        data = []
        parts = (cls, cls.ivar_layout, lists), (cls.metaclass, None, meta_lists)
        for part, layout, own_lists in parts:
            sizes = part.flags, part.instance_start, part.instance_size, 0
            bitmap = self._string("classname", layout)
            data.append(self._record("const", "class_ro_t", *sizes, bitmap, name, *own_lists))
            if part.flags & ClassFlag.HAS_SWIFT_INITIALIZER:
                self._add_pointer("const", None)
        (section, offset), meta_data = data
        if cls.swift:
            offset += _STABLE_SWIFT  # a flag in the pointer's low bits
        bits = section, offset
        isa, superclass = self._class_object(own, True), self._class_object(cls.superclass)
        place = self._record("data", "objc_class", isa, superclass, _EMPTY_CACHE, None, bits)
        isa = self._class_object(self._root_of(cls), True)
        superclass = self._class_object(cls.superclass, True) if cls.superclass else place
        meta = self._record("data", "objc_class", isa, superclass, _EMPTY_CACHE, None, meta_data)
        self.exports |= {CLASS_SYMBOL + cls.name: place, METACLASS_SYMBOL + cls.name: meta}
        self._add_to_lists("classlist", "nlclslist", place, cls)

    def _add_to_lists(
        self, section: str, non_lazy: str, place: Place, owner: Class | Category
    ) -> None:
        self._add_pointer(section, place)
        if has_load(owner):
            self._add_pointer(non_lazy, place)

    def _category(self, category: Category) -> None:
        # Where the class has no name, it is a Swift stub: an isa of 1 and an initializer.
        target = self._class_object(category.target) or self._drafts["const"].add(b"\1" + bytes(15))
        class_properties = self._properties(category.class_properties)
        place = self._record(
            "const",
            "category_t",
            self._string("classname", category.name),
            target,
            self._methods(category.instance_methods, f"-[{category.full_name}"),
            self._methods(category.class_methods, f"+[{category.full_name}"),
            self._protocol_list(category.protocols),
            self._properties(category.properties),
        )
        self._record("const", "category_tail", class_properties)
        self._add_to_lists("catlist", "nlcatlist", place, category)

    def _protocol(self, protocol: Protocol) -> None:
        lists = (
            protocol.instance_methods,
            protocol.class_methods,
            protocol.optional_instance_methods,
            protocol.optional_class_methods,
        )
        extended = [
            self._add_pointer("const", self._string("methtype", m.types))
            for *_, m in protocol.methods
        ]
        place = self._record(
            "__data",
            "protocol_t",
            None,
            self._string("classname", protocol.name),
            self._protocol_list(protocol.protocols),
            *(self._methods(methods, None) for methods in lists),
            self._properties(protocol.properties),
            _PROTOCOL_SIZE,
            0,
        )
        extended_types = extended[0] if extended else None
        tail = extended_types, None, self._properties(protocol.class_properties)
        self._record("__data", "protocol_tail", *tail)
        self._add_pointer("protolist", place)

    def _header(self, section: str, entry: str, count: int, flags: int = 0) -> Place | None:
        size = _LAYOUTS[entry].size
        return self._record(section, "entsize_list", size | flags, count) if count else None

    def _methods(self, methods: Sequence[Method], owner: str | None) -> Place | None:
        """Write a method list. `owner` starts its symbols; a protocol has none, and no code."""
        relative = bool(owner) and self._blueprint.lists == "relative"
        if relative:
            section, entry, flags = "methlist", "small_method_t", RELATIVE_METHODS
        else:
            section, entry, flags = "const", "method_t", 0
        place = self._header(section, entry, len(methods), flags)
        for method in methods:
            if not method.selector:
                raise FormatError(f"{owner or 'a protocol'} has a method with an empty selector")
            name: Place | None
            if relative:
                name = self._selector_ref(method.selector)
            else:
                name = self._string("methname", method.selector)
            imp = self._imp(method, owner) if owner else None
            self._record(section, entry, name, self._string("methtype", method.types), imp)
        return place

    def _imp(self, method: Method, owner: str) -> Place:
        place = self._code.get(method.imp or 0)
        if place is None:
            place = self._drafts["__text"].add(TRAPS[family(self._blueprint.arch)])
        if method.imp:
            self._code[method.imp] = place
        if not self._blueprint.strip:
            self.method_symbols.append((f"{owner} {method.selector}]", place))
        return place

    def _ivars(self, ivars: Sequence[Ivar]) -> Place | None:
        place = self._header("const", "ivar_t", len(ivars))
        for ivar in ivars:
            home = self._drafts["__bss" if ivar.offset is None else "ivar"]
            offset = home.add((ivar.offset or 0).to_bytes(8, "little"))
            strings = self._string("methname", ivar.name), self._string("methtype", ivar.type)
            alignment = ivar.alignment.bit_length() - 1
            self._record("const", "ivar_t", offset, *strings, alignment, ivar.size)
        return place

    def _properties(self, properties: Sequence[Property]) -> Place | None:
        place = self._header("const", "property_t", len(properties))
        for entry in properties:
            strings = (self._string("methname", text) for text in (entry.name, entry.attributes))
            self._record("const", "property_t", *strings)
        return place

    def _protocol_list(self, names: Sequence[str]) -> Place | None:
        if not names:
            return None
        place = self._record("const", "protocol_list_t", len(names))
        for name in names:
            self._add_pointer("const", self._protocols[name])
        self._add_pointer("const", None)
        return place
