"""`audit`: one report on what the binaries do."""

from collections.abc import Sequence
from typing import Unpack

from machoscope.analysis.calls.swizzles import Change
from machoscope.analysis.infer.program import CodeProgress
from machoscope.base.diagnostics import Diagnostic
from machoscope.base.errors import InputError
from machoscope.base.files import StrPath
from machoscope.base.text import listed
from machoscope.model.program import Program
from machoscope.workspace.code import Code
from machoscope.workspace.programs import Input, LoadOptions, Workspace, opened

from .changes import iter_launch_code, iter_swizzles, iter_system_categories
from .report import AuditReport
from .uses import Uses


def audit(
    *inputs: Input,
    dsyms: Sequence[StrPath] = (),
    code_progress: CodeProgress | None = None,
    **options: Unpack[LoadOptions],
) -> AuditReport:
    """What runs at launch, what is swizzled, and which APIs and URLs are used, with the places."""
    with opened(*inputs, **options) as workspace:
        code, report = Code(workspace, dsyms, code_progress, tolerated=True), AuditReport()
        for image in workspace.images:
            if not code.has_bytes(image):
                raise InputError(image.path, "a dump does not hold its code; give the binary")
            if why := code.why_unreadable(image):
                cause = f"its code cannot be read, as {why}; swizzles and call sites are missing"
                report.diagnostics.append(Diagnostic(image.path, cause))
        for program in workspace.programs:
            _audit_program(workspace, code, program, report)
        report.launch = list(dict.fromkeys(report.launch))
        report.swizzles = list(dict.fromkeys(report.swizzles))
        report.added_methods = list(dict.fromkeys(report.added_methods))
        report.sensitive_apis.sort(key=lambda used: (used.topic or "").lower())
        report.required_reason_apis.sort(key=lambda used: used.topic or "")
        return workspace.finish(report)


def _audit_program(workspace: Workspace, code: Code, program: Program, report: AuditReport) -> None:
    engine = workspace.engine(program)
    graph = code.graph(program.own_images)
    report.launch += iter_launch_code(engine, code)
    for swizzle in iter_swizzles(graph):
        (report.added_methods if swizzle.change is Change.ADD else report.swizzles).append(swizzle)
    if engine.registry.apple is None:
        workspace.notes.append("Apple's classes are not known, so no name is called private")
    elif unread := listed(program.libraries_not_given(), 3):
        workspace.notes.append(f"linked but not given, so their names seem private: {unread}")
    for image in (image for image in program.own_images if workspace.homes[image] is program):
        uses = Uses(engine, code, graph, image)
        report.system_categories += iter_system_categories(engine, image)
        report.sensitive_apis += uses.iter_sensitive()
        report.required_reason_apis += uses.iter_required_reasons()
        report.urls += uses.iter_urls()
        if engine.registry.apple:
            report.private_selectors += uses.iter_private_selectors()
            report.private_classes += uses.iter_private_classes()
