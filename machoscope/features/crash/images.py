"""Match the images of a report with the files that were given, and take the slide away."""

from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, suppress

from machoscope.base.diagnostics import Diagnostic
from machoscope.base.errors import InputError
from machoscope.formats.crash_reports.parsed import Parsed, StackFrame
from machoscope.model.image import Image
from machoscope.model.locations import Place
from machoscope.workspace.code import Code
from machoscope.workspace.programs import Input, LoadOptions, Workspace, opened
from machoscope.workspace.symbolication import extents_of

PAGE = 0x1000
_PLATFORMS = ("ios-simulator", "macos", "ios-maccatalyst", "tvos", "tvos-simulator")


def opened_for(
    parsed: Parsed, inputs: Sequence[Input], options: LoadOptions
) -> AbstractContextManager[Workspace]:
    """The inputs, in the slice and for the platform that have the report's UUIDs."""
    uuids = {image.uuid for image in parsed.images} - {None}
    stated = [image.arch for image in parsed.images if not image.is_apples and image.arch]
    arch = next(iter(stated), parsed.arch)
    fallback = None
    choices: list[LoadOptions] = [{"arch": options.get("arch") or arch}, {}]
    for choice in choices:
        with suppress(InputError), opened(*inputs, **(options | choice)) as workspace:
            if not uuids or any(e.uuid in uuids for e in extents_of(workspace).values()):
                return opened(*workspace.programs)
            if fallback is None:
                fallback = workspace
                choices += _iter_other_choices(workspace, arch, options)
    return opened(*fallback.programs) if fallback else opened(*inputs, **options)


def _iter_other_choices(
    workspace: Workspace, arch: str | None, options: LoadOptions
) -> Iterator[LoadOptions]:
    first = workspace.images[0]
    if not options.get("arch"):
        yield from (LoadOptions(arch=other) for other, _, _ in first.slices if other != first.arch)
    if not options.get("platform") and ".xcframework/" in first.file:
        yield from (LoadOptions(arch=options.get("arch") or arch, platform=p) for p in _PLATFORMS)


class Matching:
    """Pairs a report's images with the given ones. `slides` has each one's slide, where known."""

    def __init__(self, parsed: Parsed, workspace: Workspace, code: Code) -> None:
        self._workspace = workspace
        self._code = code
        self._extents = extents_of(workspace)
        self._by_uuid = {e.uuid: image for image, e in reversed(self._extents.items()) if e.uuid}
        self._by_name = {image.name: image for image in reversed(self._extents)}
        self._unverified: dict[Image, None] = {}
        self.other_builds: set[Image] = set()
        self.slides: dict[Image, int] = {}
        for loaded in parsed.images:
            if image := self._by_uuid.get(loaded.uuid or ""):
                self.slides[image] = loaded.base - self._extents[image].base
        for loaded in parsed.images:
            namesake = self._by_name.get(loaded.name)
            if loaded.uuid and namesake and namesake not in self.slides and not loaded.is_apples:
                own = self._extents[namesake].uuid or "no UUID"
                self._refuse(namesake, f"the report has {loaded.uuid}, and this file has {own}")
        for frame in parsed.frames:
            self._learn_slide(frame)
        for image in self._unverified.keys() - self.other_builds:
            workspace.notes.append(
                f"the report has no UUID for {image.name}, so {image.path} is taken on trust"
            )

    def _refuse(self, image: Image, why: str) -> None:
        self.other_builds.add(image)
        self.slides.pop(image, None)
        message = f"it is another build: {why}; its frames are not named"
        self._workspace.unreadable.append(Diagnostic(image.path, message))

    def _learn_slide(self, frame: StackFrame) -> None:
        """A log has no list of images, but tells how far into an image or a function a frame is."""
        image = self._by_name.get(frame.image_name or "")
        if image is None or frame.address is None or (frame.image and frame.image.uuid):
            return
        if image in self.other_builds or (image in self.slides and image not in self._unverified):
            return
        if frame.offset is not None:
            unslid = [self._extents[image].base + frame.offset]
        else:
            starts = self._starts_of(image, frame.symbol) if frame.symbol else []
            unslid = [start + (frame.symbol_offset or 0) for start in starts]
        slides = [frame.address - at for at in unslid if (frame.address - at) % PAGE == 0]
        if slides and self.slides.setdefault(image, slides[0]) in slides:
            self._unverified[image] = None
        elif unslid and frame.symbol_offset is not None:
            self._refuse(image, f"the log has {frame.symbol} at another place")

    def _starts_of(self, image: Image, name: str) -> list[int]:
        """The functions that a log may call so. It drops a symbol's first underscore."""
        if name.endswith("mh_execute_header"):
            return [self._extents[image].base]
        names = self._code.names(image)
        return [s for s, _ in names.iter_sizes() if names.symbol_of(s) in (name, f"_{name}")]

    def place_of(self, address: int | None) -> Place | None:
        """Take the slide off an address of the process, if it is in a matched image's code."""
        for image, slide in self.slides.items():
            _, base, size = self._extents[image]
            if address is not None and 0 <= address - slide - base < size:
                return Place(image, address - slide)
        return None
