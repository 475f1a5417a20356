"""Turn whatever a user names into the files that it holds."""

import io
import os
import stat
from functools import partial

from machoscope.base.errors import InputError
from machoscope.base.files import StrPath, reporting_os_errors
from machoscope.base.text import counted, listed

from .folders import file_source, scan_folder
from .identify import BINARY_KINDS, HEAD_SIZE, Kind, explain_not_macho, identify
from .sources import Findings, Progress, Source

IN_MEMORY = "<bytes>"


def scan(given: StrPath | bytes, progress: Progress) -> Findings:
    """Find the binaries in a file, a folder, a zip, a tar or bytes. Raises InputError."""
    if isinstance(given, bytes):
        source = Source(IN_MEMORY, IN_MEMORY, partial(io.BytesIO, given))
        return _one_file(source, given[:HEAD_SIZE])
    path = os.fspath(given)
    with reporting_os_errors(path):
        mode = os.stat(path).st_mode
        if stat.S_ISDIR(mode):
            if os.path.normpath(path).lower().endswith(".dsym"):
                what = "a dSYM, which holds only debug information"
                raise InputError(path, f"{what}; give the binary it was made from")
            findings = scan_folder(path, progress)
            _refuse_only_archives(path, findings)
            return findings
        if not stat.S_ISREG(mode):
            raise InputError(path, "a pipe or a device; save it to a file first")
        with open(path, "rb") as file:
            head = file.read(HEAD_SIZE)
        if identify(head) in (Kind.ZIP, Kind.TAR):
            return _scan_packed(file_source(path), head, progress)
        return _one_file(file_source(path), head)


def _scan_packed(source: Source, head: bytes, progress: Progress) -> Findings:
    if identify(head) is Kind.ZIP:
        from .zips import scan_zip

        findings = scan_zip(source, progress)
    else:
        from .tars import scan_tar

        findings = scan_tar(source, head, progress)
    _refuse_only_archives(source.path, findings)
    if findings.unopened:
        findings.notes.append(_unopened(findings))
    return findings


def _refuse_only_archives(path: str, findings: Findings) -> None:
    if findings.unopened and not (findings.binaries or findings.stubs or findings.unreadable):
        raise InputError(path, f"no Mach-O file in it; {_unopened(findings)}")


def _unopened(findings: Findings) -> str:
    count = counted(len(findings.unopened), "inner archive")
    names = listed([source.path for source in findings.unopened], 3)
    return f"did not open {count} (give each by itself, from disk): {names}"


def _one_file(source: Source, head: bytes) -> Findings:
    kind = identify(head, source.path)
    if kind is Kind.STUB:
        return Findings(scanned=False, stubs=[source])
    if kind not in BINARY_KINDS:
        raise InputError(source.path, explain_not_macho(head))
    findings = Findings(scanned=False)
    findings.consider(source, head)
    return findings
