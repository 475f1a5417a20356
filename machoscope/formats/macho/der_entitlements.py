"""Entitlements in DER, the form that the system goes by since iOS 15 and macOS 12."""

from collections.abc import Iterator
from typing import Any

from asn1crypto import parser

from machoscope.base.errors import FormatError

# By class and tag. The first version had a set for a dictionary, and no wrapper.
_WRAPPER, _DICTIONARIES, _ARRAY = (1, 16), ((2, 16), (0, 17)), (0, 16)
_BOOLEAN, _INTEGER, _DATA, _TEXTS = (0, 1), (0, 2), (0, 4), ((0, 12), (0, 24))

_Element = tuple[tuple[int, int], bytes]


def read_der_entitlements(content: bytes) -> dict[str, Any]:
    """The same values as the property list has. Raises FormatError."""
    try:
        (top,) = _iter_elements(content)
        if top[0] == _WRAPPER:
            _version, top = _iter_elements(top[1])
        return dict(_value(top))
    except (ValueError, TypeError, RecursionError) as error:
        raise FormatError(f"its DER entitlements are malformed: {error}") from error


def _iter_elements(content: bytes) -> Iterator[_Element]:
    while content:
        kind, _, tag, header, body, trailer = parser.parse(content)
        yield (kind, tag), body
        content = content[len(header) + len(body) + len(trailer) :]


def _value(element: _Element) -> Any:
    kind, body = element
    if kind in _DICTIONARIES:
        pairs = map(_value, _iter_elements(body))
        return {str(key): value for key, value in pairs}
    if kind == _ARRAY:
        return list(map(_value, _iter_elements(body)))
    if kind == _BOOLEAN:
        return any(body)
    if kind == _INTEGER:
        return int.from_bytes(body, signed=True)
    if kind == _DATA:
        return body
    if kind in _TEXTS:
        return body.decode()
    raise ValueError(f"a value has the unknown tag {kind[1]}")
