"""Read the short TOML description."""

import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from graphlib import CycleError, TopologicalSorter
from itertools import count
from typing import Annotated, Any

from msgspec import Meta, Struct, field

from machoscope.base.errors import FormatError, InputError
from machoscope.base.text import near_names
from machoscope.formats.documents import check_version, convert, parse_toml
from machoscope.model.encoding.parser import parse_signature, parse_type
from machoscope.model.encoding.properties import parse_attributes
from machoscope.model.encoding.sizes import round_up, size_and_alignment
from machoscope.model.encoding.types import Block, Object, unqualified
from machoscope.model.flags import RO_META, ClassFlag
from machoscope.model.ivar_layout import layout_bitmap
from machoscope.model.records import (
    Category,
    Class,
    ClassRef,
    Ivar,
    Metaclass,
    Method,
    Property,
    Protocol,
)

from .blueprint import INSTALL_NAME, ROOT_LIBRARIES, Arch, Blueprint, FixupStyle, ListStyle

DESCRIPTION_VERSION = 1
_CLASS_OBJECT_SIZE = 40
_LARGEST_INSTANCE = 1 << 24
_METHOD = re.compile(r"\s*([-+])\s*([^\s=()]+)\s*(?:=\s*([-+]\S+)|(\S+))?\s*")
Name = Annotated[str, Meta(pattern=r"^[^\s\x00]+\Z")]


class _Members(Struct, kw_only=True, forbid_unknown_fields=True, rename="kebab"):
    name: Name
    methods: list[str] = []
    properties: dict[Name, str] = {}
    class_properties: dict[Name, str] = {}
    protocols: list[Name] = []


class _Class(_Members, kw_only=True):
    superclass: Name | None = None
    root: bool = False
    ivars: dict[Name, str] = {}


class _Category(_Members, kw_only=True):
    class_name: Name = field(name="class")


class _Protocol(_Members, kw_only=True):
    optional: list[str] = []


class _Description(Struct, kw_only=True, forbid_unknown_fields=True, rename="kebab"):
    version: int = DESCRIPTION_VERSION
    arch: Arch = "arm64"
    fixups: FixupStyle = "chained"
    lists: ListStyle = "relative"
    install_name: Name = INSTALL_NAME
    imports: dict[Name, Name] = {}
    classes: list[_Class] = []
    categories: list[_Category] = []
    protocols: list[_Protocol] = []


def read_description(text: str, path: object, arch: Arch | None) -> Blueprint:
    """Check a TOML description and build its records. `arch` overrides the one it states."""
    table = parse_toml(text, path)
    if isinstance(version := table.get("version"), int):
        check_version(version, DESCRIPTION_VERSION, path)
    spec = convert(table, _Description, path)
    if not (spec.classes or spec.categories or spec.protocols):
        raise InputError(path, "it describes no [[classes]], [[categories]] or [[protocols]]")
    spec.arch = arch or spec.arch
    return _Builder(spec, path).blueprint()


def _did_you_mean(name: str, names: Iterable[str]) -> str:
    near = near_names(name, names, 1)
    return f" (did you mean {near[0]}?)" if near else ""


class _Builder:
    def __init__(self, spec: _Description, path: object) -> None:
        self._spec = spec
        self._path = path
        self._libraries = ROOT_LIBRARIES | spec.imports
        self._class_numbers = self._numbered("classes", spec.classes)
        self._protocol_numbers = self._numbered("protocols", spec.protocols)
        self._built: dict[str, Class] = {}
        self._imps = count(1)

    @contextmanager
    def _reporting_errors_at(self, key: str, number: int, name: str) -> Iterator[None]:
        try:
            yield
        except FormatError as error:
            raise InputError(self._path, f"{key}[{number}] ({name}): {error}") from error

    def _numbered(self, key: str, entries: Iterable[_Members]) -> dict[str, int]:
        numbers: dict[str, int] = {}
        for number, entry in enumerate(entries):
            if numbers.setdefault(entry.name, number) != number:
                with self._reporting_errors_at(key, number, entry.name):
                    raise FormatError(f"{key}[{numbers[entry.name]}] has the same name")
        return numbers

    def _parents_first(self, key: str, parents: dict[str, list[str]]) -> list[str]:
        try:
            return [name for name in TopologicalSorter(parents).static_order() if name in parents]
        except CycleError as error:
            cause = f"{key} inherit in a cycle: {' -> '.join(error.args[1])}"
            raise InputError(self._path, cause) from error

    def blueprint(self) -> Blueprint:
        spec, categories, protocols = self._spec, [], []
        self._parents_first("protocols", {p.name: p.protocols for p in spec.protocols})
        parents = {cls.name: [cls.superclass or ""] for cls in spec.classes}
        for name in self._parents_first("classes", parents):
            with self._reporting_errors_at("classes", number := self._class_numbers[name], name):
                self._built[name] = self._class(spec.classes[number])
        for number, category in enumerate(spec.categories):
            with self._reporting_errors_at("categories", number, category.name):
                target = self._reference(category.class_name)
                categories.append(Category(category.name, target, **self._members(category)))
        for number, protocol in enumerate(spec.protocols):
            with self._reporting_errors_at("protocols", number, protocol.name):
                optional = {f"optional_{k}": v for k, v in self._methods(protocol.optional).items()}
                protocols.append(Protocol(protocol.name, **self._members(protocol), **optional))
        return Blueprint(
            arch=spec.arch,
            fixups=spec.fixups,
            lists=spec.lists,
            install_name=spec.install_name,
            classes=[self._built[cls.name] for cls in spec.classes],
            categories=categories,
            protocols=protocols,
        )

    def _reference(self, name: str) -> ClassRef:
        if name in self._class_numbers:
            return ClassRef(name)
        if name not in self._libraries:
            hint = _did_you_mean(name, [*self._class_numbers, *self._libraries])
            raise FormatError(f"{name} is neither among the classes nor under [imports]{hint}")
        return ClassRef(name, library=self._libraries[name])

    def _members(self, entry: _Members) -> dict[str, Any]:
        for name in entry.protocols:
            if name not in self._protocol_numbers and name != "NSObject":
                hint = _did_you_mean(name, self._protocol_numbers)
                raise FormatError(f"the protocol {name} is not described{hint}")
        return {
            **self._methods(entry.methods),
            "properties": _properties(entry.properties),
            "class_properties": _properties(entry.class_properties),
            "protocols": entry.protocols,
        }

    def _methods(self, lines: list[str]) -> dict[str, Any]:
        methods: dict[str, Method] = {}
        for line in lines:
            written = _METHOD.fullmatch(line)
            if not written:
                raise FormatError(f"write the method {line!r} like -run, +make: or '-count Q@:'")
            sign, selector, shared, types = written.groups()
            if sign + selector in methods:
                raise FormatError(f"{sign}{selector} is listed twice")
            if shared and shared not in methods:
                cause = f"{sign}{selector} shares {shared}, which is not listed before it"
                raise FormatError(cause)
            if shared:
                types, imp = methods[shared].types, methods[shared].imp
            else:
                imp = next(self._imps)
            methods[sign + selector] = Method(selector, _types(selector, types), imp)
        return {
            key: [method for name, method in methods.items() if name[0] == sign]
            for sign, key in (("-", "instance_methods"), ("+", "class_methods"))
        }

    def _class(self, entry: _Class) -> Class:
        if entry.root and entry.superclass:
            raise FormatError("a root class has no superclass")
        superclass = None if entry.root else self._reference(entry.superclass or "NSObject")
        parent = self._built.get(superclass.name or "") if superclass else None
        if parent:
            inherited = parent.instance_size
        elif entry.root:
            inherited = 0
        else:
            # An imported superclass counts as one word; the runtime slides the ivars past the rest.
            inherited = 8
        ivars = list(_iter_ivars(entry.ivars, inherited, self._spec.arch))
        start = end = inherited
        if ivars:
            start = ivars[0].offset or 0
            end = (ivars[-1].offset or 0) + ivars[-1].size
        members = self._members(entry)
        decoded = [p.decoded for p in members["properties"]]
        ownership = {attributes.ivar: attributes.ownership for attributes in decoded}
        objects = [v for v in ivars if isinstance(unqualified(parse_type(v.type)), Object | Block)]

        def layout_of(*kinds: str) -> bytes | None:
            chosen = (v for v in objects if ownership.get(v.name, "strong") in kinds)
            return layout_bitmap([v.offset or 0 for v in chosen], start)

        flags = ClassFlag.IS_ARC
        if entry.root:
            flags |= ClassFlag.ROOT
        if any(method.selector == ".cxx_destruct" for method in members["instance_methods"]):
            flags |= ClassFlag.HAS_CXX_STRUCTORS | ClassFlag.HAS_CXX_DTOR_ONLY
        return Class(
            entry.name,
            superclass,
            ivars=ivars,
            flags=int(flags),
            instance_start=start,
            instance_size=end,
            ivar_layout=layout_of("strong", "copy"),
            weak_ivar_layout=layout_of("weak"),
            metaclass=Metaclass(0, int(flags) | RO_META, _CLASS_OBJECT_SIZE, _CLASS_OBJECT_SIZE),
            **members,
        )


def _types(selector: str, written: str | None) -> str:
    """A method's type encoding, checked. By default it returns nothing and takes objects."""
    arguments = selector.count(":")
    if written is None:
        offsets = range(16, 16 + 8 * arguments, 8)
        return f"v{offsets.stop}@0:8" + "".join(f"@{offset}" for offset in offsets)
    try:
        parse_signature(written, arguments)
    except FormatError as error:
        raise FormatError(f"{selector} {written}: {error}") from error
    return written


def _properties(written: dict[str, str]) -> list[Property]:
    for name, attributes in written.items():
        if not parse_attributes(attributes).type:
            raise FormatError(f"property {name}: attributes start with T and a type, as in 'Ti,N'")
    return [Property(*pair) for pair in written.items()]


def _iter_ivars(written: dict[str, str], end: int, arch: str) -> Iterator[Ivar]:
    for name, encoding in written.items():
        try:
            measured = size_and_alignment(parse_type(encoding), arch)
        except FormatError as error:
            raise FormatError(f"ivar {name}: {error}") from error
        if measured is None:
            raise FormatError(f"ivar {name}: the encoding {encoding!r} does not tell a size")
        offset = round_up(end, measured[1])
        end = offset + measured[0]
        if end > _LARGEST_INSTANCE:
            raise FormatError(f"ivar {name}: an instance would pass {_LARGEST_INSTANCE:,} bytes")
        yield Ivar(name, encoding, offset, *measured)
