"""The nibs and storyboards that lie beside a workspace's code."""

from collections.abc import Iterator
from pathlib import PurePosixPath
from typing import NamedTuple

from msgspec.structs import replace

from machoscope.base.diagnostics import Diagnostic
from machoscope.base.errors import FormatError
from machoscope.base.files import read_at_most
from machoscope.formats.containers.layout import PROGRAM_BUNDLES
from machoscope.formats.containers.resources import ResourceKind, resource_kind
from machoscope.formats.nibs.graph import MAX_NIB_BYTES
from machoscope.formats.nibs.reader import Connection, Nib, read_nib
from machoscope.model.bundles import Resource
from machoscope.model.program import Program
from machoscope.runtime.registry import Registry

from .programs import Workspace

# What Interface Builder keeps for itself in a nib that is a folder.
_NOT_LOADED = ("classes.nib", "designable.nib", "info.nib")


class NibFile(NamedTuple):
    """`document` is the name of the nib or the storyboard that the file is part of."""

    path: str
    document: str
    nib: Nib
    connections: list[Connection]


def nibs_of(workspace: Workspace, program: Program) -> list[NibFile]:
    """Those in the program's bundle, or beside its libraries. Damage becomes a diagnostic."""
    read = {r: nib for r in _iter_resources(workspace, program) if (nib := _read(r, workspace))}
    storyboards: dict[PurePosixPath, _Storyboard] = {}
    for resource, nib in read.items():
        if _document(resource).suffix == ".storyboardc":
            storyboards.setdefault(_document(resource), _Storyboard()).add(nib)
    registry, files = workspace.engine(program).registry, []
    for resource, nib in read.items():
        document = _document(resource)
        if storyboard := storyboards.get(document):
            name = PurePosixPath(resource.location).relative_to(document).parts[0]
            connections = [
                storyboard.completed(c, name.removesuffix(".nib")) for c in nib.connections
            ]
        elif owner := _controller_named_like(document, nib, registry):
            connections = [
                replace(c, class_name=owner) if c.to_owner else c for c in nib.connections
            ]
        else:
            connections = list(nib.connections)
        files.append(NibFile(resource.path, document.name, nib, connections))
    return files


class _Storyboard:
    """What its nibs tell of one another's placeholders."""

    def __init__(self) -> None:
        self._owners: dict[str, str] = {}
        self._supplied: dict[str, set[str | None]] = {}

    def add(self, nib: Nib) -> None:
        self._owners |= nib.owners
        for placeholder, class_name in nib.supplied:
            self._supplied.setdefault(placeholder, set()).add(class_name)

    def completed(self, connection: Connection, nib_name: str) -> Connection:
        """With the class of its object. UIKit itself owns the nib of a scene, and each segue."""
        if connection.to_owner:
            owner = self._owners.get(nib_name) or connection.class_name or "UIStoryboardScene"
            return replace(connection, class_name=owner)
        classes = self._supplied.get(connection.placeholder or "", ())
        if len(classes) == 1 and None not in classes:
            return replace(connection, class_name=next(iter(classes)), to_owner=True)
        if connection.class_name is None and connection.name == "perform:":
            return replace(connection, class_name="UIStoryboardSegueTemplate")
        return connection


def _iter_resources(workspace: Workspace, program: Program) -> Iterator[Resource]:
    placements = list(filter(None, map(workspace.placement, program.own_images)))
    bundle = placements[0].bundle if placements else None
    if bundle and _first_program_in(workspace, bundle) is not program:
        return  # a helper tool does not load the nibs of the app around it
    for resource in workspace.iter_resources(program.own_images):
        location = PurePosixPath(resource.location)
        if resource_kind(location) is ResourceKind.NIB and location.name not in _NOT_LOADED:
            around = (str(p) for p in location.parents if p.suffix in PROGRAM_BUNDLES)
            if next(around, None) == bundle:
                yield resource


def _first_program_in(workspace: Workspace, bundle: str) -> Program | None:
    for program in workspace.programs:
        placement = workspace.placement(program.own_images[0])
        if placement and placement.bundle == bundle:
            return program
    return None


def _document(resource: Resource) -> PurePosixPath:
    location = PurePosixPath(resource.location)
    folders = (p for p in reversed(location.parents) if p.suffix in (".nib", ".storyboardc"))
    return next(folders, location)


def _read(resource: Resource, workspace: Workspace) -> Nib | None:
    try:
        with resource.open() as file:
            content = read_at_most(file, MAX_NIB_BYTES)
        nib = read_nib(content)
        # A folder may have the old format beside the keyed one, which is then the one that loads.
        if nib is None and not _has_keyed_twin(resource, workspace):
            workspace.unread_nibs.add(resource.path)
        return nib
    except (FormatError, OSError) as error:
        cause = getattr(error, "strerror", None) or error
        workspace.unreadable.append(Diagnostic(resource.path, f"unreadable nib: {cause}"))
        return None


def _has_keyed_twin(resource: Resource, workspace: Workspace) -> bool:
    twin = str(PurePosixPath(resource.location).with_name("keyedobjects.nib"))
    resources = workspace.iter_resources(workspace.images)
    return twin != resource.location and any(each.location == twin for each in resources)


def _controller_named_like(document: PurePosixPath, nib: Nib, registry: Registry) -> str | None:
    """An iOS nib does not name its owner, but a view controller loads the nib of its own name."""
    if not any(c.to_owner and c.name == "view" and not c.class_name for c in nib.connections):
        return None
    name = document.stem.partition("~")[0]
    named = [cls for cls in registry.iter_classes() if str(cls).rpartition(".")[2] == name]
    if len(named) == 1 and any(cls.name == "UIViewController" for cls in named[0].iter_chain()):
        return named[0].name
    return None
