"""Read the code signature, whose blobs are big-endian (XNU's `cs_blobs.h`)."""

import hashlib
import json
import struct
from collections.abc import Iterator, Mapping
from typing import Any

from msgspec import Struct, field, to_builtins

from machoscope.base.errors import FormatError
from machoscope.base.limits import MAX_SLICES
from machoscope.base.text import counted
from machoscope.formats.plists import parse_plist

from .address_space import AddressSpace
from .load_commands import LC, decode_command
from .stream import c_string

_EMBEDDED, _DIRECTORY = 0xFADE0CC0, 0xFADE0C02
_ENTITLEMENTS_SLOT, _DER_SLOT, _CERTIFICATES_SLOT, _BLOB_HEADER = 5, 7, 0x10000, 8
INFO_PLIST, RESOURCE_SEAL = "Info.plist", "CodeResources"
# What a code directory hashes before the pages. Its bundle holds the files, and it the blobs.
_FILE_SLOTS = {1: INFO_PLIST, 3: RESOURCE_SEAL}
_BLOB_SLOTS = {
    2: "requirements",
    _ENTITLEMENTS_SLOT: "entitlements",
    _DER_SLOT: "DER entitlements",
    8: "launch constraint",
    9: "parent's launch constraint",
    10: "responsible process's launch constraint",
    11: "library constraint",
}
_DIRECTORY_SLOTS = (0, *range(0x1000, 0x1005))
_HASHES = {1: "sha1", 2: "sha256", 3: "sha256", 4: "sha384"}
_HAS_TEAM, _TEAM_OFFSET, _CDHASH_DIGITS = 0x20200, 48, 40
_SMALLEST_PAGE_BITS = 9
_FLAGS = {
    0x1: "host",
    0x2: "adhoc",
    0x100: "hard",
    0x200: "kill",
    0x400: "expires",
    0x800: "restrict",
    0x1000: "enforcement",
    0x2000: "library-validation",
    0x10000: "runtime",
    0x20000: "linker-signed",
}
# DER's types, by class and tag. The first version had a set for a dictionary, and no wrapper.
_WRAPPER, _DICTIONARIES, _ARRAY = (1, 16), ((2, 16), (0, 17)), (0, 16)
_BOOLEAN, _INTEGER, _DATA, _TEXTS = (0, 1), (0, 2), (0, 4), ((0, 12), (0, 24))

_Element = tuple[tuple[int, int], bytes]


class CodeDirectory(Struct):
    """One list of hashes.

    The `changed_pages` and `changed_parts` no longer have the hash that was signed. The
    `unchecked_parts` are files of a bundle that was not given.
    """

    hash_type: str
    cdhash: str
    pages: int
    changed_pages: int
    changed_parts: list[str] = field(default_factory=list)
    unchecked_parts: list[str] = field(default_factory=list)

    @property
    def state(self) -> str:
        """Whether all is as it was signed, in words."""
        changed = [counted(self.changed_pages, "page")] if self.changed_pages else []
        changed += self.changed_parts
        state = f"changed since: {', '.join(changed)}" if changed else "all match"
        if self.unchecked_parts:
            state = state if changed else "the file matches"
            state += f"; not given: {', '.join(self.unchecked_parts)}"
        return state


class Signature(Struct, kw_only=True):
    """What the signature states. Its certificates are not checked, so anyone can have stated it."""

    identifier: str = ""
    team: str | None = None
    ad_hoc: bool = True
    flags: list[str] = field(default_factory=list)
    hashes: list[CodeDirectory] = field(default_factory=list)
    entitlements: dict[str, Any] | None = None
    entitlements_differ: bool = False

    @property
    def facts(self) -> list[tuple[str, str]]:
        """As labelled lines, for `info` and `browse` alike."""
        facts = [
            ("identifier", self.identifier),
            ("team", self.team or "none"),
            ("signed", "ad hoc" if self.ad_hoc else "with a certificate, which is not checked"),
            ("flags", ", ".join(self.flags) or "none"),
        ]
        for each in self.hashes:
            pages = counted(each.pages, "page")
            facts.append((each.hash_type, f"{each.cdhash}; {pages}, {each.state}"))
        if self.entitlements_differ:
            facts.append(("entitlements", "the XML form differs from the DER form, which counts"))
        for key, value in (self.entitlements or {}).items():
            facts.append(("entitlement", f"{key} = {json.dumps(value, ensure_ascii=False)}"))
        return facts


def read_signature(space: AddressSpace, bundle_files: Mapping[str, bytes] = {}) -> Signature | None:
    """The code signature, checked against the bytes; None if unsigned. Damage goes to the log.

    `bundle_files` has the contents of its bundle's INFO_PLIST and RESOURCE_SEAL, where at hand.
    """
    command = next((c for c in space.macho.commands if c.code == LC.CODE_SIGNATURE), None)
    if command is None:
        return None
    number, signature = decode_command(space.stored, command).number, Signature()
    start = number("dataoff")
    with space.log.catching("code signature"):
        blobs = _blobs(bytes(space.stored[start : start + number("datasize")]))
        if 0 not in blobs:
            raise FormatError("it has no code directory")
        _read_identity(blobs[0], signature)
        has_certificates = len(blobs.get(_CERTIFICATES_SLOT, b"")) > _BLOB_HEADER
        signature.ad_hoc = "adhoc" in signature.flags or not has_certificates
        files = {**_embedded_files(space), **bundle_files}
        for directory in (blobs[slot] for slot in _DIRECTORY_SLOTS if slot in blobs):
            signature.hashes.append(_hashes(space, directory))
            _check_parts(signature.hashes[-1], directory, blobs, files)
        _read_entitlements(blobs, signature)
    return signature if signature.identifier else None


def _unpack(layout: str, blob: bytes, offset: int = 0) -> tuple[int, ...]:
    if offset + struct.calcsize(layout) > len(blob):
        raise FormatError("it is cut short")
    return struct.unpack_from(layout, blob, offset)


def _blobs(whole: bytes) -> dict[int, bytes]:
    magic, _, count = _unpack(">3I", whole)
    if magic != _EMBEDDED or count > MAX_SLICES:
        raise FormatError("it does not start as a signature does")
    blobs = {}
    for index in range(count):
        slot, offset = _unpack(">2I", whole, 12 + 8 * index)
        _, size = _unpack(">2I", whole, offset)
        if offset + size > len(whole):
            raise FormatError("a blob ends past its end")
        blobs[slot] = whole[offset : offset + size]
    return blobs


def _read_identity(directory: bytes, signature: Signature) -> None:
    _, _, version, flags, _, identifier = _unpack(">6I", directory)
    signature.identifier = c_string(directory, identifier)[0]
    signature.flags = [name for bit, name in _FLAGS.items() if flags & bit]
    if version >= _HAS_TEAM and (team := _unpack(">I", directory, _TEAM_OFFSET)[0]):
        signature.team = c_string(directory, team)[0]


def _hashes(space: AddressSpace, directory: bytes) -> CodeDirectory:
    magic, first, pages, limit, size, kind, bits = _unpack(">I12xI8x2I2BxB", directory)
    if magic != _DIRECTORY or kind not in _HASHES or not size or 0 < bits < _SMALLEST_PAGE_BITS:
        raise FormatError("a code directory is of no known kind")
    page = 1 << bits if bits else limit
    if first + pages * size > len(directory) or (pages - 1) * page >= max(limit, 1):
        raise FormatError("a code directory states more hashes than fit")
    changed = 0
    for n in range(pages):
        digest = hashlib.new(_HASHES[kind], space.stored[n * page : min(n * page + page, limit)])
        changed += digest.digest()[:size] != directory[first + n * size : first + n * size + size]
    cdhash = hashlib.new(_HASHES[kind], directory).hexdigest()[:_CDHASH_DIGITS]
    return CodeDirectory(_HASHES[kind], cdhash, pages, changed)


def _embedded_files(space: AddressSpace) -> dict[str, bytes]:
    """A tool that has no bundle keeps its Info.plist in a section."""
    for section in space.macho.sections_named("__info_plist"):
        return {INFO_PLIST: space.read(section.address, section.size)}
    return {}


def _check_parts(
    found: CodeDirectory, directory: bytes, blobs: dict[int, bytes], files: Mapping[str, bytes]
) -> None:
    """The special slots count back from the first page's hash. One that is not used is zero."""
    first, count, size = _unpack(">16xI4xI8xB", directory)
    if count * size > first:
        raise FormatError("a code directory states more special slots than fit")
    for slot, name in sorted((_FILE_SLOTS | _BLOB_SLOTS).items()):
        stated = directory[first - slot * size :][:size] if slot <= count else b""
        content = files.get(name) if slot in _FILE_SLOTS else blobs.get(slot)
        if slot in _FILE_SLOTS and (content is None or not any(stated)):
            found.unchecked_parts += [name] if any(stated) else []
        elif content is None:
            found.changed_parts += [name] if any(stated) else []
        elif hashlib.new(found.hash_type, content).digest()[:size] != stated:
            found.changed_parts.append(name)


def _read_entitlements(blobs: dict[int, bytes], signature: Signature) -> None:
    if _ENTITLEMENTS_SLOT in blobs:
        plist = parse_plist(blobs[_ENTITLEMENTS_SLOT][_BLOB_HEADER:].rstrip(b"\0"))
        if not isinstance(plist, dict):
            raise FormatError("its entitlements are no dictionary")
        signature.entitlements = to_builtins(plist)
    if _DER_SLOT in blobs:
        in_der = to_builtins(read_der_entitlements(blobs[_DER_SLOT][_BLOB_HEADER:]))
        signature.entitlements_differ = signature.entitlements not in (None, in_der)
        if signature.entitlements != in_der:
            signature.entitlements = in_der


def read_der_entitlements(content: bytes) -> dict[str, Any]:
    """The form that the system goes by since iOS 15 and macOS 12. Raises FormatError."""
    try:
        (top,) = _iter_elements(content)
        if top[0] == _WRAPPER:
            _version, top = _iter_elements(top[1])
        return dict(_der_value(top))
    except (ValueError, TypeError, RecursionError) as error:
        raise FormatError(f"its DER entitlements are malformed: {error}") from error


def _iter_elements(content: bytes) -> Iterator[_Element]:
    from asn1crypto import parser  # slow to import, and few signatures need it

    while content:
        kind, _, tag, header, body, trailer = parser.parse(content)
        yield (kind, tag), body
        content = content[len(header) + len(body) + len(trailer) :]


def _der_value(element: _Element) -> Any:
    kind, body = element
    if kind in _DICTIONARIES:
        pairs = map(_der_value, _iter_elements(body))
        return {str(key): value for key, value in pairs}
    if kind == _ARRAY:
        return list(map(_der_value, _iter_elements(body)))
    if kind == _BOOLEAN:
        return any(body)
    if kind == _INTEGER:
        return int.from_bytes(body, signed=True)
    if kind == _DATA:
        return body
    if kind in _TEXTS:
        return body.decode()
    raise ValueError(f"a value has the unknown tag {kind[1]}")
