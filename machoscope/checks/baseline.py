"""The findings that a project already knows of."""

from typing import Literal, NamedTuple

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from ..base.documents import read_document
from ..base.files import StrPath
from .findings import RANKS, Finding
from .run import NEVER_SILENCED

BASELINE_VERSION = 1


class _Baseline(Struct, kw_only=True):
    format: Literal["machoscope-baseline"]
    schema_version: int
    findings: list[Finding]


class Comparison(NamedTuple):
    new: list[Finding]
    known: list[Finding]
    stale: list[Finding]


def _worst_of(first: Finding, second: Finding) -> Finding:
    """Programs of one app may share a fault, and each be the worse in another way."""
    return replace(
        first,
        severity=max(first.severity, second.severity, key=RANKS.__getitem__),
        count=max(first.count, second.count),
        variants=max(first.variants, second.variants),
    )


def encode_baseline(findings: list[Finding]) -> bytes:
    """Sorted, and without messages or paths, so that a relink leaves the file as it is."""
    entries: dict[object, Finding] = {}
    for finding in (finding for finding in findings if finding.rule != NEVER_SILENCED):
        entries[finding.identity] = _worst_of(entries.get(finding.identity, finding), finding)
    records = [
        {
            key: value
            for key, value in msgspec.to_builtins(entries[identity]).items()
            if key not in ("message", "images")
        }
        for identity in sorted(entries, key=str)
    ]
    document = {
        "format": "machoscope-baseline",
        "schema_version": BASELINE_VERSION,
        "findings": records,
    }
    return msgspec.json.format(msgspec.json.encode(document), indent=2) + b"\n"


def read_baseline(path: StrPath) -> list[Finding]:
    return read_document(
        path, _Baseline, "a baseline from --write-baseline", BASELINE_VERSION
    ).findings


def _key(finding: Finding) -> tuple[str | None, ...]:
    """Once a linker has merged a category and symbols are stripped, an override looks the same."""
    rule, *rest = finding.identity
    return "category-collision" if rule == "category-override" else rule, *rest


def compare(findings: list[Finding], baseline: list[Finding]) -> Comparison:
    """A finding that has grown, in severity, count or variants, is new."""
    accepted: dict[object, list[Finding]] = {}
    for entry in (entry for entry in baseline if entry.rule != NEVER_SILENCED):
        accepted.setdefault(_key(entry), []).append(entry)
    known = {
        finding: None
        for finding in findings
        for entry in accepted.get(_key(finding), ())
        if _worst_of(entry, finding) == entry
    }
    present = set(map(_key, findings))
    stale = [entry for entry in baseline if _key(entry) not in present]
    return Comparison([f for f in findings if f not in known], list(known), stale)
