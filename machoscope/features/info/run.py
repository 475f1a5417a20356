"""`info`: what each Mach-O file is."""

from contextlib import suppress
from pathlib import PurePosixPath
from typing import Unpack

from msgspec import UNSET, Struct, UnsetType

from machoscope.base.errors import FormatError
from machoscope.base.files import read_at_most
from machoscope.base.limits import MAX_TEXT_FILE_BYTES
from machoscope.formats.macho.address_space import AddressSpace
from machoscope.formats.macho.signature import INFO_PLIST, RESOURCE_SEAL, Signature, read_signature
from machoscope.formats.stored.schema import ImageIdentity
from machoscope.formats.stored.writer import identity_of
from machoscope.loading.mapped import space_of
from machoscope.model.image import Image
from machoscope.model.lazy import stated_length
from machoscope.model.linking import Dependency
from machoscope.model.records import Category, Class, Literal
from machoscope.queries.structure import tables
from machoscope.workspace.programs import Input, LoadOptions, Report, Workspace, opened


class SliceRow(Struct):
    """One architecture of a file, and where its bytes lie in it."""

    arch: str
    offset: int
    size: int


class ImageCounts(Struct):
    """How much Objective-C and Swift metadata an image has."""

    classes: int
    swift_classes: int
    categories: int
    protocols: int
    methods: int
    selector_refs: int
    swift_types: int


class ImageSummary(ImageIdentity, kw_only=True):
    """The facts about one image. A table is there only if it was asked for."""

    slices: list[SliceRow]
    file_type: str
    install_name: str | None
    platform: str | None
    platforms: tuple[str, ...]
    minimum_os: str | None
    sdk: str | None
    uuid: str | None
    encrypted: bool
    fixup_format: str
    dependencies: tuple[Dependency, ...]
    rpaths: tuple[str, ...]
    counts: ImageCounts
    fixups: list[tables.RebaseRow | tables.BindRow] | UnsetType = UNSET
    load_commands: list[tables.CommandRow] | UnsetType = UNSET
    sections: list[tables.SectionRow] | UnsetType = UNSET
    symbols: list[tables.SymbolRow] | UnsetType = UNSET
    exports: list[tables.ExportRow] | UnsetType = UNSET
    function_starts: list[tables.FunctionRow] | UnsetType = UNSET
    strings: list[Literal] | UnsetType = UNSET
    signature: Signature | UnsetType | None = UNSET


class Info(Report, kw_only=True):
    """The result of `info`: a summary of each chosen image."""

    images: list[ImageSummary]


def info(
    path: Input,
    *,
    image: str | None = None,
    load_commands: bool = False,
    sections: bool = False,
    fixups: bool = False,
    symbols: bool = False,
    exports: bool = False,
    function_starts: bool = False,
    strings: bool = False,
    signature: bool = False,
    **options: Unpack[LoadOptions],
) -> Info:
    """A summary of each image, with the tables that are asked for."""
    with opened(path, **options) as workspace:
        summaries = []
        for chosen in workspace.images_named(image):
            space = space_of(workspace.homes[chosen], chosen)
            summary = _summary(chosen, space)
            if fixups:
                summary.fixups = [tables.fixup_row(space, f) for f in tables.read_fixups(space)]
            if load_commands:
                summary.load_commands = [tables.command_row(space, c) for c in space.macho.commands]
            if sections:
                summary.sections = [tables.section_row(space, s) for s in space.macho.sections]
            if symbols:
                entries = (tables.read_symbol(space, n) for n in tables.symbol_indexes(space))
                summary.symbols = [tables.symbol_row(space, entry) for entry in entries]
            if exports:
                summary.exports = [tables.export_row(space, *e) for e in tables.read_exports(space)]
            if function_starts:
                summary.function_starts = tables.function_rows(chosen, space)
            if strings:
                summary.strings = list(chosen.strings)
            if signature:
                summary.signature = read_signature(space, _signed_files(workspace, chosen))
            summaries.append(summary)
        return workspace.finish(Info(images=summaries))


def _signed_files(workspace: Workspace, image: Image) -> dict[str, bytes]:
    """The files of a bundle that the signature of its binary covers."""
    placement = workspace.placement(image)
    if placement is None:
        return {}
    binary = PurePosixPath(placement.location)
    top = binary.parent.parent if binary.parent.name == "MacOS" else binary.parent
    names = {
        f"{top}/Info.plist": INFO_PLIST,
        f"{top}/Resources/Info.plist": INFO_PLIST,
        f"{top}/_CodeSignature/CodeResources": RESOURCE_SEAL,
    }
    files = {}
    for resource in (r for r in placement.resources if r.location in names):
        with suppress(FormatError, OSError), resource.open() as file:  # it then is not checked
            files[names[resource.location]] = read_at_most(file, MAX_TEXT_FILE_BYTES)
    return files


def _summary(image: Image, space: AddressSpace) -> ImageSummary:
    owners: list[Class | Category] = [*image.classes, *image.categories]
    lists = [listed for owner in owners for listed in (owner.instance_methods, owner.class_methods)]
    return ImageSummary(
        **identity_of(image),
        slices=[SliceRow(*piece) for piece in image.slices],
        file_type=image.file_type,
        install_name=image.install_name,
        platform=image.platform,
        platforms=space.macho.platforms,
        minimum_os=space.macho.minimum_os,
        sdk=space.macho.sdk,
        uuid=space.macho.uuid,
        encrypted=space.macho.encrypted is not None,
        fixup_format=space.fixups.name,
        dependencies=image.dependencies,
        rpaths=image.rpaths,
        counts=ImageCounts(
            classes=len(image.classes),
            swift_classes=sum(cls.swift for cls in image.classes),
            categories=len(image.categories),
            protocols=len(image.protocols),
            methods=sum(map(stated_length, lists)),
            selector_refs=len(image.selector_refs),
            swift_types=len(image.swift_types),
        ),
    )
