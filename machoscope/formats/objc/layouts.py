"""Every record's shape on disk, declared once for the readers, the browser and the synthesizer."""

import struct
from collections.abc import Sequence
from enum import StrEnum
from itertools import groupby
from typing import Any, NamedTuple

from machoscope.formats.macho.address_space import AddressSpace

RELATIVE_METHODS = 0x80000000
DIRECT_SELECTORS = 0x40000000
METHOD_ENTRY_SIZE = 0xFFFC
SWIFT_BITS = 0x3


class FieldKind(StrEnum):
    """How a field is stored, which settles its width and whether it is fixed up."""

    U16 = "u16"
    U32 = "u32"
    WORD = "word"  # a pointer-sized integer
    POINTER = "pointer"
    RELATIVE = "relative"  # a signed 32-bit offset from the field itself


class Field(NamedTuple):
    """One field of a record. `to` names what a pointer leads to."""

    name: str
    kind: FieldKind
    to: str | None = None


class Layout:
    """One record at one pointer width."""

    def __init__(self, name: str, fields: Sequence[Field], pointer_size: int) -> None:
        word = "Q" if pointer_size == 8 else "I"
        codes = {
            FieldKind.U16: "H",
            FieldKind.U32: "I",
            FieldKind.WORD: word,
            FieldKind.POINTER: word,
            FieldKind.RELATIVE: "i",
        }
        self.name = name
        self.fields = tuple(fields)
        self.formats = [struct.Struct("<" + codes[field.kind]) for field in fields]
        self.struct = struct.Struct("<" + "".join(codes[field.kind] for field in fields))
        self.size = self.struct.size
        offsets = [sum(f.size for f in self.formats[:index]) for index in range(len(fields))]
        self.offsets = dict(zip((field.name for field in fields), offsets, strict=True))
        self._pointer_runs = []
        for kind, run in groupby(range(len(fields)), lambda index: fields[index].kind):
            if kind is FieldKind.POINTER:
                indexes = list(run)
                self._pointer_runs.append((slice(indexes[0], indexes[-1] + 1), offsets[indexes[0]]))

    def read(self, space: AddressSpace, address: int) -> list[Any]:
        """The fields in order, with pointers resolved."""
        stored = space.unpack(self.struct, address)
        values = list(stored)
        for run, offset in self._pointer_runs:
            values[run] = space.fixups.resolve(address + offset, stored[run])
        return values

    def read_array(self, space: AddressSpace, addresses: range) -> Sequence[Sequence[Any]]:
        """The fields of the record at each address, followed by that address."""
        address, count, stride = addresses.start, len(addresses), addresses.step
        width = len(self.fields)
        if stride == self.size and not self._pointer_runs:
            rows = self.struct.iter_unpack(space.read(address, count * stride))
            return [(*row, at) for row, at in zip(rows, addresses, strict=True)]
        if stride == self.size and self._pointer_runs == [(slice(0, width), 0)]:
            targets = iter(space.pointers(address, count * width))
            return list(zip(*[targets] * width, addresses, strict=True))
        return [(*self.read(space, at), at) for at in addresses]


def _pointers(**targets: str | None) -> list[Field]:
    return [Field(name, FieldKind.POINTER, to) for name, to in targets.items()]


def _numbers(kind: FieldKind, *names: str) -> list[Field]:
    return [Field(name, kind) for name in names]


def _modern(pointer_size: int) -> dict[str, list[Field]]:
    reserved = _numbers(FieldKind.U32, "reserved") if pointer_size == 8 else []
    return {
        "objc_class": _pointers(
            isa="objc_class", superclass="objc_class", cache=None, vtable=None, data="class_ro_t"
        ),
        "class_ro_t": [
            *_numbers(FieldKind.U32, "flags", "instanceStart", "instanceSize"),
            *reserved,
            *_pointers(
                ivarLayout="bitmap",
                name="string",
                baseMethods="method_list_t",
                baseProtocols="protocol_list_t",
                ivars="ivar_list_t",
                weakIvarLayout="bitmap",
                baseProperties="property_list_t",
            ),
        ],
        "swift_class_stub": [*_numbers(FieldKind.WORD, "isa"), *_pointers(initializer="code")],
        "pointer": _pointers(target=None),
        "entsize_list": _numbers(FieldKind.U32, "entsizeAndFlags", "count"),
        "protocol_list_t": _numbers(FieldKind.WORD, "count"),
        "method_t": _pointers(name="string", types="string", imp="code"),
        "small_method_t": [
            Field("name", FieldKind.RELATIVE, "selector_ref"),
            Field("types", FieldKind.RELATIVE, "string"),
            Field("imp", FieldKind.RELATIVE, "code"),
        ],
        "ivar_t": [
            *_pointers(offset="ivar_offset", name="string", type="string"),
            *_numbers(FieldKind.U32, "alignment_raw", "size"),
        ],
        "ivar_offset": _numbers(FieldKind.U32, "offset"),
        "property_t": _pointers(name="string", attributes="string"),
        "protocol_t": [
            *_pointers(
                isa=None,
                name="string",
                protocols="protocol_list_t",
                instanceMethods="method_list_t",
                classMethods="method_list_t",
                optionalInstanceMethods="method_list_t",
                optionalClassMethods="method_list_t",
                instanceProperties="property_list_t",
            ),
            *_numbers(FieldKind.U32, "size", "flags"),
        ],
        # Each of these follows only as far as protocol_t's size says.
        "protocol_tail": _pointers(
            extendedMethodTypes="extended_types",
            demangledName="string",
            classProperties="property_list_t",
        ),
        "category_t": _pointers(
            name="string",
            cls="objc_class",
            instanceMethods="method_list_t",
            classMethods="method_list_t",
            protocols="protocol_list_t",
            instanceProperties="property_list_t",
        ),
        # Follows only in an image with HAS_CATEGORY_CLASS_PROPERTIES.
        "category_tail": _pointers(classProperties="property_list_t"),
        "objc_image_info": _numbers(FieldKind.U32, "version", "flags"),
    }


def _legacy() -> dict[str, list[Field]]:
    return {
        "objc_module": [
            *_numbers(FieldKind.U32, "version", "size"),
            *_pointers(name="string", symtab="objc_symtab"),
        ],
        "objc_symtab": [
            *_numbers(FieldKind.U32, "sel_ref_cnt"),
            *_pointers(refs=None),
            *_numbers(FieldKind.U16, "cls_def_cnt", "cat_def_cnt"),
        ],
        "old_class": [
            *_pointers(isa="old_class", super_class="string", name="string"),
            *_numbers(FieldKind.U32, "version", "info", "instance_size"),
            *_pointers(
                ivars="old_ivar_list",
                methodLists="old_method_list",
                cache=None,
                protocols="old_protocol_list",
            ),
        ],
        "old_class_tail": _pointers(ivar_layout="bitmap", ext="old_class_ext"),
        "old_class_ext": [
            *_numbers(FieldKind.U32, "size"),
            *_pointers(weak_ivar_layout="bitmap", properties="property_list_t"),
        ],
        "old_method_list": _numbers(FieldKind.U32, "obsolete", "count"),
        "old_ivar_list": _numbers(FieldKind.U32, "count"),
        "old_ivar": [*_pointers(name="string", type="string"), *_numbers(FieldKind.U32, "offset")],
        "old_category": _pointers(
            name="string",
            class_name="string",
            instance_methods="old_method_list",
            class_methods="old_method_list",
            protocols="old_protocol_list",
        ),
        "old_category_tail": [
            *_numbers(FieldKind.U32, "size"),
            *_pointers(instance_properties="property_list_t"),
        ],
        "old_protocol_list": [
            *_pointers(next="old_protocol_list"),
            *_numbers(FieldKind.U32, "count"),
        ],
        "old_protocol": _pointers(
            isa=None,
            name="string",
            protocols="old_protocol_list",
            instance_methods="old_description_list",
            class_methods="old_description_list",
        ),
        "old_description_list": _numbers(FieldKind.U32, "count"),
        "old_description": _pointers(name="string", types="string"),
        "old_protocol_ext": [
            *_numbers(FieldKind.U32, "size"),
            *_pointers(
                optional_instance_methods="old_description_list",
                optional_class_methods="old_description_list",
                instance_properties="property_list_t",
            ),
        ],
    }


LAYOUTS = {
    size: {name: Layout(name, fields, size) for name, fields in (_modern(size) | _legacy()).items()}
    for size in (4, 8)
}
