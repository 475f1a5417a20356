"""Tell by a file's place and name whether a binary belongs there."""

from pathlib import PurePosixPath

PROGRAM_BUNDLES = (".app", ".appex", ".xpc", ".systemextension")
LIBRARY_SUFFIXES = (".a", ".dylib")
CODE_BUNDLES = (".framework", *PROGRAM_BUNDLES)
_CODE_FOLDERS = ("Contents", "Extensions", "Frameworks", "MacOS", "PlugIns", "Versions")


def is_bundle_binary(location: PurePosixPath) -> bool:
    """Whether it is named after the bundle that it lies in, as in `Kit.framework/Kit`."""
    return location.parent.suffix in CODE_BUNDLES and location.parent.stem == location.name


def is_versioned_binary(location: PurePosixPath) -> bool:
    """Whether it lies as in `Kit.framework/Versions/A/Kit`."""
    versions = location.parent.parent
    return versions.name == "Versions" and versions.parent.stem == location.name


def leads_to_code(location: PurePosixPath) -> bool:
    """Whether a binary belongs here, or a folder that holds some."""
    if location.suffix in (*CODE_BUNDLES, ".xcframework", *LIBRARY_SUFFIXES):
        return True
    if is_bundle_binary(location) or is_versioned_binary(location):
        return True
    parent = location.parent
    if parent.name == "Versions":
        return parent.parent.suffix == ".framework"
    if parent.name == "MacOS":
        return parent.parent.name == "Contents"
    if location.name in _CODE_FOLDERS:
        return parent.suffix in CODE_BUNDLES or parent.name == "Contents"
    return parent.suffix == ".xcframework" and "-" in location.name
