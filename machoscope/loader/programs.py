"""Group files into the processes that they would run in."""

import posixpath
from collections.abc import Iterator

from msgspec import Struct, field

from ..macho.architectures import family
from ..model.linking import FileType
from .dependencies import LibraryFinder, Links
from .inputs import Unit


class Process(Struct):
    executable: Unit | None = None
    batches: list[list[Unit]] = field(default_factory=list)
    links: Links = field(default_factory=dict)

    def add(self, units: list[Unit], finder: LibraryFinder) -> None:
        """Load each file that none of the others needs, as `dlopen` would, then any left."""
        needed: set[Unit] = set()
        for unit in units:
            if len(units) > 1 and unit not in needed:
                needed.update(finder.load_order(unit, dict(self.links), self.executable)[1:])
        for unit in sorted(units, key=lambda unit: unit in needed):
            if unit not in self.links:
                self.batches.append(finder.load_order(unit, self.links, self.executable))


def group_into_processes(units: list[Unit], finder: LibraryFinder) -> list[Process]:
    """A process for each executable, and for the rest. The likeliest to be meant comes first."""
    executables = [unit for unit in units if unit.first.file_type == FileType.EXECUTABLE]
    launched = {unit: Process(unit) for unit in executables}
    for unit, process in launched.items():
        process.add([unit], finder)
    mains = _main_executables(executables)
    principal = [unit for unit in executables if not unit.origin.scanned]
    principal += sorted(mains.values(), key=lambda unit: (unit.bundle or "").count("/"))
    linked = {unit for process in launched.values() for unit in process.links}
    guests: dict[Unit, list[Unit]] = {}
    hostless: dict[object, list[Unit]] = {}
    for unit in (unit for unit in units if unit not in linked):
        hosts = _hosts(unit, mains, principal, executables)
        if host := next((host for host in hosts if _suits(unit, host)), None):
            guests.setdefault(host, []).append(unit)
        else:
            hostless.setdefault(_company(unit, units), []).append(unit)
    for host, plugins in guests.items():
        launched[host].add(plugins, finder)
    loose = [Process() for _ in hostless]
    for process, members in zip(loose, hostless.values(), strict=True):
        process.add(members, finder)
    others = [*loose, *(launched[unit] for unit in executables if unit not in principal)]
    return [*map(launched.__getitem__, principal), *sorted(others, key=_class_count, reverse=True)]


def _class_count(process: Process) -> int:
    return sum(len(image.classes) for unit in process.links for image in unit.images)


def _main_executables(executables: list[Unit]) -> dict[str, Unit]:
    by_bundle: dict[str, list[Unit]] = {}
    for unit in executables:
        if bundle := unit.bundle:
            by_bundle.setdefault(bundle, []).append(unit)
    mains = {}
    for bundle, inside in by_bundle.items():
        name = inside[0].origin.main_executable_name(bundle)
        mains[bundle] = min(
            inside, key=lambda u: (posixpath.basename(u.location) != name, u.location.count("/"))
        )
    return mains


def _is_static(unit: Unit) -> bool:
    return unit.first.file_type == FileType.OBJECT


def _hosts(
    unit: Unit, mains: dict[str, Unit], principal: list[Unit], executables: list[Unit]
) -> Iterator[Unit]:
    """Who could load a file that nothing links: its bundle's program, or one given beside it."""
    if unit.bundle in mains and not _is_static(unit):
        yield mains[unit.bundle]
    yield from (host for host in (principal or executables)[:1] if host.origin is not unit.origin)
    if unit.first.file_type == FileType.BUNDLE and len(executables) == 1:
        yield executables[0]


def _suits(unit: Unit, host: Unit) -> bool:
    return family(unit.first.arch) == family(host.first.arch)


def _company(unit: Unit, units: list[Unit]) -> object:
    """A key that files without a host have in common if they share a process."""
    alone = all(other.origin is unit.origin for other in (units[0], units[-1]))
    if unit.first.member and alone:
        return unit  # archives that merely share a folder are not linked together
    platform = unit.first.platform if alone else None
    return family(unit.first.arch), platform, _is_static(unit) and alone
