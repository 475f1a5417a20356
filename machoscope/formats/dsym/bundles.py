"""The layout of dSYM bundles, and of the paths by which users name them."""

import os
from pathlib import Path
from typing import TypeGuard

from machoscope.base.cache import Cache
from machoscope.base.errors import InputError
from machoscope.base.files import StrPath, reporting_os_errors

from .slices import DebugSlice, read_slices

_DWARF_FOLDER = "Contents/Resources/DWARF"
# Enough for a folder of xcframeworks: X.xcframework/ios-arm64/dSYMs/X.framework.dSYM.
_MOST_LEVELS = 4


def is_bundle(path: Path) -> bool:
    """Whether the path is a folder named `*.dSYM`, in any case."""
    return path.suffix.lower() == ".dsym" and os.path.isdir(path)


def is_dsym(given: object) -> TypeGuard[StrPath]:
    """Whether an input is the path of a dSYM, or of the DWARF file in one, as atos takes it."""
    if not isinstance(given, str | os.PathLike):
        return False
    return is_bundle(Path(given)) or Path(given).match(f"{_DWARF_FOLDER}/*")


def read_bundle(bundle: Path, cache: Cache | None) -> list[DebugSlice]:
    """The slices of every DWARF file in a dSYM. Raises InputError if it has none."""
    files = []
    if os.path.isdir(bundle / _DWARF_FOLDER):
        files = [path for path in visible_entries(bundle / _DWARF_FOLDER) if os.path.isfile(path)]
    if not files:
        raise InputError(bundle, f"not a readable dSYM: it has no file in {_DWARF_FOLDER}")
    return [piece for file in files for piece in read_slices(file, cache)]


def read_given(path: Path, cache: Cache | None = None) -> list[DebugSlice]:
    """The slices of a bundle, of the DWARF file in one, or of all the bundles in a folder."""
    with reporting_os_errors(path):
        path.stat()
    if path.is_file():
        return read_slices(path, cache)
    if not path.is_dir():
        raise InputError(path, "not a dSYM: it is neither a file nor a folder")
    if is_bundle(path) or os.path.isdir(path / _DWARF_FOLDER):
        return read_bundle(path, cache)
    bundles = _bundles_under(path, _MOST_LEVELS)
    if not bundles:
        raise InputError(path, f"not a dSYM, and none lies within {_MOST_LEVELS} levels of it")
    return [piece for bundle in bundles for piece in read_bundle(bundle, cache)]


def visible_entries(folder: Path) -> list[Path]:
    """A folder's sorted entries, without `.DS_Store` and the `._` files that a Mac leaves."""
    with reporting_os_errors(folder):
        return [folder / name for name in sorted(os.listdir(folder)) if not name.startswith(".")]


def _bundles_under(folder: Path, levels: int) -> list[Path]:
    bundles = []
    for path in visible_entries(folder):
        if is_bundle(path):
            bundles.append(path)
        elif levels > 1 and os.path.isdir(path) and not os.path.islink(path):
            bundles += _bundles_under(path, levels - 1)
    return bundles
