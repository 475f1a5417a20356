"""Which records a section holds, and where each lies."""

from collections.abc import Iterator
from contextlib import suppress
from typing import NamedTuple

from machoscope.base.errors import FormatError
from machoscope.formats.macho.model import Section
from machoscope.formats.objc.layouts import LAYOUTS
from machoscope.model.records import Category, Class, Owner

from .fields import Link
from .records import RecordReader

# Sections that are a plain array, by the kind of their entries.
_ARRAYS = {
    **dict.fromkeys(
        ("__objc_classlist", "__objc_nlclslist", "__objc_classrefs", "__objc_superrefs"),
        "*objc_class",
    ),
    "__objc_stublist": "*swift_class_stub",
    **dict.fromkeys(("__objc_catlist", "__objc_nlcatlist", "__objc_catlist2"), "*category_t"),
    **dict.fromkeys(("__objc_protolist", "__objc_protorefs"), "*protocol_t"),
    **dict.fromkeys(("__objc_selrefs", "__message_refs", "__cls_refs"), "*string"),
    **dict.fromkeys(("__objc_imageinfo", "__image_info"), "objc_image_info"),
    **dict.fromkeys(("__got", "__auth_got", "__la_symbol_ptr"), "*"),
    "__module_info": "objc_module",
    "__protocol": "old_protocol",
}
_C_STRINGS = 0x2


class Extent(NamedTuple):
    """Where a record lies, and the class, category or protocol that it belongs to."""

    link: Link
    size: int
    owner: Owner | None = None


def owner_label(owner: Owner) -> str:
    """The owner's kind and name, such as `class LGPerson`."""
    if isinstance(owner, Category):
        return f"category {owner.full_name}"
    kind = "class" if isinstance(owner, Class) else "protocol"
    return f"{kind} {owner.demangled_name or owner.name}"


def iter_extents(reader: RecordReader, section: Section) -> Iterator[Extent]:
    """The records in a section. Where it mixes kinds, they are found from their owners."""
    space, image = reader.space, reader.image
    with suppress(FormatError):  # a cut or encrypted section shows no entries
        size = min(section.size, space.room(section.address))
        if kind := _ARRAYS.get(section.name):
            step = LAYOUTS[image.pointer_size]["pointer" if kind[0] == "*" else kind].size
            for address in range(section.address, section.address + size - step + 1, step):
                yield Extent(Link(kind, address), step)
        elif section.flags & 0xFF == _C_STRINGS:
            address = section.address
            for text in space.read(address, size).split(b"\0")[:-1]:
                yield Extent(Link("string", address), len(text) + 1)
                address += len(text) + 1
        elif not section.holds_code:
            owners: list[Owner] = [*image.classes, *image.categories, *image.protocols]
            for owner in owners:
                for link, length in reader.iter_extents(reader.link_to(owner)):
                    if 0 <= link.address - section.address < size:
                        yield Extent(link, length, owner)


def entry_links(reader: RecordReader, section: Section) -> list[Link]:
    """A link to each record in the section, once and in address order."""
    links = {extent.link for extent in iter_extents(reader, section)}
    return sorted(links, key=lambda link: (link.address, link.kind))
