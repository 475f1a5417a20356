"""The findings that a project already knows of."""

import os
from typing import Literal, NamedTuple

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from machoscope.base.errors import InputError
from machoscope.base.files import StrPath
from machoscope.formats.documents import encode_json, read_document
from machoscope.model.resolution import MethodKind, method_name

from .findings import Finding
from .rules import RULES

BASELINE_VERSION = 1
_STORED_KEYS = ("rule", "severity", "class", "kind", "selector", "detail", "count", "variants")


class _Baseline(Struct, kw_only=True):
    format: Literal["machoscope-baseline"]
    schema_version: int
    findings: list[Finding]


class Comparison(NamedTuple):
    """The findings that a baseline lacks or has, and its entries that match nothing now."""

    new: list[Finding]
    known: list[Finding]
    stale: list[Finding]


def _worst_of(first: Finding, second: Finding) -> Finding:
    """The two as one: programs of one app may share a fault, each worse in another way."""
    return replace(
        first,
        severity=max(first.severity, second.severity, key=lambda severity: severity.rank),
        count=max(first.count, second.count),
        variants=max(first.variants, second.variants),
    )


def encode_baseline(findings: list[Finding]) -> bytes:
    """The file: sorted, and without messages or paths, so that a relink leaves it as it is."""
    entries: dict[object, Finding] = {}
    for finding in filter(_can_be_known, findings):
        entries[finding.identity] = _worst_of(entries.get(finding.identity, finding), finding)
    ordered = (msgspec.to_builtins(entries[identity]) for identity in sorted(entries, key=str))
    records = [{key: entry[key] for key in _STORED_KEYS} for entry in ordered]
    document = {
        "format": "machoscope-baseline",
        "schema_version": BASELINE_VERSION,
        "findings": records,
    }
    return encode_json(document) + b"\n"


def read_baseline(path: StrPath) -> list[Finding]:
    """The entries of a baseline file. Raises InputError if it is missing or is no baseline."""
    if not os.path.exists(path):
        raise InputError(path, f"no such baseline; make it with --write-baseline {path}")
    description = "a baseline from --write-baseline"
    return read_document(path, _Baseline, description, BASELINE_VERSION).findings


def describe(entry: Finding) -> str:
    """An entry, which has no message, in words."""
    name = entry.selector or entry.class_name
    if entry.selector and entry.class_name:
        name = method_name(entry.kind or MethodKind.INSTANCE, entry.class_name, entry.selector)
    return f"{entry.rule} of {name} ({entry.detail})" if entry.detail else f"{entry.rule} of {name}"


def _can_be_known(finding: Finding) -> bool:
    return finding.rule not in RULES or RULES[finding.rule].can_be_silenced


def _key(finding: Finding) -> tuple[str | None, ...]:
    same_as = RULES[finding.rule].same_as if finding.rule in RULES else None
    return same_as or finding.rule, *finding.identity[1:]


def compare(findings: list[Finding], baseline: list[Finding]) -> Comparison:
    """Tell new findings from known ones. One that grew in severity, count or variants is new."""
    accepted: dict[object, list[Finding]] = {}
    for entry in filter(_can_be_known, baseline):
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
