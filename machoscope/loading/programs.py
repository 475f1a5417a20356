"""Group files into the processes that they would run in."""

import posixpath
from collections.abc import Iterator

from msgspec import field

from machoscope.model.architectures import family
from machoscope.model.linking import DependencyKind, FileType

from .dependencies import LibraryFinder, Links, Loaded
from .inputs import Unit


class Process(Loaded):
    """The files that run together, in the `batches` in which dyld initializes them."""

    batches: list[list[Unit]] = field(default_factory=list)

    def add_roots(self, units: list[Unit], finder: LibraryFinder) -> list[Unit]:
        """Load each file that none of the others needs, as `dlopen` would, then any left.

        Gives the spare copies: scanned libraries that dyld passes over for a loaded namesake.
        """
        needed = self._needed(units, finder) if len(units) > 1 else set()
        linked = {name for found in self.links.values() for name in found}
        wanted = {dependency.name for unit in units for dependency in unit.first.dependencies}
        spare = []
        for unit in sorted(units, key=lambda u: (u in needed, u.first.install_name in wanted)):
            if unit in self.links:
                continue
            name = unit.first.install_name or ""
            if unit.origin.scanned and name in linked and name in self.by_install_name:
                spare.append(unit)
                continue
            order = finder.load_order(unit, self)
            linked.update(name for loaded in order for name in self.links[loaded])
            self.batches += _split_off_delayed(order, self.links)
        return spare

    def _needed(self, units: list[Unit], finder: LibraryFinder) -> set[Unit]:
        """The files that another of them links, by one trial load of all."""
        trial = Loaded(self.executable, dict(self.links), dict(self.by_install_name))
        for unit in units:
            if unit not in trial.links:
                finder.load_order(unit, trial)
        return {
            found[dependency.name]
            for unit, found in trial.links.items()
            for dependency in unit.first.dependencies
            if dependency.name in found and dependency.kind is not DependencyKind.UPWARD
        }


def _split_off_delayed(order: list[Unit], links: Links) -> list[list[Unit]]:
    """The images that are initialized at once, then those that only delayed links lead to."""
    prompt, members = [order[0]], set(order[1:])
    for unit in prompt:
        for dependency in unit.first.dependencies:
            library = links[unit].get(dependency.name)
            if library and library in members and not dependency.delayed:
                members.remove(library)
                prompt.append(library)
    batches = [[u for u in order if u not in members], [u for u in order if u in members]]
    return [batch for batch in batches if batch]


def group_into_processes(units: list[Unit], finder: LibraryFinder) -> list[Process]:
    """A process for each executable, and for the rest. The likeliest to be meant comes first."""
    executables = [unit for unit in units if unit.first.file_type == FileType.EXECUTABLE]
    launched = {unit: Process(unit) for unit in executables}
    for unit, process in launched.items():
        process.add_roots([unit], finder)
    mains = _main_executables(executables)
    principal = [unit for unit in executables if not unit.origin.scanned]
    principal += sorted(mains.values(), key=lambda unit: (unit.bundle or "").count("/"))
    linked = {unit for process in launched.values() for unit in process.links}
    guests: dict[Unit, list[Unit]] = {}
    hostless: dict[object, list[Unit]] = {}
    for unit in (unit for unit in units if unit not in linked):
        hosts = _hosts(unit, mains, principal, executables)
        suited = (host for host in hosts if family(host.first.arch) == family(unit.first.arch))
        if host := next(suited, None):
            guests.setdefault(host, []).append(unit)
        else:
            hostless.setdefault(_company(unit, units), []).append(unit)
    spare = [
        u for host, plugins in guests.items() for u in launched[host].add_roots(plugins, finder)
    ]
    loose = [Process() for _ in hostless]
    for process, members in zip(loose, hostless.values(), strict=True):
        spare += process.add_roots(members, finder)
    unused = [Process() for _ in spare]
    for process, unit in zip(unused, spare, strict=True):
        process.add_roots([unit], finder)
    others = [*loose, *(launched[unit] for unit in executables if unit not in principal)]
    others.sort(key=_class_count, reverse=True)
    return [*map(launched.__getitem__, principal), *others, *unused]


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


def _company(unit: Unit, units: list[Unit]) -> object:
    """A key that files without a host have in common if they share a process."""
    alone = all(other.origin is unit.origin for other in (units[0], units[-1]))
    if unit.first.member and alone:
        return unit  # archives that merely share a folder are not linked together
    platform = unit.first.platform if alone else None
    return family(unit.first.arch), platform, _is_static(unit) and alone
