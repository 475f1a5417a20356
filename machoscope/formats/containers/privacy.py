"""Read a privacy manifest, and tell which bundle it speaks for."""

from pathlib import PurePosixPath

from msgspec import Struct

from machoscope.base.errors import FormatError
from machoscope.base.files import read_at_most
from machoscope.base.limits import MIB
from machoscope.formats.plists import parse_plist
from machoscope.model.bundles import Resource

from .layout import CODE_BUNDLES


class Manifest(Struct, frozen=True):
    """The categories that have a reason, those listed without one, or why it cannot be read."""

    path: str
    declared: frozenset[str] = frozenset()
    without_reasons: frozenset[str] = frozenset()
    unreadable: str | None = None


def code_bundle(location: str) -> PurePosixPath | None:
    """The innermost app, extension or framework around a file."""
    return next((p for p in PurePosixPath(location).parents if p.suffix in CODE_BUNDLES), None)


def in_resource_bundle(location: str, bundle: PurePosixPath) -> bool:
    """Whether a `.bundle` folder lies between `bundle` and the file."""
    folders = PurePosixPath(location).relative_to(bundle).parents
    return any(folder.suffix == ".bundle" for folder in folders)


def read_manifest(resource: Resource) -> Manifest:
    """The API categories in a `PrivacyInfo.xcprivacy`. Damage is in the result, not raised."""
    try:
        with resource.open() as file:
            entries = _entries(read_at_most(file, MIB))
    except (FormatError, OSError) as error:
        return Manifest(resource.path, unreadable=getattr(error, "strerror", None) or str(error))
    declared, listed = set(), set()
    for entry in entries:
        category = entry.get("NSPrivacyAccessedAPIType")
        reasons = entry.get("NSPrivacyAccessedAPITypeReasons")
        if not isinstance(category, str):
            continue
        listed.add(category)
        if isinstance(reasons, list) and any(isinstance(r, str) and r.strip() for r in reasons):
            declared.add(category)
    return Manifest(resource.path, frozenset(declared), frozenset(listed - declared))


def _entries(content: bytes) -> list[dict[str, object]]:
    if len(content) > MIB:
        raise FormatError("it is larger than the limit of 1 MiB")
    if not content.strip():
        raise FormatError("it is empty")
    plist = parse_plist(content)
    if not isinstance(plist, dict):
        raise FormatError("it does not hold a dictionary")
    entries = plist.get("NSPrivacyAccessedAPITypes", [])
    if not isinstance(entries, list):
        raise FormatError("NSPrivacyAccessedAPITypes is not an array")
    return [entry for entry in entries if isinstance(entry, dict)]
