"""The versioned JSON and the TOML that users store. An error in one names its place."""

import json
import re
import tomllib
from collections.abc import Iterator
from typing import Any, TypeVar

import msgspec

from machoscope.base.errors import InputError
from machoscope.base.files import StrPath, read_text
from machoscope.base.text import near_names

T = TypeVar("T")
_UNSURE_CHARACTER = re.compile(r"[^\x00-\x7e]")
_UNKNOWN_FIELD = re.compile(r"Object contains unknown field `(.*?)`", re.DOTALL)
_WRONG_CHOICE = re.compile(r"Invalid enum value .*[`.]([\w-]+)(\[\.\.\.\])?`$", re.DOTALL)


class _Versioned(msgspec.Struct):
    schema_version: int


def read_document(path: StrPath, kind: type[T], description: str, newest: int) -> T:
    return decode_document(read_text(path), path, kind, description, newest)


def decode_document(text: str, path: object, kind: type[T], description: str, newest: int) -> T:
    try:
        check_version(msgspec.json.decode(text, type=_Versioned).schema_version, newest, path)
        return msgspec.json.decode(text, type=kind)
    except (msgspec.DecodeError, RecursionError) as error:
        raise InputError(path, f"not {description}: {_reworded(error)}") from error


def encode_json(document: object, *, indented: bool = True) -> bytes:
    """The document as JSON that a terminal only prints, without a last newline."""
    try:
        encoded = msgspec.json.encode(document)
    except UnicodeEncodeError:  # an argument or a file's name that is not UTF-8
        text = json.dumps(msgspec.to_builtins(document), ensure_ascii=False, separators=(",", ":"))
        encoded = text.encode(errors="replace")
    # JSON escapes only the first 32 controls, and a terminal obeys others too.
    if not encoded.isascii() or b"\x7f" in encoded:
        encoded = _UNSURE_CHARACTER.sub(_escaped, encoded.decode()).encode()
    return msgspec.json.format(encoded, indent=2) if indented else encoded


def _escaped(match: re.Match[str]) -> str:
    if match[0].isprintable():
        return match[0]
    return json.dumps(match[0])[1:-1].replace("\x7f", "\\u007f")


def check_version(version: int, newest: int, path: object) -> None:
    if not 1 <= version <= newest:
        cause = (
            f"format version {version}, but this release reads up to {newest}; upgrade machoscope"
        )
        raise InputError(path, cause)


def parse_toml(text: str, path: object) -> dict[str, Any]:
    try:
        return tomllib.loads(text)
    except (ValueError, RecursionError) as error:
        raise InputError(path, f"not valid TOML: {error}") from error


def convert(table: object, kind: type[T], path: object) -> T:
    """Check a TOML table against `kind`, whose structs forbid unknown fields."""
    try:
        return msgspec.convert(table, kind)
    except msgspec.ValidationError as error:
        cause, keys = _reworded(error), list(_iter_keys(msgspec.inspect.type_info(kind)))
        if wrong := _WRONG_CHOICE.match(cause):
            choices = next((choices for key, _, choices in keys if key == wrong[1]), ())
            if choices:
                cause += f"; it takes {', '.join(choices)}"
        elif unknown := _UNKNOWN_FIELD.match(str(error)):
            homes = {key: table for key, table, _ in keys}
            if unknown[1] in homes:
                home = homes[unknown[1]]
                cause += "; it belongs " + (f"under [{home}]" if home else "before the first table")
            elif near := near_names(unknown[1], homes, 1):
                cause += f"; did you mean `{near[0]}`?"
        raise InputError(path, cause) from error


def _reworded(error: Exception) -> str:
    text = str(error).replace("Object contains unknown field", "unknown key")
    text = text.replace("Object missing required field", "missing key")
    text = text.replace(r"Expected `str` matching regex '\\S'", "empty text")
    return text.replace(" - at `$.", " at `").replace("Expected", "expected")


def _iter_keys(info: Any, table: str = "") -> Iterator[tuple[str, str, tuple[str, ...]]]:
    """Every key, with the table that holds it and the words that it takes, if they are fixed."""
    for field in getattr(info, "fields", ()):
        value = getattr(field.type, "value_type", field.type)
        if isinstance(value, msgspec.inspect.EnumType):
            yield field.encode_name, table, tuple(sorted(member.value for member in value.cls))
        else:
            yield field.encode_name, table, getattr(value, "values", ())
        yield from _iter_keys(field.type, f"{table}.{field.encode_name}".lstrip("."))
    inner = [getattr(info, name, None) for name in ("item_type", "value_type")]
    for nested in filter(None, [*inner, *getattr(info, "types", ())]):
        yield from _iter_keys(nested, table)
