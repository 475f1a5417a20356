"""`diff`: load two releases and compare them."""

from collections.abc import Sequence
from contextlib import AbstractContextManager
from typing import Unpack

from ..api.workspace import Input, LoadOptions, Report, Workspace, opened
from ..base.patterns import name_matcher
from ..errors import UnknownNameError
from ..loader.restore import is_dump
from ..query.names import iter_owner_names
from .changes import Change
from .compare import compare

Release = Input | Sequence[Input]


class DiffReport(Report, kw_only=True):
    """What a release changes: the breaking changes first, then the undetermined ones."""

    changes: list[Change]

    @property
    def breaking(self) -> list[Change]:
        return [change for change in self.changes if change.breaking]

    @property
    def undetermined(self) -> list[Change]:
        return [change for change in self.changes if change.undetermined]


def diff(
    old: Release,
    new: Release,
    *,
    name: str | None = None,
    breaking: bool = False,
    **options: Unpack[LoadOptions],
) -> DiffReport:
    """Compare two releases, program by program.

    `name` keeps the classes and protocols that match, and `breaking` what breaks or may.
    """
    with _opened(old, options) as before, _opened(new, options) as after:
        before.read_everything()
        after.read_everything()
        report = DiffReport(changes=compare(before.engines, after.engines))
        images = before.images + after.images
        old_arch, new_arch = before.images[0].arch, after.images[0].arch
        if old_arch != new_arch:
            report.notes.append(
                f"comparing {old_arch} with {new_arch}, whose types may differ; --arch chooses"
            )
        if not any(image.all_classes or image.categories or image.protocols for image in images):
            report.notes.append("neither side has Objective-C metadata")
        elif name:
            matches = name_matcher(name)
            if not any(map(matches, iter_owner_names(images))):
                raise UnknownNameError(f"no class or protocol on either side matches {name}")
            report.changes = [change for change in report.changes if matches(change.class_name)]
        if breaking:
            report.changes = report.breaking + report.undetermined
        return before.finish(after.finish(report))


def _opened(release: Release, options: LoadOptions) -> AbstractContextManager[Workspace]:
    if isinstance(release, Sequence) and not isinstance(release, str | bytes):
        return opened(*release, **options)
    if is_dump(release):  # it already holds whatever was loaded with it
        options = options | {"more": ()}
    return opened(release, **options)
