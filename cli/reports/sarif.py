"""SARIF 2.1.0."""

import os
from hashlib import sha256
from pathlib import Path
from typing import Any
from urllib.parse import quote

from machoscope.base.documents import encode_json
from machoscope.base.text import printable
from machoscope.checks.findings import Finding
from machoscope.checks.run import CheckReport
from machoscope.version import VERSION


def _location(path: str, finding: Finding) -> dict[str, Any]:
    uri = Path(path).as_uri() if os.path.isabs(path) else quote(Path(path).as_posix())
    location: dict[str, Any] = {"physicalLocation": {"artifactLocation": {"uri": uri}}}
    if finding.class_name:
        location["logicalLocations"] = [{"name": finding.class_name, "kind": "type"}]
    return location


def _result(finding: Finding, rule_names: list[str]) -> dict[str, Any]:
    # In a message, `](` makes a link and a brace a placeholder (sections 3.11.5 and 3.11.6).
    text = printable(finding.message).replace("](", "] (").replace("{", "{{").replace("}", "}}")
    return {
        "ruleId": finding.rule,
        "ruleIndex": rule_names.index(finding.rule),
        "level": finding.severity,
        "message": {"text": text},
        "locations": [_location(path, finding) for path in finding.images],
        "partialFingerprints": {
            "machoscope/v1": sha256(repr(finding.identity).encode()).hexdigest()
        },
    }


def render(report: CheckReport) -> bytes:
    rules = [
        {"id": r.name, "shortDescription": {"text": r.summary}, "help": {"text": r.fix}}
        for r in report.rules
    ]
    names = [rule.name for rule in report.rules]
    run = {
        "tool": {"driver": {"name": "machoscope", "version": VERSION, "rules": rules}},
        "results": [_result(finding, names) for finding in report.findings],
    }
    schema = (
        "https://docs.oasis-open.org/sarif/sarif/v2.1.0/errata01/os/schemas/sarif-schema-2.1.0.json"
    )
    return encode_json({"$schema": schema, "version": "2.1.0", "runs": [run]}) + b"\n"
