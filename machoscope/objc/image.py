"""Assemble an Image from the Objective-C sections, in whichever segment they sit."""

from functools import cache
from typing import Any

from ..base.diagnostics import DiagnosticLog
from ..errors import FormatError
from ..macho.address_space import AddressSpace, local
from ..macho.header import CUT_FROM_SHARED_CACHE
from ..macho.model import Contents, Import, Target
from ..model.flags import ImageFlag
from ..model.lazy import LazyList
from ..model.program import Image, member_path
from ..model.records import Category, Class, ClassRef, ImageInfo
from .classes import CLASS_SYMBOL, IVAR_SYMBOL, ClassReader
from .legacy import LegacyReader
from .lists import ListReader
from .protocols import ProtocolReader


def read_image(contents: Contents, file: str, member: str | None = None, offset: int = 0) -> Image:
    """Raises FormatError if the container is unreadable. Bad records become diagnostics."""
    log = DiagnosticLog(member_path(file, member))
    space = AddressSpace(contents, log, offset)
    macho, lists = space.macho, ListReader(space, log)
    info = _image_info(lists)
    if info and info.flags & ImageFlag.OPTIMIZED_BY_DYLD and macho.file_type == "dylib":
        raise FormatError(CUT_FROM_SHARED_CACHE)
    legacy = macho.sections_named("__module_info") and macho.pointer_size == 4
    exports = cache(lambda: frozenset(space.symbols.exports_starting(CLASS_SYMBOL, IVAR_SYMBOL)))
    return Image(
        file=file,
        member=member,
        arch=macho.arch,
        pointer_size=macho.pointer_size,
        file_type=macho.file_type,
        platform=macho.platform,
        install_name=macho.install_name,
        dependencies=macho.dependencies,
        rpaths=macho.rpaths,
        exports=exports if macho.file_type == "dylib" and not legacy else None,
        info=info,
        log=log,
        space=space,
        **(LegacyReader(lists).metadata() if legacy else _modern_metadata(lists, info)),
    )


def _image_info(lists: ListReader) -> ImageInfo | None:
    for section in lists.space.macho.sections:
        if section.name in ("__objc_imageinfo", "__image_info"):
            try:
                _, flags = lists.layouts["objc_image_info"].read(lists.space, section.address)
                return ImageInfo(flags)
            except FormatError as error:
                lists.log.failed(section.name, section.address, error)
    return None


def _modern_metadata(lists: ListReader, info: ImageInfo | None) -> dict[str, Any]:
    space = lists.space
    protocols = ProtocolReader(lists)
    classes = ClassReader(lists, protocols)
    has_class_properties = bool(info and info.flags & ImageFlag.HAS_CATEGORY_CLASS_PROPERTIES)
    categories: dict[Target, Category] = {}

    def category(target: Target) -> Category:
        if target not in categories:
            categories[target] = classes.category(target, has_class_properties)
        return categories[target]

    def non_lazy_class(target: Target) -> Class:
        if found := classes.table.at(local(target)):
            return found
        classes.reference(target)
        raise FormatError("it does not point at a class")

    def class_in_got(target: Target) -> ClassRef | None:
        """Apple's newer linker keeps class references among the other imports."""
        imported = isinstance(target, Import) and target.symbol.startswith(CLASS_SYMBOL)
        own = isinstance(target, int) and classes.table.name_at(target)
        return classes.reference(target) if imported or own else None

    def class_refs() -> list[ClassRef | None]:
        listed = lists.section_entries("__objc_classrefs", classes.reference)
        return listed + lists.section_entries("__got", class_in_got)

    def selector_refs() -> list[str | None]:
        listed = lists.section_entries("__objc_selrefs", space.string)
        return listed + lists.section_entries("__objc_msgrefs", space.string, step=2)

    return {
        "classes": classes.table,
        "categories": lists.section_list("__objc_catlist", "__objc_catlist2", decode=category),
        "protocols": lists.section_list("__objc_protolist", decode=protocols.read),
        "non_lazy_classes": lists.section_list("__objc_nlclslist", decode=non_lazy_class),
        "non_lazy_categories": lists.section_list("__objc_nlcatlist", decode=category),
        "selector_refs": LazyList(0, selector_refs),
        "class_refs": LazyList(0, class_refs),
    }
