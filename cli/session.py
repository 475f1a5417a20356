"""What one run of a command has loaded."""

from collections.abc import Iterator, Sequence
from typing import Any

from machoscope.api.runtime import Runtime, engine_of
from machoscope.base.diagnostics import Diagnostic
from machoscope.base.text import counted, near_names
from machoscope.errors import UnknownNameError
from machoscope.loader.load import load_all
from machoscope.model.program import Image, Program, unknown_class
from machoscope.runtime.classes import RuntimeClass
from machoscope.runtime.registry import Registry
from machoscope.store.config import find_config

from . import documents, exits, output

_MOST_WARNINGS = 20


class Session:
    def __init__(
        self,
        as_json: bool,
        arch: str | None,
        platform: str | None,
        more: Sequence[str],
        sysroot: str | None,
        sdks: Sequence[str],
        config_path: str | None,
    ) -> None:
        self.as_json = as_json
        self.config = config = find_config(config_path)
        self.arch = arch
        self.platform = platform
        self.programs: list[Program] = []
        self.run_hooks = False
        self.diagnostics_are_findings = False
        self._more = more
        self._sysroot = sysroot or next(iter(config.paths(config.settings.sysroot)), None)
        self._sdks = sdks or config.paths(config.settings.sdk)
        self._runtimes: dict[Program, Runtime] = {}
        self._classes: dict[str, tuple[Runtime, RuntimeClass]] = {}

    def configured_binaries(self) -> list[str]:
        """The config's architecture and platform describe its own binaries, and no others."""
        settings = self.config.settings
        if settings.binaries:
            self.arch, self.platform = (
                self.arch or settings.arch,
                self.platform or settings.platform,
            )
        return self.config.paths(settings.binaries)

    def load_or_restore(self, path: str) -> list[Program]:
        from machoscope.loader.restore import is_dump, restore

        if not is_dump(path):
            return self.load(path)
        restored = restore(path, self._sdks)
        self.programs += restored
        return restored

    def load(self, *paths: str) -> list[Program]:
        with output.progress() as progress:
            loaded = load_all(
                *paths,
                *self._more,
                arch=self.arch,
                platform=self.platform,
                sysroot=self._sysroot,
                sdks=self._sdks,
                progress=progress,
            )
        for message in loaded[0].notes:
            output.note(message)
        self.programs += loaded
        return loaded

    @property
    def images(self) -> list[Image]:
        """The images that were given, each once however many programs share it."""
        return list(dict.fromkeys(i for program in self.programs for i in program.own_images))

    def runtime(self, program: Program) -> Runtime:
        if program not in self._runtimes:
            self._runtimes[program] = Runtime(program, run_hooks=self.run_hooks)
        return self._runtimes[program]

    def registry(self, program: Program) -> Registry:
        return engine_of(self.runtime(program)).registry

    @property
    def registries(self) -> list[Registry]:
        return list(map(self.registry, self.programs))

    def images_named(self, name: str | None) -> list[Image]:
        chosen = [i for i in self.images if name in (None, i.path, i.name, i.member)]
        if not chosen:
            names = [image.name for image in self.images]
            raise UnknownNameError(f"no image {name}", near_names(name or "", names))
        return chosen

    def report_cycles(self) -> None:
        for program in self.programs:
            self.registry(program).report_cycles()

    def find_class(self, name: str, image: str | None = None) -> tuple[Runtime, RuntimeClass]:
        """From the first program that defines the class, else the first that knows of it."""
        if name not in self._classes:
            self._classes[name] = self._search_programs(name, image)
        return self._classes[name]

    def _search_programs(self, name: str, image: str | None) -> tuple[Runtime, RuntimeClass]:
        defining = [program for program in self.programs if program.classes_named(name)]
        refusal = None
        for program in defining or self.programs:
            try:
                cls = self.runtime(program).get_class(name, image)
            except UnknownNameError as error:
                refusal = error
                continue
            if program is not self.programs[0]:
                output.note(f"{name} is in the separate program {program.images[0].file}")
            return self.runtime(program), cls
        if defining and refusal:
            raise refusal
        raise unknown_class(name, self.images, bool(self.diagnostics))

    @property
    def diagnostics(self) -> list[Diagnostic]:
        return list(dict.fromkeys(d for program in self.programs for d in program.diagnostics))

    def print_json(self, **content: Any) -> None:
        def iter_diagnostics() -> Iterator[Diagnostic]:
            yield from self.diagnostics  # asked for last, since writing the content may add some

        documents.write(documents.versioned(iter_diagnostics(), **content))

    def report_diagnostics(self) -> None:
        diagnostics = [] if self.diagnostics_are_findings else self.diagnostics
        for diagnostic in diagnostics[:_MOST_WARNINGS]:
            output.warning(str(diagnostic))
        if len(diagnostics) > _MOST_WARNINGS:
            rest = counted(len(diagnostics) - _MOST_WARNINGS, "more problem")
            output.warning(f"and {rest}; --json lists them")

    def exit_code(self, code: int | None) -> int:
        """No answer from a partly read file is certain."""
        partial = self.diagnostics and not self.diagnostics_are_findings
        return exits.UNDETERMINED if partial else code or exits.SUCCESS
