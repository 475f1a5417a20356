"""Name the code at an address, with a dSYM or without."""

from typing import NamedTuple

from machoscope.analysis.dataflow.function_names import FunctionNames
from machoscope.formats.dsym.lines import SourceLines
from machoscope.loading.mapped import space_of, spaces_of
from machoscope.model.demangling import readable_function
from machoscope.model.image import Image
from machoscope.model.linking import FileType
from machoscope.model.source import Source

from .code import Code
from .programs import Workspace


class Named(NamedTuple):
    """The function around an address. `within` is what makes it, if it is an unnamed block's."""

    function: str | None = None
    start: int | None = None
    within: str | None = None
    source: Source | None = None


class Extent(NamedTuple):
    """What a crash report knows an image by, and where it would lie with no slide."""

    uuid: str | None
    base: int
    text_size: int


def named_by_dsym(lines: SourceLines, address: int) -> Named:
    start, name = lines.function_at(address) or (None, None)
    return Named(name and readable_function(name), start, None, lines.at(address))


class Symbolicator:
    def __init__(self, workspace: Workspace, code: Code) -> None:
        self._workspace = workspace
        self._code = code
        self._names: dict[Image, FunctionNames] = {}

    def _names_of(self, image: Image) -> FunctionNames:
        if image not in self._names:
            self._names[image] = FunctionNames(image, space_of(self._workspace.homes[image], image))
        return self._names[image]

    def name(self, image: Image, address: int) -> Named:
        lines = self._code.lines_of(image)
        if lines and (named := named_by_dsym(lines, address)).function:
            return named
        names = self._names_of(image)
        start = names.start_of(address)
        if start is None:
            return Named()
        name, within = names.name_of(start), None
        if name is None and not self._code.why_unreadable(image):
            within = self._code.sites(image).names_at(address)[1]
        return Named(name and readable_function(name), start, within and readable_function(within))

    def starts_of(self, image: Image, name: str) -> list[int]:
        """The functions that a log may call so. It drops a symbol's first underscore."""
        if name.endswith("mh_execute_header"):
            return [extents_of(self._workspace)[image].base]
        names = self._names_of(image)
        return [s for s, _ in names.iter_sizes() if names.name_of(s) in (name, f"_{name}")]


def extents_of(workspace: Workspace) -> dict[Image, Extent]:
    """Of the images that a process can hold. A dump and an object file have none."""
    extents = {}
    for image, program in workspace.homes.items():
        if image.file_type != FileType.OBJECT and (space := spaces_of(program).get(image)):
            macho = space.macho
            size = next((s.size for s in macho.segments if s.name == "__TEXT"), 0)
            extents[image] = Extent(macho.uuid, macho.base_address, size)
    return extents
