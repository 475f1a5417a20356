"""A report together with the files that it is about."""

from functools import cached_property

from machoscope.analysis.infer.program import CodeProgress
from machoscope.analysis.infer.sites import DecidedSend, ImageSites
from machoscope.formats.crash_reports.parsed import Parsed
from machoscope.formats.dsym.finder import DebugFiles
from machoscope.model.locations import Place
from machoscope.model.program import Program
from machoscope.workspace.code import Code
from machoscope.workspace.programs import Workspace

from .frames import CrashFrame, iter_frames
from .images import Matching
from .suspects import sends_before


class Scene:
    """A parsed report, with the images, the code and the dSYMs that can explain it."""

    def __init__(
        self, parsed: Parsed, workspace: Workspace, dsyms: DebugFiles, progress: CodeProgress | None
    ) -> None:
        self.parsed = parsed
        self.workspace = workspace
        self._dsyms = dsyms
        self._progress = progress
        self._lines = {
            image.uuid: lines
            for image in dict.fromkeys(frame.image for frame in parsed.frames)
            if image and image.uuid and (lines := dsyms.given_lines(image.name, image.uuid))
        }
        self.code = Code(workspace, dsyms, progress, tolerated=True, on_demand=True)
        self.matching = Matching(parsed, workspace, self.code)

    def frames(self) -> list[CrashFrame]:
        """The backtrace, symbolicated with the slides that are known so far."""
        return list(iter_frames(self.parsed, self.matching, self.code, self._lines))

    @cached_property
    def program(self) -> Program:
        """The program that crashed, by its matched images: an app and its extensions share some."""
        matched = set(self.matching.slides) | self.matching.other_builds
        return max(self.workspace.programs, key=lambda p: len(matched.intersection(p.images)))

    def place_of(self, index: int) -> Place | None:
        """Where a frame is, if that is in code that can be read."""
        place = self.matching.place_of(self.parsed.frames[index].address)
        return place if place and not self.code.why_unreadable(place.image) else None

    def last_call(self, start: int = 0) -> tuple[ImageSites, DecidedSend] | None:
        """The send with which the app last left its own code, from a frame on."""
        for index in range(start, len(self.parsed.frames)):
            if place := self.place_of(index):
                sites = self.code.sites(place.image)
                sends = sends_before(sites, place.address)
                return (sites, sends[-1]) if sends else None
        return None

    def senders_of(self, selector: str) -> list[ImageSites]:
        """The whole analysis of each image that names the selector, which takes much longer."""
        code = Code(self.workspace, self._dsyms, self._progress, tolerated=True)
        images = (i for i in self.program.own_images if not code.why_unreadable(i))
        return [code.sites(image) for image in images if selector in image.selector_refs]
