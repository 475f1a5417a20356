"""An image imports a class, function or variable that its embedded library does not export."""

from collections.abc import Iterator

from msgspec.structs import replace

from machoscope.features.check.context import Context, Rule
from machoscope.features.check.findings import Finding, Severity
from machoscope.features.check.places import placed, sender_at
from machoscope.model.demangling import readable_name
from machoscope.model.image import Image
from machoscope.model.linking import CLASS_SYMBOL, IVAR_SYMBOL, METACLASS_SYMBOL
from machoscope.workspace.linking import (
    Bind,
    iter_unexported,
    launched_images,
    loads_lazily,
)

_PARTS_OF_A_CLASS = (METACLASS_SYMBOL, IVAR_SYMBOL, "_OBJC_EHTYPE_$_")


def _without_parts(missing: dict[Bind, Image]) -> list[Bind]:
    """A lost class takes its metaclass and its ivars along, and is still one fault."""
    symbols = {bind.symbol for bind in missing}
    kept = []
    for bind in missing:
        owner = bind.symbol.partition("_$_")[2].partition(".")[0]
        if not (bind.symbol.startswith(_PARTS_OF_A_CLASS) and CLASS_SYMBOL + owner in symbols):
            kept.append(bind)
    return sorted(kept, key=lambda bind: bind.symbol)


def _finding(image: Image, bind: Bind, library: Image, launched: set[Image]) -> Finding:
    class_name, what = None, bind.symbol
    if bind.symbol.startswith(CLASS_SYMBOL):
        class_name = bind.symbol.removeprefix(CLASS_SYMBOL)
        what = f"the class {readable_name(class_name)}"
    severity = Severity.ERROR
    message = f"{image.name} imports {what}, which {library.name} does not export"
    if not launched:
        severity, message = Severity.NOTE, f"{message}; the app was not given"
    elif image not in launched:
        severity, message = Severity.WARNING, f"{message}; nothing loads {image.name} at launch"
    elif loads_lazily(image, bind.library):
        severity, message = Severity.WARNING, f"{message}; it is bound on its first use"
    return Finding(
        severity=severity,
        message=message,
        class_name=class_name,
        detail=bind.symbol,
        images=(image.path, library.path),
    )


def _iter_placed(context: Context, image: Image, findings: list[Finding]) -> Iterator[Finding]:
    # Analysis is slow, so only a fault pays for it.
    faulty = any(finding.severity is not Severity.NOTE for finding in findings)
    sites = context.sites_of(image) if faulty else None
    for finding in findings:
        if sites and (addresses := sites.uses_of_import(finding.detail or "")):
            message = f"{finding.message}; first used by {sender_at(sites, addresses[0])}"
            yield placed(replace(finding, message=message), sites, addresses[0])
        else:
            yield finding


def _find(context: Context) -> Iterator[Finding]:
    launched = launched_images(context.program)
    for image in context.program.own_images:
        unexported = iter_unexported(context.program, image)
        missing = {bind: library for bind, library in unexported if not bind.weak}
        findings = [_finding(image, b, missing[b], launched) for b in _without_parts(missing)]
        yield from _iter_placed(context, image, findings)


RULE = Rule(
    "missing-symbol",
    __doc__,
    "Embed the release of the library that it was linked against, or relink.",
    _find,
)
