"""Apply the rules to every slice of the inputs."""

import pickle
from collections.abc import Sequence
from contextlib import ExitStack
from functools import partial
from itertools import chain

from msgspec.structs import replace

from machoscope.analysis.infer.program import CodeProgress
from machoscope.base.diagnostics import Diagnostic
from machoscope.base.errors import InputError
from machoscope.base.files import StrPath
from machoscope.base.workers import Errand
from machoscope.formats.containers.inventory import is_worth_a_helper
from machoscope.formats.dsym.finder import DebugFiles
from machoscope.formats.stored.config import CheckSettings
from machoscope.loading.load import load_all
from machoscope.model.bundles import Variant
from machoscope.model.image import Image
from machoscope.model.linking import FileType
from machoscope.queries.findings.finding import Finding, Severity
from machoscope.queries.findings.report import Unchecked
from machoscope.workspace.code import Code
from machoscope.workspace.programs import Input, LoadOptions, config_of
from machoscope.workspace.variants import Load, Variants

from .context import Context
from .coverage import Coverage
from .rules import RULES, malformed_metadata
from .settings import as_configured
from .slices import SliceFindings


class SliceRun:
    """One run over all slices. `workspace`, the first load, gathers all notes and diagnostics."""

    def __init__(self, variants: Variants, stack: ExitStack, settings: CheckSettings) -> None:
        self._variants = variants
        self._settings = settings
        self._loads = variants.iter_loads(stack)
        self._first = next(self._loads)
        self.workspace = self._first.workspace
        self.coverage = Coverage(settings)
        self.paths: set[str] = set()

    def check_all(
        self,
        archives: Sequence[StrPath],
        dsyms: Sequence[StrPath],
        progress: CodeProgress | None,
        second_slice: Errand | None,
    ) -> tuple[list[Finding], list[Unchecked]]:
        """Run the rules on each slice, and return the merged findings and what went unchecked."""
        workspace, findings, archs = self.workspace, SliceFindings(), dict[str, None]()
        debug_files = DebugFiles(dsyms, workspace.cache)
        self.coverage.add_inputs(self._first)
        damage: list[Diagnostic] = []
        for number, load in enumerate(chain([self._first], self._loads)):
            if load.fresh:
                arch, is_first = load.fresh[0].arch, load is self._first
                members = [m for path in archives for m in _archive_members(path, arch, is_first)]
                code = Code(load.workspace, debug_files, progress, tolerated=True)
                contexts = _contexts_of(load, self._settings, members, code)
                found = _helped_with(load, second_slice) if second_slice and number == 1 else None
                if found is None:
                    found = _apply_rules(contexts, self._settings)
                findings.add(load, code, found)
                self.coverage.add(load, code, contexts)
                code.keep()
                self.paths.update(image.path for image in load.fresh)
                archs.update(dict.fromkeys(image.arch for image in load.fresh))
            damage += load.workspace.diagnostics
        workspace.unreadable += (*damage, *self._variants.unreadable)
        workspace.notes += debug_files.notes
        if any(len(image.slices) > 1 for image in workspace.images) and len(archs) > 1:
            workspace.notes.append(f"checked {', '.join(archs)} (--arch chooses one)")
        found = findings.merged()
        # A slice that could not be loaded at all has met no rule.
        reported = {finding.detail for finding in found}
        unreported = (d for d in workspace.diagnostics if str(d) not in reported)
        found += map(malformed_metadata.finding_of, unreported)
        return found, self.coverage.finish(self._variants.left_out)


def send_for_second_slice(
    inputs: Sequence[Input],
    options: LoadOptions,
    archives: Sequence[StrPath],
    dsyms: Sequence[StrPath],
) -> Errand | None:
    """Have a helper apply the rules to a large input's second slice, if it proves to have one."""
    if options.get("arch") or archives or not any(map(is_worth_a_helper, inputs)):
        return None
    return Errand(partial(_check_second_slice, inputs, options | {"progress": None}, dsyms))


def _check_second_slice(
    inputs: Sequence[Input], options: LoadOptions, dsyms: Sequence[StrPath]
) -> bytes | None:
    """Its findings. Anything more to tell, such as damage, the first process has to meet."""
    settings = config_of(options).settings.check
    with ExitStack() as stack:
        load = Variants(inputs, options).likely_second(stack)
        if load is None:
            return None
        workspace = load.workspace
        code = Code(workspace, dsyms, tolerated=True)
        found = _apply_rules(_contexts_of(load, settings, (), code), settings)
        code.keep()
        has_more = workspace.diagnostics or workspace.unread_nibs or any(code.iter_unconverged())
        return None if has_more else pickle.dumps((load.outline, found))


def _helped_with(load: Load, errand: Errand) -> list[Finding] | None:
    """The helper's findings, if it has checked this very load."""
    answer = errand.result()
    outline, found = pickle.loads(answer) if answer else (None, None)
    return found if outline == load.outline else None


def _archive_members(path: StrPath, arch: str, is_first: bool) -> tuple[Image, ...]:
    """Those of a static library. It has to have the first slice, and may lack any other."""
    archive = load_all(path, arch=arch if is_first else None, variant=Variant(arch))[0]
    if archive.unreadable:  # its categories cannot all be known
        raise InputError(archive.unreadable[0].image, archive.unreadable[0].message)
    if any(image.file_type != FileType.OBJECT for image in archive.images):
        raise InputError(path, "not a static library; give a linked image as a PATH")
    return tuple(image for image in archive.images if is_first or image.arch == arch)


def _contexts_of(
    load: Load, settings: CheckSettings, archives: Sequence[Image], code: Code
) -> list[Context]:
    """One for each program with a slice that no earlier load had."""
    workspace, fresh = load.workspace, set(load.fresh)
    # Damage weakens verdicts, so all of it is found before the first one.
    workspace.read_everything()
    for member in archives:
        member.read_everything()
    engines = (e for e in workspace.engines if not fresh.isdisjoint(e.program.images))
    return [Context(engine, workspace, settings, archives, code) for engine in engines]


def _apply_rules(contexts: Sequence[Context], settings: CheckSettings) -> list[Finding]:
    findings: dict[object, Finding] = {}
    for rule in RULES.values():
        if settings.severity.get(rule.name) == "off":
            continue
        for context in contexts[:1] if rule.once else contexts:
            for found in rule.find(context):
                finding = as_configured(found, rule, settings)
                place = finding.images, finding.function
                findings.setdefault((finding.identity, place), finding)
    return _without_repeats(list(findings.values()))


def _without_repeats(findings: list[Finding]) -> list[Finding]:
    """One finding for one fault: that of the rule which tells the cause."""
    causes: dict[tuple[str, str | None], list[Finding]] = {}
    for finding in (finding for finding in findings if finding.severity is not Severity.NOTE):
        causes.setdefault((finding.rule, finding.selector), []).append(finding)
    repeats: set[Finding] = set()
    places: dict[Finding, Finding] = {}
    for finding in findings:
        for rule in RULES[finding.rule].defers_to:
            for cause in causes.get((rule, finding.selector), ()):
                repeats.add(finding)
                if finding.class_name in (None, cause.class_name):
                    places.setdefault(cause, finding)
    kept = []
    for finding in (finding for finding in findings if finding not in repeats):
        if at := places.get(finding):
            message = f"{finding.message} (sent by {at.function or 'code'} at {at.address:#x})"
            place = {"address": at.address, "function": at.function, "source": at.source}
            kept.append(replace(finding, message=message, **place))
        else:
            kept.append(finding)
    return kept
