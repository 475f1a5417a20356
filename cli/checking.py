"""One run of `check`: load, judge, compare with the baseline, report."""

from importlib import import_module
from os.path import exists, realpath

from machoscope.base.files import refuse_to_replace, write_atomically
from machoscope.base.text import counted
from machoscope.checks import baseline as baselines
from machoscope.checks.findings import RANKS, Finding
from machoscope.checks.run import check, validate
from machoscope.errors import InputError
from machoscope.loader.load import load
from machoscope.model.program import Image
from machoscope.model.resolution import method_name

from . import documents, exits, output
from .render.findings import iter_findings
from .session import Session


def _members(session: Session, path: str) -> list[Image]:
    archive = load(path, arch=session.programs[0].images[0].arch)
    if archive.unreadable:  # its categories cannot all be known
        raise InputError(archive.unreadable[0].image, archive.unreadable[0].message)
    if any(image.file_type != "object" for image in archive.images):
        raise InputError(path, "not a static library; give a linked image as a PATH")
    return list(archive.images)


def _note_unread_libraries(session: Session) -> None:
    """Those of the system are never expected; the program's own are part of what is checked."""
    unread = {
        dependency.name.rpartition("/")[2]: None
        for program in session.programs
        for image in program.own_images
        for dependency in image.dependencies
        if dependency.is_bundled and dependency.name not in program.libraries.get(image, ())
    }
    if names := list(unread):
        listed = ", ".join(names[:5]) + f" and {len(names) - 5} more" * (len(names) > 5)
        output.note(f"linked but not given, and so not checked: {listed}")


def _describe(entry: Finding) -> str:
    name = entry.selector or entry.class_name
    if entry.selector and entry.class_name:
        name = method_name(entry.kind or "instance", entry.class_name, entry.selector)
    return f"{entry.rule} of {name}" + (f" ({entry.detail})" if entry.detail else "")


def run_check(
    session: Session,
    paths: list[str],
    style: str,
    fail_on: str | None,
    archives: tuple[str, ...],
    baseline: str | None,
    write_baseline: str | None,
    destination: str | None,
) -> int:
    config, settings = session.config, session.config.settings.check
    validate(config)
    libraries = [*archives, *config.paths(settings.archives)]
    baseline = (
        None if write_baseline else baseline or next(iter(config.paths(settings.baseline)), None)
    )
    for written in filter(None, (write_baseline, destination)):
        refuse_to_replace(written, [*paths, *libraries, *filter(None, (baseline, config.path))])
    if write_baseline and destination and realpath(write_baseline) == realpath(destination):
        raise InputError(destination, "the report would replace the baseline; name two files")
    if baseline and not exists(baseline):
        raise InputError(baseline, f"no such baseline; make it with --write-baseline {baseline}")
    known = baselines.read_baseline(baseline) if baseline else []
    session.diagnostics_are_findings = True
    runtimes = list(map(session.runtime, session.load(*paths)))
    if len(runtimes) > 1:
        names = ", ".join(runtime.program.images[0].name for runtime in runtimes)
        output.note(f"checked as {len(runtimes)} separate programs: {names}")
    _note_unread_libraries(session)
    outcome = check(runtimes, settings, [m for path in libraries for m in _members(session, path)])
    if write_baseline and not session.diagnostics:
        write_atomically(write_baseline, baselines.encode_baseline(outcome.findings))
        output.note(f"wrote {counted(len(outcome.findings), 'finding')} to {write_baseline}")
        known = outcome.findings
    elif write_baseline:
        output.warning(f"{write_baseline} is not written, because the load is partial")
    findings, accepted, stale = baselines.compare(outcome.findings, known)
    for entry in stale:
        output.note(f"stale in {baseline}: {_describe(entry)}")
    for ignore in outcome.unused_ignores:
        output.note(f"an ignore of {ignore.rule} matches nothing: {ignore.reason}")
    failing = [f for f in findings if RANKS[f.severity] >= RANKS[fail_on or settings.fail_on]]
    silenced = {"ignored": len(outcome.ignored), "in the baseline": len(accepted)}
    lines = iter_findings(findings, len(session.images), silenced)
    report: bytes | None = None
    if style == "json":
        content = {
            "findings": findings,
            "ignored": outcome.ignored,
            "baselined": accepted,
            "stale": stale,
        }
        report = documents.encode(documents.versioned(session.diagnostics, **content))
    elif style != "text":
        report = import_module(f".reports.{style}", __package__).render(findings, failing)
    if destination:
        shown = list(lines)
        text = "".join(f"{output.plain(line)}\n" for line in shown).encode()
        write_atomically(destination, text if report is None else report)
        output.show(shown)
    elif report is None:
        output.show(lines)
    else:
        output.write(report)
    return exits.NEGATIVE if failing else exits.UNDETERMINED * bool(session.diagnostics)
