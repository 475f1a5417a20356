"""Bring the findings of several slices together, so that one fault is one finding."""

from collections.abc import Iterable
from itertools import combinations

from msgspec.structs import replace

from ..api.code import Code
from ..api.variants import Load
from ..base.text import file_name
from .findings import Finding


class SliceFindings:
    """An image goes by its name here, which the folders of an xcframework share."""

    def __init__(self) -> None:
        self._findings: dict[object, list[Finding]] = {}
        self._found_in: dict[object, list[tuple[str | None, str]]] = {}
        # By name, each slice that was checked as (platform, architecture), and if its code was.
        self._checked: dict[str, dict[tuple[str | None, str], bool]] = {}
        self._programs_of: dict[str, set[int]] = {}
        self._is_first = True

    def add(self, load: Load, code: Code, findings: Iterable[Finding]) -> None:
        images = {image.path: image for image in load.workspace.images}
        for image in load.fresh:
            slices = self._checked.setdefault(image.name, {})
            slices[image.platform, image.arch] = not code.why_unreadable(image)
        grouped: dict[object, list[Finding]] = {}
        for finding in filter(self._is_possible, findings):
            grouped.setdefault(_key(finding), []).append(finding)
        for key, alike in grouped.items():
            paths = (path for path in alike[0].images if path in images)
            image = images.get(next(paths, ""), load.fresh[0])
            self._found_in.setdefault(key, []).append((image.platform, image.arch))
            earlier = self._findings.setdefault(key, alike)
            # Without the code, a finding lacks what might excuse it.
            if _gravity(alike) > _gravity(earlier) and not code.why_unreadable(image):
                self._findings[key] = alike
        for number, program in enumerate(load.workspace.programs if self._is_first else ()):
            for image in program.own_images:
                self._programs_of.setdefault(image.path, set()).add(number)
        self._is_first = False

    def _is_possible(self, finding: Finding) -> bool:
        """Not if it is between libraries that only meet in a slice which no executable has."""
        known = filter(None, map(self._programs_of.get, finding.images))
        return all(first & second for first, second in combinations(known, 2))

    def merged(self) -> list[Finding]:
        return [self._marked(f, key) for key, alike in self._findings.items() for f in alike]

    def _marked(self, finding: Finding, key: object) -> Finding:
        checked = self._checked.get(file_name(next(iter(finding.images), "")), {})
        found_in = dict.fromkeys(self._found_in[key])
        if all(each in found_in for each, has_code in checked.items() if has_code):
            return finding
        platforms = {platform for platform, _ in checked}
        names = tuple(f"{p} {arch}" if len(platforms) > 1 else arch for p, arch in found_in)
        message = f"{finding.message} (only in {', '.join(names)})"
        return replace(finding, message=message, only_in=names)


def _key(finding: Finding) -> object:
    return finding.identity, tuple(map(file_name, finding.images[:1]))


def _gravity(findings: list[Finding]) -> tuple[int, int, int]:
    return max((finding.severity.rank, finding.count, finding.variants) for finding in findings)
