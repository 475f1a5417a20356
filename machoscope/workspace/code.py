"""The code of a workspace's images."""

from collections.abc import Iterator, Sequence

from machoscope.analysis.dataflow.code_section import CodeSection, can_read
from machoscope.analysis.dataflow.facts import Facts
from machoscope.analysis.infer.program import CodeProgress, ProgramCode
from machoscope.analysis.infer.sites import ImageSites
from machoscope.base.files import StrPath
from machoscope.formats.dsym.finder import DebugFiles, SourceLines
from machoscope.loading.mapped import space_of, spaces_of
from machoscope.model.image import Image
from machoscope.model.program import Program

from .programs import Workspace

UNCONVERGED = "the analysis of the function did not converge"


class Code:
    """Raises InputError for a dump, or for a dSYM that belongs to none of the images.

    A function that cannot be followed is a diagnostic, unless that is `tolerated`.
    `on_demand` is for a question about a few functions, and leaves the facts incomplete.
    With None for `dsyms`, none is looked for either.
    """

    def __init__(
        self,
        workspace: Workspace,
        dsyms: Sequence[StrPath] | DebugFiles | None = (),
        progress: CodeProgress | None = None,
        tolerated: bool = False,
        on_demand: bool = False,
    ) -> None:
        self._on_demand = on_demand
        self._tolerated = tolerated
        self._workspace = workspace
        self._progress = progress
        self._analysed: dict[Image, tuple[CodeSection, Facts]] = {}
        self._programs: dict[Program, ProgramCode] = {}
        self._sites: dict[Image, ImageSites] = {}
        debug_files = (
            dsyms if isinstance(dsyms, DebugFiles) else DebugFiles(dsyms or (), workspace.cache)
        )
        self._lines: dict[Image, SourceLines | None] = {}
        for image, program in workspace.homes.items():
            if space := spaces_of(program).get(image):
                uuid = None if dsyms is None else space.macho.uuid
                self._lines[image] = debug_files.lines_for(image.file, uuid)
        debug_files.refuse_unused()
        workspace.notes += debug_files.notes

    def sites(self, image: Image) -> ImageSites:
        if image not in self._sites:
            program = self._workspace.homes[image]
            if program not in self._programs:
                engine = self._workspace.engine(program)
                self._programs[program] = ProgramCode(
                    engine, self._analysed, self._progress, self._on_demand
                )
            inference = self._programs[program].inference(image)
            self._sites[image] = ImageSites(inference, self._lines[image])
            for start in () if self._tolerated else inference.facts.unconverged:
                inference.text.space.log.add(f"{UNCONVERGED}, so its sends are unknown", start)
        return self._sites[image]

    def lines_of(self, image: Image) -> SourceLines | None:
        return self._lines.get(image)

    def iter_unconverged(self) -> Iterator[tuple[Image, int]]:
        """Each such function of the images that have been analysed."""
        for image, (_, facts) in self._analysed.items():
            yield from ((image, start) for start in facts.unconverged)

    def has_bytes(self, image: Image) -> bool:
        return image in self._lines

    def why_unreadable(self, image: Image) -> str | None:
        """Why the image's code cannot be read, as a clause."""
        if not self.has_bytes(image):
            return "a dump does not hold it"
        return None if can_read(image) else f"it is {image.arch}"

    def iter_sites(self, image_name: str | None = None) -> Iterator[ImageSites]:
        """Images of other architectures get a diagnostic, or an error if there are no others."""
        images = self._workspace.images_named(image_name)
        none_can_be_read = not any(map(can_read, images))
        for image in images:
            if can_read(image) or none_can_be_read:
                yield self.sites(image)
            else:
                log = space_of(self._workspace.homes[image], image).log
                log.add(f"its {image.arch} code cannot be read")
