"""Make programs from a stored dump."""

import os

from msgspec.structs import replace

from machoscope.base.files import StrPath, read_text, reporting_os_errors
from machoscope.formats.containers.identify import HEAD_SIZE, Kind, identify, looks_like_json
from machoscope.model.program import Program


def is_dump(given: object) -> bool:
    """Whether an input is a file of JSON other than a text stub."""
    if not isinstance(given, str | os.PathLike) or not os.path.isfile(given):
        return False
    with reporting_os_errors(given), open(given, "rb") as file:
        head = file.read(HEAD_SIZE)
    return looks_like_json(head) and identify(head, os.fspath(given)) is not Kind.STUB


def restore(path: StrPath, notes: list[str]) -> list[Program]:
    """The programs in a dump file, the main one first, each with the `notes` before its own."""
    from machoscope.formats.stored.reader import decode_dump

    programs = decode_dump(read_text(path), path)
    return [replace(program, notes=(*notes, *program.notes)) for program in programs]
