"""Find the binaries below a folder."""

import os
import stat
from collections.abc import Callable
from functools import cache
from pathlib import Path, PurePosixPath

from machoscope.base.errors import InputError
from machoscope.base.files import file_identity
from machoscope.base.limits import MAX_FILES

from .identify import HEAD_SIZE, explain_not_macho
from .layout import leads_to_code
from .sources import (
    NOT_A_FILE,
    Findings,
    Progress,
    Source,
    is_ignored,
    is_read_later,
    should_be_binary,
    shown,
)


def file_source(path: str, location: str | None = None) -> Source:
    """The `Source` of a file on disk. `location` is where it really lies, if that is known."""
    location = location or Path(os.path.realpath(path)).as_posix()
    return Source(shown(path), location, lambda: open(path, "rb"))


def scan_folder(root: str, progress: Progress) -> Findings:
    """Walk a folder for binaries, stubs and resources, taking each file once despite links."""
    findings = Findings(scanned=True)
    seen: set[object] = set()
    unreachable: dict[str, str] = {}
    # Links come last, so that a file is known by its real name.
    files = list_files(root, findings, progress)
    real_folder = cache(os.path.realpath)  # it looks at every folder on the way
    places = {path: _place_of(path, real_folder) for path in files}
    for path in sorted(files, key=os.path.islink):
        progress(path)
        try:
            if os.path.isfile(path):
                _consider_file(path, places[path], findings, seen)
            else:
                unreachable[path] = _why_unreachable(path)
        except OSError as error:
            findings.report(path, error.strerror or str(error))
    for path, cause in unreachable.items():
        if findings.expects_code_at(places[path]):
            findings.report(path, cause)
    findings.report_missing_executables(map(str, places.values()))
    return findings


def _consider_file(path: str, place: PurePosixPath, findings: Findings, seen: set[object]) -> None:
    with open(path, "rb") as file:
        head = file.read(HEAD_SIZE)
    is_link, identity = os.path.islink(path), file_identity(path, os.stat(path))
    source = file_source(path, None if is_link else str(place))
    if identity not in seen:
        seen.add(identity)
        findings.consider(source, head)
    if not is_link or is_read_later(source.location, head):
        return
    # A link may be all that shows a file to be meant as a binary.
    reported = should_be_binary(PurePosixPath(source.location), head)
    if not reported and should_be_binary(place, head):
        findings.report(path, explain_not_macho(head))


def _why_unreachable(path: str) -> str:
    """Why a listed name is not a file. Raises OSError if the name itself is out of reach."""
    is_link = stat.S_ISLNK(os.lstat(path).st_mode)
    try:
        os.stat(path)
    except OSError as error:
        if not is_link:
            raise
        return f"a link to {os.readlink(path)}, which cannot be reached: {error.strerror}"
    return NOT_A_FILE


def _place_of(path: str, real_folder: Callable[[str], str] = os.path.realpath) -> PurePosixPath:
    """Where a name lies, without following it if it is a link."""
    folder, name = os.path.split(path)
    return PurePosixPath(Path(real_folder(folder), name).as_posix())


def list_files(root: str, findings: Findings, progress: Progress) -> list[str]:
    """The files below a folder, in order. `findings` gets the folders that cannot be read."""

    def report(error: OSError) -> None:
        findings.report(error.filename, error.strerror or str(error))

    files: list[str] = []
    real_root = Path(os.path.realpath(root))
    for folder, subfolders, names in os.walk(root, onerror=report):
        progress(folder)
        subfolders[:] = sorted(name for name in subfolders if not is_ignored(name))
        for link in filter(os.path.islink, (os.path.join(folder, name) for name in subfolders)):
            if not Path(os.path.realpath(link)).is_relative_to(real_root):
                findings.notes.append(f"{shown(link)} leads out of the folder; add it with --with")
                if leads_to_code(_place_of(link)):
                    findings.leading_out.append(shown(link))
        files += [os.path.join(folder, name) for name in sorted(names) if not is_ignored(name)]
        if len(files) > MAX_FILES:
            raise InputError(root, f"more than the limit of {MAX_FILES:,} files")
    return files
