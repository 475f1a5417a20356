"""Load every slice of the inputs, one architecture and platform at a time."""

import os
from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from machoscope.base.diagnostics import Diagnostic
from machoscope.base.errors import InputError
from machoscope.model.architectures import BIG_ENDIAN, default_architecture
from machoscope.model.bundles import Variant
from machoscope.model.image import Image
from machoscope.model.program import Program

from .programs import Input, LoadOptions, Workspace, chosen_slice, opened

_SECOND_ON_A_MAC = "x86_64"


class Load(NamedTuple):
    """One load. Its `fresh` images are the slices that no earlier load had."""

    workspace: Workspace
    fresh: list[Image]

    @property
    def outline(self) -> list[tuple[str, str, bool]]:
        """The path and the architecture of each image, and whether it is fresh."""
        fresh = set(self.fresh)
        return [(image.path, image.arch, image in fresh) for image in self.workspace.images]


def _is_a_mac_app(given: Input) -> bool:
    return isinstance(given, str | os.PathLike) and Path(given, "Contents", "MacOS").is_dir()


class Variants:
    """The loads that cover the inputs, as far as `arch` and `platform` leave a choice.

    Once they have all been made, `unreadable` has what stopped any, and `left_out` the
    architectures of each file that none has read.
    """

    def __init__(self, inputs: Sequence[Input], options: LoadOptions) -> None:
        self._inputs = inputs
        self._options = options
        self._arch, self._platform = chosen_slice(inputs, options)
        self._is_loaded = any(isinstance(given, Program) for given in inputs)
        self._slices: dict[str, dict[str, bool]] = {}  # by file, whether each was read
        self._seen: set[tuple[str, str]] = set()
        self.unreadable: list[Diagnostic] = []

    def iter_loads(self, stack: ExitStack) -> Iterator[Load]:
        """The usual load first. The `stack` gives its notes to any error."""
        variant = None if self._arch else Variant()
        first = stack.enter_context(opened(*self._inputs, variant=variant, **self._options))
        yield self._load_of(first)
        if self._arch or self._is_loaded:
            return
        yield from self._iter_other_slices(first, None)
        read = {image.platform for image in first.images}
        for platform in first.platforms if not self._platform and len(first.platforms) > 1 else ():
            is_done = read == {platform}
            if not is_done and (workspace := self._open(Variant(platform=platform))):
                yield self._load_of(workspace)
                yield from self._iter_other_slices(workspace, platform)

    def likely_second(self, stack: ExitStack) -> Load | None:
        """The second load. That of a Mac app is guessed, which spares making the first."""
        is_a_mac_app = len(self._inputs) == 1 and _is_a_mac_app(self._inputs[0])
        workspace = self._open(Variant(_SECOND_ON_A_MAC)) if is_a_mac_app else None
        if workspace is None:
            return next(islice(self.iter_loads(stack), 1, None), None)
        fresh = [i for i in workspace.images if i.arch == _SECOND_ON_A_MAC and len(i.slices) > 1]
        return Load(workspace, fresh) if fresh else None

    def _iter_other_slices(self, first: Workspace, platform: str | None) -> Iterator[Load]:
        files, tried = dict.fromkeys(image.file for image in first.images), {*BIG_ENDIAN}
        while True:
            slices = (each for file in files for each in self._slices[file].items())
            left = [arch for arch, was_read in slices if not was_read and arch not in tried]
            if not left:
                return
            tried.add(arch := default_architecture(left))
            if workspace := self._open(Variant(arch, platform)):
                yield self._load_of(workspace)

    def _open(self, variant: Variant) -> Workspace | None:
        try:
            with opened(*self._inputs, variant=variant, **self._options) as workspace:
                return workspace
        except InputError as error:
            where = variant.arch or variant.platform
            self.unreadable.append(Diagnostic(error.path, f"for {where}: {error.cause}"))
            return None

    def _load_of(self, workspace: Workspace) -> Load:
        fresh = [i for i in workspace.images if (i.path, i.arch) not in self._seen]
        for image in fresh:
            self._seen.add((image.path, image.arch))
            stated = dict.fromkeys((arch for arch, _, _ in image.slices), False)
            self._slices.setdefault(image.file, stated)[image.arch] = True
        return Load(workspace, fresh)

    @property
    def left_out(self) -> list[tuple[str, str]]:
        """Each file and architecture. What the caller has chosen against does not count."""
        if self._arch or self._platform:
            return []
        listed = ((file, *each) for file, slices in self._slices.items() for each in slices.items())
        return [(file, arch) for file, arch, was_read in listed if not was_read]
