"""SARIF 2.1.0."""

import os
from hashlib import sha256
from pathlib import Path
from typing import Any
from urllib.parse import quote

from machoscope.base.text import printable
from machoscope.checks.findings import Finding
from machoscope.checks.rules import RULES
from machoscope.version import VERSION

from .. import documents


def _location(path: str, finding: Finding) -> dict[str, Any]:
    uri = Path(path).as_uri() if os.path.isabs(path) else quote(Path(path).as_posix())
    location: dict[str, Any] = {"physicalLocation": {"artifactLocation": {"uri": uri}}}
    if finding.class_name:
        location["logicalLocations"] = [{"name": finding.class_name, "kind": "type"}]
    return location


def _result(finding: Finding) -> dict[str, Any]:
    # In a message, `](` makes a link and a brace a placeholder (sections 3.11.5 and 3.11.6).
    text = printable(finding.message).replace("](", "] (").replace("{", "{{").replace("}", "}}")
    return {
        "ruleId": finding.rule,
        "ruleIndex": [rule.name for rule in RULES].index(finding.rule),
        "level": finding.severity,
        "message": {"text": text},
        "locations": [_location(path, finding) for path in finding.images],
        "partialFingerprints": {
            "machoscope/v1": sha256(repr(finding.identity).encode()).hexdigest()
        },
    }


def render(findings: list[Finding], failing: list[Finding]) -> bytes:
    rules = [
        {"id": r.name, "shortDescription": {"text": r.summary}, "help": {"text": r.fix}}
        for r in RULES
    ]
    run = {
        "tool": {"driver": {"name": "machoscope", "version": VERSION, "rules": rules}},
        "results": list(map(_result, findings)),
    }
    schema = (
        "https://docs.oasis-open.org/sarif/sarif/v2.1.0/errata01/os/schemas/sarif-schema-2.1.0.json"
    )
    return documents.encode({"$schema": schema, "version": "2.1.0", "runs": [run]})
