"""`size`: what takes the space in a binary, an app or an archive of one."""

import os
import posixpath
from collections.abc import Iterator, Sequence
from typing import Unpack

from machoscope.analysis.infer.program import CodeProgress
from machoscope.base.diagnostics import Diagnostic
from machoscope.base.errors import InputError, RequestError
from machoscope.base.files import StrPath
from machoscope.formats.containers.inventory import StoredFile, list_stored
from machoscope.formats.containers.sources import shown
from machoscope.model.demangling import readable_function
from machoscope.model.image import Image
from machoscope.model.linking import FileType
from machoscope.workspace.code import Code
from machoscope.workspace.programs import LoadOptions, Workspace, opened

from .files import find_duplicates, iter_resources, of_other_platforms
from .growth import with_growth
from .images import ImageSizes
from .report import SizeReport, Strippable, largest_first
from .unused_bytes import send_for_unused, unused_bytes

# The linker leaves a symbol or two in a file that is stripped.
_FEWEST_WORTH_STRIPPING = 3
_SMALLEST_DEMANGLED = 1024


def size(
    path: StrPath,
    *,
    against: StrPath | None = None,
    budget: int | None = None,
    growth_budget: int | None = None,
    with_unused: bool = True,
    dsyms: Sequence[StrPath] = (),
    code_progress: CodeProgress | None = None,
    **options: Unpack[LoadOptions],
) -> SizeReport:
    """Where the bytes are, and how many could be saved. Held `against` an older build, what grew.

    A `budget` limits the total, and a `growth_budget` its growth. `with_unused` reads the code.
    """
    if growth_budget is not None and against is None:
        raise RequestError("a budget for growth needs an older build; give one with --against")
    errand = send_for_unused(path, dsyms, options) if with_unused else None
    old = None
    if against is not None:
        with opened(against, **options) as workspace:
            code = Code(workspace, (), code_progress, tolerated=True)
            old = workspace.finish(_measure(os.fspath(against), workspace, code))
    with opened(path, **options) as workspace:
        code = Code(workspace, dsyms, code_progress, tolerated=True)
        report = _measure(os.fspath(path), workspace, code)
        if old:
            _compare(report, old)
        _demangle_what_stands_out(report)
        report.unused = unused_bytes(workspace, code, errand) if with_unused else None
        report.budget, report.growth_budget = budget, growth_budget
        limits = [(report.total, budget), (report.total - (old.total if old else 0), growth_budget)]
        report.over_budget = max(
            [0, *(used - limit for used, limit in limits if limit is not None)]
        )
        return workspace.finish(report)


def _measure(path: str, workspace: Workspace, code: Code) -> SizeReport:
    by_file: dict[str, list[Image]] = {}
    for image in workspace.images:
        if not code.has_bytes(image):
            raise InputError(image.path, "a dump does not hold its bytes; give the binary")
        by_file.setdefault(image.file, []).append(image)
    stored, is_packed = list_stored(path)
    files = _from_their_common_folder(stored)
    binaries = [(file, by_file[file.path]) for file in files if file.path in by_file]
    for file, (image, *_) in binaries:
        if any(offset + size > file.size for _, offset, size in image.slices):
            workspace.unreadable.append(Diagnostic(file.path, "it is cut short, inside a slice"))
    images = [ImageSizes(file, members, code) for file, members in binaries]
    others = of_other_platforms(files, by_file)
    resources = list(iter_resources((file for file in files if file.path not in by_file), others))
    return SizeReport(
        name=shown(os.path.basename(os.path.abspath(path))),
        total=sum(file.size for file in files),
        packed=os.path.getsize(path) if is_packed else None,
        items=largest_first([*(image.by_owner() for image in images), *resources]),
        sections=largest_first([*(image.by_section() for image in images), *resources]),
        duplicates=find_duplicates(file for file in files if file.name not in others),
        strippable=sorted(_iter_strippable(binaries, code), key=lambda each: -each.size),
        files_read=[*workspace.files_read, *(file.path for file in files if not is_packed)],
    )


def _from_their_common_folder(files: list[StoredFile]) -> list[StoredFile]:
    """So that an app and an .ipa of it, with its Payload/My.app, have the same names."""
    folders = [posixpath.dirname(file.name) for file in files]
    start = len(posixpath.commonpath(folders or [""]))
    return [file._replace(name=file.name[start:].lstrip("/")) for file in files]


def _iter_strippable(
    binaries: list[tuple[StoredFile, list[Image]]], code: Code
) -> Iterator[Strippable]:
    for file, (image, *_) in binaries:
        if image.file_type != FileType.OBJECT:  # the linker still needs its symbols
            count, size = code.names(image).space.symbols.measure_local()
            if count >= _FEWEST_WORTH_STRIPPING:
                yield Strippable(file.name, count, size)


def _compare(report: SizeReport, old: SizeReport) -> None:
    if len(report.items) == len(old.items) == 1:  # a lone binary is often renamed for its version
        old.items[0].name = old.sections[0].name = report.items[0].name
    report.items = with_growth(report.items, old.items)
    report.sections = with_growth(report.sections, old.sections)
    report.growth, report.against = report.total - old.total, old.name
    report.diagnostics += old.diagnostics
    report.files_read += old.files_read


def _demangle_what_stands_out(report: SizeReport) -> None:
    for item in (item for image in report.items for item in image.walk()):
        if (
            item.name.startswith("__Z")
            and max(item.size, abs(item.growth or 0)) >= _SMALLEST_DEMANGLED
        ):
            item.name = readable_function(item.name)
