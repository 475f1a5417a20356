"""`machoscope audit`: its options and its output."""

from collections.abc import Iterator, Sequence

import click

import machoscope
from machoscope.base.text import counted, file_name, listed
from machoscope.features.audit.report import AuditReport, Swizzle, SystemCategory, Used
from machoscope.model.demangling import readable_name
from machoscope.model.locations import CodeLocation
from machoscope.workspace.programs import LoadOptions

from . import output, results
from .options import dsym_option, loads, path_argument
from .output import DIM, HEADING, NAME, UNSURE, Line, Span
from .progress import PROGRESS
from .render.places import source_text

_MOST_ITEMS = 40
_MOST_METHODS = 4
_VERBS = {"exchange": "is exchanged with", "replace": "is replaced by", "add": "gets the code of"}

_Item = list[Line]


@click.command("audit")
@path_argument
@click.option("--all", "in_full", is_flag=True, help="Print every item and every call site.")
@dsym_option
@loads
def command(
    load: LoadOptions, as_json: bool, path: str, in_full: bool, dsyms: tuple[str, ...]
) -> int:
    """Report launch code, swizzles, sensitive APIs and URLs.

    \b
    Example:
      machoscope audit Vendor.xcframework
    """
    report = machoscope.audit(path, dsyms=dsyms, code_progress=PROGRESS.update_code, **load)
    return results.present(
        report, as_json, results.content_of(report), _iter_audit(report, in_full)
    )


def _iter_audit(report: AuditReport, in_full: bool) -> Iterator[Line]:
    images = {site.image for site in (*report.launch, *report.swizzles)}
    images.update(used.image for used in (*report.sensitive_apis, *report.urls))
    images.update(category.image for category in report.system_categories)
    writer = _Writer(in_full, len(images) > 1)
    sections: dict[str, list[_Item]] = {
        "At launch, in order": [[[f"  {c.kind:13}", writer.place(c)]] for c in report.launch],
        "Swizzles": list(map(writer.swizzle, report.swizzles)),
        "Methods added at run time": list(map(writer.swizzle, report.added_methods)),
        "Categories on system classes": list(map(writer.category, report.system_categories)),
        "Sensitive APIs": list(map(writer.used, report.sensitive_apis)),
        "APIs that need a reason": list(map(writer.used, report.required_reason_apis)),
        "Selectors that no public API has": list(map(writer.used, report.private_selectors)),
        "Classes that are not public": list(map(writer.used, report.private_classes)),
        "URLs": list(map(writer.used, report.urls)),
    }
    return output.separated(writer.iter_section(*section) for section in sections.items())


class _Writer:
    def __init__(self, in_full: bool, many_images: bool) -> None:
        self._in_full = in_full
        self._many_images = many_images

    def iter_section(self, title: str, items: Sequence[_Item]) -> Iterator[Line]:
        yield [(title, HEADING), (f" ({len(items):,})" if items else ": none", DIM)]
        shown = items if self._in_full else items[:_MOST_ITEMS]
        yield from (line for item in shown for line in item)
        if len(shown) < len(items):
            yield f"  and {len(items) - len(shown):,} more; --all prints them", DIM

    def _home(self, image: str) -> str:
        return f"  {file_name(image)}" if self._many_images else ""

    def place(self, site: CodeLocation) -> str:
        where = source_text(site.source) or f"{site.address:#x}"
        return f"{site.label}  {where}{self._home(site.image)}"

    def swizzle(self, swizzle: Swizzle) -> _Item:
        sign = swizzle.kind.sign if swizzle.kind else ""
        method = f"{sign}[{readable_name(swizzle.class_name or '?')} {swizzle.selector or '?'}]"
        line: list[Span] = ["  ", (method, NAME)]
        if swizzle.replacement or swizzle.change != "add":
            line.append(f" {_VERBS[swizzle.change]} {swizzle.replacement or 'other code'}")
        line.append(("" if swizzle.certain else ", perhaps", UNSURE))
        return [line, (f"      {self.place(swizzle)}", DIM)]

    def category(self, category: SystemCategory) -> _Item:
        title = f"{readable_name(category.class_name)}({category.name})"
        most = len(category.methods) if self._in_full else _MOST_METHODS
        methods = f"  {listed(category.methods, most)}"
        item: _Item = [["  ", (title, NAME), methods, (self._home(category.image), DIM)]]
        if category.overrides:
            item.append((f"      overrides {', '.join(category.overrides)}", UNSURE))
        return item

    def used(self, used: Used) -> _Item:
        item: _Item = [["  ", (used.name, NAME), f"  ({used.topic})" if used.topic else ""]]
        places = [self.place(site) for site in used.sites[: None if self._in_full else 1]]
        if rest := len(used.sites) - len(places):
            places[-1] += f", and {counted(rest, 'more place')}"
        places = places or [f"no call site is known{self._home(used.image)}"]
        return item + [(f"      {place}", DIM) for place in places]
