"""Read the versioned JSON and the TOML that users store, with errors that name the place."""

import re
import tomllib
from collections.abc import Iterator
from typing import Any, TypeVar

import msgspec

from ..errors import InputError
from .files import StrPath, read_text
from .text import near_names

T = TypeVar("T")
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
            cause += f"; it takes {', '.join(choices)}" * bool(choices)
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
        yield field.encode_name, table, getattr(value, "values", ())
        yield from _iter_keys(field.type, f"{table}.{field.encode_name}".lstrip("."))
    inner = [getattr(info, name, None) for name in ("item_type", "value_type")]
    for nested in filter(None, [*inner, *getattr(info, "types", ())]):
        yield from _iter_keys(nested, table)
