"""The versioned JSON and the TOML that users store. An error in one names its place."""

import json
import re
import tomllib
from collections.abc import Iterator
from typing import Any, TypeVar

import msgspec
from msgspec.inspect import (
    CollectionType,
    DictType,
    EnumType,
    LiteralType,
    StrType,
    StructType,
    UnionType,
)

from machoscope.base.errors import InputError
from machoscope.base.files import StrPath, read_text
from machoscope.base.text import near_names

T = TypeVar("T")
_UNSURE_CHARACTER = re.compile(r"[^\x00-\x7e]")


class _Versioned(msgspec.Struct):
    schema_version: int


def read_document(path: StrPath, kind: type[T], description: str, newest: int) -> T:
    """A JSON file of some format version up to `newest`. `description` names it in an error."""
    return decode_document(read_text(path), path, kind, description, newest)


def decode_document(text: str, path: object, kind: type[T], description: str, newest: int) -> T:
    """The same for text that was read already."""
    try:
        check_version(msgspec.json.decode(text, type=_Versioned).schema_version, newest, path)
        return msgspec.json.decode(text, type=kind)
    except (msgspec.DecodeError, RecursionError) as error:
        raise InputError(path, f"not {description}: {error}") from error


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
    """Refuse a format version that this release does not know."""
    if not 1 <= version <= newest:
        cause = (
            f"format version {version}, but this release reads up to {newest}; upgrade machoscope"
        )
        raise InputError(path, cause)


def parse_toml(text: str, path: object) -> dict[str, Any]:
    """The top table, or an error that names the file."""
    try:
        return tomllib.loads(text)
    except (ValueError, RecursionError) as error:
        raise InputError(path, f"not valid TOML: {error}") from error


def convert(table: object, kind: type[T], path: object) -> T:
    """Check a TOML table against `kind`, whose structs forbid unknown fields."""
    try:
        return msgspec.convert(table, kind)
    except msgspec.ValidationError as error:
        info = msgspec.inspect.type_info(kind)
        faults = _iter_faults(table, info, "", dict(_iter_homes(info, "")))
        raise InputError(path, next(faults, str(error))) from error


def _iter_faults(value: object, info: Any, place: str, homes: dict[str, str]) -> Iterator[str]:
    """The mistakes with keys and fixed words, for which there is better advice than msgspec's."""
    at = f" at `{place}`" if place else ""
    if isinstance(info, UnionType):
        for member in info.types:
            yield from _iter_faults(value, member, place, homes)
    elif isinstance(info, StructType) and isinstance(value, dict):
        fields = {field.encode_name: field for field in info.fields}
        for key, entry in value.items():
            if key in fields:
                yield from _iter_faults(
                    entry, fields[key].type, f"{place}.{key}".lstrip("."), homes
                )
            else:
                yield f"unknown key `{key}`{at}{_advice(key, homes)}"
        missing = (key for key, field in fields.items() if field.required and key not in value)
        yield from (f"missing key `{key}`{at}" for key in missing)
    elif isinstance(info, DictType) and isinstance(value, dict):
        for key, entry in value.items():
            yield from _iter_faults(entry, info.value_type, f"{place}.{key}", homes)
    elif isinstance(info, CollectionType) and isinstance(value, list):
        for index, entry in enumerate(value):
            yield from _iter_faults(entry, info.item_type, f"{place}[{index}]", homes)
    elif isinstance(info, EnumType | LiteralType):
        words = info.values if isinstance(info, LiteralType) else [m.value for m in info.cls]
        if value not in words:
            yield f"invalid value {value!r}{at}; it takes {', '.join(sorted(map(str, words)))}"
    elif isinstance(info, StrType) and info.pattern and str(value).strip() == "":
        yield f"empty text{at}"


def _advice(key: str, homes: dict[str, str]) -> str:
    if key in homes:
        return "; it belongs " + (
            f"under [{homes[key]}]" if homes[key] else "before the first table"
        )
    return "".join(f"; did you mean `{near}`?" for near in near_names(key, homes, 1))


def _iter_homes(info: Any, table: str) -> Iterator[tuple[str, str]]:
    """Every key, with the table that holds it."""
    for field in getattr(info, "fields", ()):
        yield field.encode_name, table
        yield from _iter_homes(field.type, f"{table}.{field.encode_name}".lstrip("."))
    inner = [getattr(info, name, None) for name in ("item_type", "value_type")]
    for nested in filter(None, [*inner, *getattr(info, "types", ())]):
        yield from _iter_homes(nested, table)
