"""JSON on stdout."""

import json
import re
from collections.abc import Iterable, Iterator
from itertools import chain, islice
from types import GeneratorType
from typing import Any

import msgspec

from machoscope.version import SCHEMA_VERSION

from . import output

_UNSURE_CHARACTER = re.compile(r"[^\x00-\x7e]")
_RECORDS_PER_WRITE = 2048
_PIECES_PER_WRITE = 256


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
    return b"".join([*iter_encoded(document), b"\n"])


def write(document: object) -> None:
    pieces = chain(iter_encoded(document), [b"\n"])
    while batch := list(islice(pieces, _PIECES_PER_WRITE)):
        output.write(b"".join(batch))


def iter_encoded(value: object, depth: int = 0) -> Iterator[bytes]:
    """Indented JSON. A generator is an array that is made as it is written; Raw is ready."""
    newline = b"\n" + b"  " * depth
    entries: Iterable[tuple[bytes, object]]
    if isinstance(value, GeneratorType):
        brackets, entries = b"[]", ((b"", item) for item in value)
    elif isinstance(value, dict) and GeneratorType in map(type, value.values()):
        brackets, entries = b"{}", ((b'"%s": ' % key.encode(), v) for key, v in value.items())
    elif isinstance(value, msgspec.Raw):
        yield bytes(value)
        return
    else:
        indented = msgspec.json.format(msgspec.json.encode(value), indent=2)
        yield _inert(indented).replace(b"\n", newline) if depth else _inert(indented)
        return
    opening = brackets[:1]
    for label, item in entries:
        yield opening + newline + b"  " + label
        yield from iter_encoded(item, depth + 1)
        opening = b","
    yield newline + brackets[1:] if opening == b"," else brackets


def versioned(diagnostics: Iterable[object], **content: Any) -> dict[str, Any]:
    return {"schema_version": SCHEMA_VERSION, **content, "diagnostics": (d for d in diagnostics)}


def write_records(records: Iterable[object]) -> None:
    """The elements of a long array, one to a line, without holding them all."""
    encoded, separator = map(msgspec.json.Encoder().encode, records), b""
    while batch := list(islice(encoded, _RECORDS_PER_WRITE)):
        output.write(separator + _inert(b",\n".join(batch)))
        separator = b",\n"
