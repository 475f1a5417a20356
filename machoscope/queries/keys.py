"""`resolve` for a key that a class is not key value coding-compliant for."""

from collections.abc import Sequence
from typing import Unpack

from machoscope.formats.nibs.reader import Link
from machoscope.model.keys import KeyAccess, KeyResolution
from machoscope.model.resolution import Verdict
from machoscope.runtime.key_value import explain_key, resolve_key
from machoscope.workspace.nibs import nibs_of
from machoscope.workspace.programs import Input, LoadOptions, Report, Workspace, opened


class KeyAnswer(Report, kw_only=True):
    """A key's resolution, with the notes and diagnostics from loading the files."""

    resolution: KeyResolution


def resolve_key_access(
    paths: Sequence[Input],
    access: KeyAccess,
    *,
    image: str | None = None,
    **options: Unpack[LoadOptions],
) -> KeyAnswer:
    """Open the files, and tell where key-value coding would take the access."""
    with opened(*paths, **options) as workspace:
        return workspace.finish(KeyAnswer(resolution=explain_access(workspace, access, image)))


def explain_access(
    workspace: Workspace, access: KeyAccess, image: str | None = None
) -> KeyResolution:
    """Where the key lands, with its near misses and the nibs that name it."""
    engine, cls = workspace.find_class(access.class_name, image)
    result = resolve_key(engine, cls, access.key, access.setter)
    explain_key(result, cls)
    if result.verdict is Verdict.FOUND:
        result.notes.append(
            "The log says that it is not, so the crash may come from another build."
        )
    own_names = {ancestor.name for ancestor in cls.iter_chain()}
    for file in nibs_of(workspace, engine.program):
        outlets = [c for c in file.connections if c.link is Link.OUTLET and c.name == access.key]
        if (outlets or access.key in file.nib.strings) and file.document not in result.nibs:
            result.nibs.append(file.document)
        for meant in {outlet.class_name for outlet in outlets} - own_names - {None}:
            result.notes.append(f"{file.document} gives that outlet to the class {meant}.")
    if not cls.compiled and result.nibs:
        result.notes.append(f"A nib makes a plain {cls} if its custom class or module is wrong.")
    return result
