"""Find the binaries below a folder."""

import os
import stat
from pathlib import Path

from ..base.diagnostics import Diagnostic
from ..base.limits import MAX_FILES
from ..base.text import decode
from ..errors import InputError
from .identify import HEAD_SIZE
from .sources import Findings, Progress, Source, is_ignored


def file_source(path: str) -> Source:
    shown = decode(os.fsencode(path))  # a name that is not UTF-8 could not be written as JSON
    return Source(shown, Path(os.path.realpath(path)).as_posix(), lambda: open(path, "rb"))


def scan_folder(root: str, progress: Progress) -> Findings:
    findings = Findings(scanned=True)
    seen: set[tuple[int, int]] = set()
    # Links come last, so that a file is known by its real name.
    for path in sorted(_list_files(root, findings, progress), key=os.path.islink):
        progress(path)
        try:
            if not os.path.exists(path):
                continue
            status = os.stat(path)
            identity = status.st_dev, status.st_ino
            if not stat.S_ISREG(status.st_mode) or identity in seen:
                continue
            seen.add(identity)
            with open(path, "rb") as file:
                findings.consider(file_source(path), file.read(HEAD_SIZE))
        except OSError as error:
            findings.unreadable.append(Diagnostic(path, error.strerror or str(error)))
    return findings


def _list_files(root: str, findings: Findings, progress: Progress) -> list[str]:
    def report(error: OSError) -> None:
        findings.unreadable.append(Diagnostic(error.filename, error.strerror or str(error)))

    files: list[str] = []
    real_root = Path(os.path.realpath(root))
    for folder, subfolders, names in os.walk(root, onerror=report):
        progress(folder)
        subfolders[:] = sorted(name for name in subfolders if not is_ignored(name))
        for link in filter(os.path.islink, (os.path.join(folder, name) for name in subfolders)):
            if not Path(os.path.realpath(link)).is_relative_to(real_root):
                findings.notes.append(f"{link} leads out of the folder; add it with --with")
        files += [os.path.join(folder, name) for name in sorted(names) if not is_ignored(name)]
        if len(files) > MAX_FILES:
            raise InputError(root, f"more than the limit of {MAX_FILES:,} files")
    return files
