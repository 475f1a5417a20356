"""What GitHub requires of SARIF beyond the schema."""

import json
import shutil

import pytest
from machoscope_cli.reports import github, sarif
from msgspec.structs import replace

import machoscope
from support import SUITE, run, saved


def scanned(path):
    (only,) = run("check", path, "--format", "sarif").json["runs"]
    return only


def test_rules_are_described_and_every_result_has_a_line():
    saved("machoscope.toml", "[check]\nload-budget = 0\n[[check.expect]]\nclass = 'Missing'")
    report = scanned(SUITE)
    assert all(rule["fullDescription"]["text"] for rule in report["tool"]["driver"]["rules"])
    assert "expectation" in [result["ruleId"] for result in report["results"]]
    for result in report["results"]:
        assert {at["physicalLocation"]["region"]["startLine"] for at in result["locations"]} == {1}


def test_fingerprints_differ_and_survive_a_move():
    here, there = (
        [result["partialFingerprints"] for result in scanned(path)["results"]]
        for path in (SUITE, shutil.copytree(SUITE, "Suite.app"))
    )
    assert here == there
    assert all("machoscope/v1" in prints for prints in here)
    assert len({prints["primaryLocationLineHash"] for prints in here}) == len(here) == 6


@pytest.mark.parametrize(
    ("path", "uri", "file"),
    [
        ("build\\My.app\\My", "build/My.app/My", "build/My.app/My"),
        ("C:\\a b\\My", "file:///C:/a%20b/My", "C%3A/a b/My"),
        ("./build/My", "build/My", "./build/My"),
    ],
)
def test_paths_have_forward_slashes(path, uri, file):
    report = machoscope.check(SUITE)
    report.findings = [replace(report.findings[0], images=(path,))]
    (result,) = json.loads(sarif.render(report))["runs"][0]["results"]
    assert result["locations"][0]["physicalLocation"]["artifactLocation"]["uri"] == uri
    assert f" file={file},".encode() in github.render(report)
