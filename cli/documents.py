"""JSON on stdout."""

import json
import re
from collections.abc import Iterable
from itertools import islice
from typing import Any

import msgspec

from machoscope.version import SCHEMA_VERSION

from . import output

_UNSURE_CHARACTER = re.compile(r"[^\x00-\x7e]")
_RECORDS_PER_WRITE = 2048


def _inert(encoded: bytes) -> bytes:
    """JSON escapes only the first 32 controls, and a terminal obeys others too."""
    if encoded.isascii() and b"\x7f" not in encoded:
        return encoded

    def escape(match: re.Match[str]) -> str:
        return (
            match[0]
            if match[0].isprintable()
            else json.dumps(match[0])[1:-1].replace("\x7f", "\\u007f")
        )

    return _UNSURE_CHARACTER.sub(escape, encoded.decode()).encode()


def encode(document: object) -> bytes:
    return _indented(document) + b"\n"


def _indented(document: object) -> bytes:
    return _inert(msgspec.json.format(msgspec.json.encode(document), indent=2))


def write(document: object) -> None:
    """The newline goes separately, to save a copy of what may be hundreds of megabytes."""
    output.write(_indented(document))
    output.write(b"\n")


def versioned(diagnostics: Iterable[object], **content: Any) -> dict[str, Any]:
    return {"schema_version": SCHEMA_VERSION, **content, "diagnostics": list(diagnostics)}


def write_records(records: Iterable[object]) -> None:
    """The elements of a long array, one to a line, without holding them all."""
    encoded, separator = map(msgspec.json.Encoder().encode, records), b""
    while batch := list(islice(encoded, _RECORDS_PER_WRITE)):
        output.write(separator + _inert(b",\n".join(batch)))
        separator = b",\n"
