"""Choose one platform of an xcframework, which holds its library once for each, in a folder."""

import re

from machoscope.base.errors import InputError

from .sources import Source

_VARIANT_FOLDER = re.compile(r"(.*\.xcframework)/([^/]+)/")
_SHOWN_BUNDLE = re.compile(r"(.*\.xcframework)[/\\].")  # a shown path has the system's separators
_ALIASES = {"maccatalyst": "ios-maccatalyst", "catalyst": "ios-maccatalyst"}
_PREFERRED = ("ios", "macos")


def canonical_platform(name: str) -> str:
    """A platform as Xcode's folders spell it, such as `xros` for visionOS."""
    name = name.lower().replace("visionos", "xros")
    return _ALIASES.get(name, name)


def in_xcframework(source: Source) -> bool:
    """Whether the file lies in the folder of one of an xcframework's platforms."""
    return _VARIANT_FOLDER.match(source.location) is not None


def _platform_of(folder: str) -> str:
    """The platform and variant of a folder, which Xcode names platform-architectures[-variant]."""
    parts = folder.split("-")
    return "-".join(parts[:1] + parts[2:])


def _variant_rank(platform: str) -> int:
    """The order of preference: devices, then simulators, then Mac Catalyst."""
    if "catalyst" in platform:
        return 2 if "-" in platform else 1
    return 1 if "-" in platform else 0


def platforms_among(sources: list[Source]) -> list[str]:
    """The platforms of all the xcframeworks among the sources."""
    matches = filter(None, (_VARIANT_FOLDER.match(source.location) for source in sources))
    return list(dict.fromkeys(_platform_of(match[2]) for match in matches))


def on_platform(sources: list[Source], platform: str) -> list[Source]:
    """Those that lie in no xcframework, or in its folder for the platform."""
    matches = ((source, _VARIANT_FOLDER.match(source.location)) for source in sources)
    return [source for source, match in matches if not match or _platform_of(match[2]) == platform]


def choose_platform(
    sources: list[Source], platform: str | None, arch: str | None, notes: list[str]
) -> list[Source]:
    """Of each xcframework among the sources, keep one platform."""
    matches = {source: _VARIANT_FOLDER.match(source.location) for source in sources}
    variants: dict[str, dict[str, str]] = {}
    shown: dict[str, str] = {}
    for source, match in matches.items():
        if match:
            variants.setdefault(match[1], {})[match[2]] = _platform_of(match[2])
            visible = _SHOWN_BUNDLE.match(source.path)
            shown[match[1]] = visible[1] if visible else match[1]
    chosen = {
        bundle: _choose(shown[bundle], folders, platform, arch, notes)
        for bundle, folders in variants.items()
    }
    return [s for s, match in matches.items() if not match or chosen[match[1]] == match[2]]


def _choose(
    bundle: str, folders: dict[str, str], platform: str | None, arch: str | None, notes: list[str]
) -> str:
    available = ", ".join(sorted(folders.values()))
    if platform:
        for folder, name in folders.items():
            if platform == folder or canonical_platform(platform) == name:
                return folder
        raise InputError(bundle, f"no {platform} platform; it has {available}")

    def rank(folder: str) -> tuple[bool, int, int, str]:
        name = folders[folder]
        lacks_arch = bool(arch) and not re.search(f"[-_]{re.escape(arch or '')}([-_]|$)", folder)
        family = name.partition("-")[0]
        preference = _PREFERRED.index(family) if family in _PREFERRED else len(_PREFERRED)
        return lacks_arch, _variant_rank(name), preference, name

    best = min(folders, key=rank)
    if len(folders) > 1:
        notes.append(f"{bundle} has {available}; read {folders[best]} (--platform chooses)")
    return best
