from pathlib import Path

import pytest

import machoscope
from support import APP, SAMPLES, SUITE, run, saved

OLD, NEW = SAMPLES / "releases/v1.dylib", SAMPLES / "releases/v2.dylib"


def test_check_takes_a_path_bytes_or_programs():
    for given in ([APP], [str(APP)], [APP.read_bytes()], [machoscope.load(APP)]):
        report = machoscope.check(*given)
        assert [(f.rule, f.selector) for f in report.failing] == [
            ("category-collision", "teach"),
            ("category-override", "teach"),
        ]
        assert not report.passed
    assert (
        machoscope.check(*machoscope.load_all(SUITE)).findings == machoscope.check(SUITE).findings
    )


def test_check_reads_a_config_only_if_it_is_given_one():
    config = saved("machoscope.toml", '[check]\nfail-on = "never"')
    assert not machoscope.check(APP).passed
    assert machoscope.check(APP, config=config).passed
    assert not machoscope.check(APP, config=config, fail_on="warning").passed


def test_check_writes_and_reads_a_baseline():
    assert machoscope.check(APP, write_baseline=Path("known.json")).passed
    report = machoscope.check(APP, baseline="known.json")
    assert (report.passed, report.findings, len(report.baselined)) == (True, [], 4)


def test_a_partial_check_never_passes():
    report = machoscope.check(SAMPLES / "checks/malformed-metadata/fault", fail_on="never")
    assert (report.failing, report.passed) == ([], False)


def test_diff_takes_paths_or_programs():
    report = machoscope.diff(OLD, NEW)
    assert [c.class_name for c in report.breaking] == ["Book", "Coupon", "Item", "Item", "Payer"]
    assert machoscope.diff(machoscope.load(OLD), machoscope.load_all(NEW)) == report
    assert machoscope.diff(OLD, OLD).changes == []


def test_headers_writes_only_when_asked():
    made = machoscope.headers(APP)
    assert "@interface LGStudent : LGPerson" in made.files["LGStudent.h"]
    assert [path.name for path in Path().iterdir()] == [".git"]
    machoscope.headers(APP, output="include")
    assert {path.name: path.read_text() for path in Path("include").iterdir()} == made.files


def test_a_wrong_request_is_refused():
    with pytest.raises(TypeError, match="archs"):
        machoscope.check(APP, archs="arm64")
    with pytest.raises(machoscope.RequestError, match="error, warning, note, never"):
        machoscope.check(APP, fail_on="all")
    with pytest.raises(machoscope.RequestError, match="not both"):
        machoscope.check(APP, machoscope.load(APP))


@pytest.mark.parametrize(
    ("option", "question", "pattern", "expected"),
    [
        ("--inherits", "--subclasses", "LGP*", ["LGStudent", "LGTeacher"]),
        ("--adopts", "--adopts", "LGLearn*", ["LGStudent"]),
    ],
)
def test_classes_and_find_search_alike(option, question, pattern, expected):
    listed = run("classes", APP, option, pattern, "--json").json["images"][0]["classes"]
    found = run("find", APP, pattern, question, "--json").json["matches"]
    assert [c["name"] for c in listed] == [m["name"] for m in found] == expected
