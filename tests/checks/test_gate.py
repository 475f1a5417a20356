import json
import zipfile
from pathlib import Path
from xml.etree import ElementTree

import jsonschema
import pytest

import toolchain
from corpus import wheel
from support import APP, SAMPLES, SUITE, TYPES, compiled, form, refusal, run, saved

CUT = SAMPLES / "checks/malformed-metadata/fault"


def checked(config, *arguments):
    saved("machoscope.toml", config)
    ran = run("check", *arguments, "--json")
    return ran.code, [
        (f["rule"], f["severity"]) for f in ran.json["findings"] if f["rule"] != "load-method"
    ]


def test_the_threshold():
    codes = [
        run("check", APP, "--fail-on", level).code
        for level in ("note", "warning", "error", "never")
    ]
    assert codes == [1, 1, 0, 0]


def test_severities_and_ignores():
    config = """
        [check.severity]
        category-override = "off"
        duplicate-class = "error"
        [[check.ignore]]
        rule = "category-collision"
        class = "Sh*"
        selector = "-describe"
        image = "Kit"
        reason = "the app's is meant to win"
    """
    assert checked(config, SUITE) == (1, [("duplicate-class", "error")])
    assert "matches nothing: the app's is meant to win" in run("check", TYPES).err


def test_expectations_and_deny_lists():
    config = f"""
        binaries = ['{APP}']
        [check]
        deny-classes = ["UI*"]
        severity = {{ category-override = "off", category-collision = "off" }}
        expect = [
            {{ message = "-[LGTeacher teach]", lands-in = "LGTeacher(Late)" }},
            {{ class = "LGStudent", conforms-to = "LGLearner" }},
            {{ message = "-[LGStudent sayHello]", lands-in = "LGPerson" }},
            {{ class = "LGPerson", conforms-to = "LGLearner" }},
            {{ class = "Absent" }},
            {{ message = "-[LGView frame]" }},
        ]
    """
    expectations = [("expectation", "error")] * 3 + [("expectation", "note")]
    assert checked(config) == (1, [("denied-selector", "error"), *expectations])


@pytest.mark.parametrize(
    ("config", "cause"),
    [
        ("[check]\nfail_on = 'error'", "did you mean `fail-on`"),
        ("[check.severity]\nduplicate-clas = 'off'", "did you mean `duplicate-class`"),
        ("[[check.ignore]]\nrule = 'duplicate-class'", "missing key `reason`"),
        ("[check.severity]\nmalformed-metadata = 'off'", "never passes"),
        ("[[check.expect]]\nlands-in = 'A'", "check.expect[0]"),
        ("version = 2", "upgrade"),
        ("[check]\nfail-on = 'ERROR'", "it takes error, never, note, warning"),
        ("[check.severity]\nload-method = 'warn'", "it takes error, note, off, warning"),
        ("[[check.expect]]\nmessage = ' '", "empty text at `check.expect[0].message`"),
        ("fail-on = 'error'", "it belongs under [check]"),
        ("[check]\ndeny-selectors = ['-[A b]']", "write the selector alone, `b`"),
    ],
)
def test_a_mistake_in_the_config(config, cause):
    saved("machoscope.toml", config)
    assert cause in refusal("check", APP)


def test_it_never_passes_on_nothing_or_on_a_part():
    assert "give a PATH" in refusal("check")
    assert "no Mach-O file" in refusal("check", ".")
    assert run("check", CUT, "--fail-on", "never").code == 3
    assert run("check", CUT, "--write-baseline", "known.json").code == 1
    assert not Path("known.json").exists()


def test_a_baseline_survives_a_relink_and_hides_only_what_it_lists():
    assert run("check", form("opcodes"), "--write-baseline", "known.json").code == 0
    for name in ("x86_64", "arm64e", "stripped", "merged"):
        assert run("check", form(name), "--baseline", "known.json").code == 0
    ran = run("check", SUITE, "--baseline", "known.json", "--json")
    assert (ran.code, len(ran.json["stale"]), ran.json["baselined"]) == (1, 4, [])
    assert "stale in known.json: category-collision of -[LGTeacher teach]" in ran.err


def test_a_baseline_passes_a_fault_that_shrinks_and_fails_one_that_grows():
    copies = [saved(f"{n}.dylib", (SAMPLES / "releases/v1.dylib").read_bytes()) for n in range(4)]
    run("check", *copies[:3], "--write-baseline", "known.json")
    codes = [run("check", *copies[:n], "--baseline", "known.json").code for n in (2, 3, 4)]
    assert codes == [0, 0, 1]


def widget(path, ivars):
    source = f"@interface Widget : NSObject {{ {ivars} }} @end @implementation Widget @end"
    return compiled(path, source, link=toolchain.dylib(f"@rpath/{Path(path).name}"))


def test_a_baseline_fails_copies_whose_layouts_begin_to_differ():
    alike = widget("a.dylib", "int x;"), widget("b.dylib", "int x;")
    unlike = alike[0], widget("c.dylib", "int y, x;")
    for known, now, code in ((alike, alike, 0), (alike, unlike, 1), (unlike, alike, 0)):
        run("check", *known, "--write-baseline", "known.json")
        assert run("check", *now, "--baseline", "known.json").code == code


def test_a_baseline_covers_programs_that_are_each_worse_in_one_way():
    programs = {"A.app": ["int x;"] * 3, "A.app/PlugIns/B.appex": ["int x;", "double x;"]}
    for folder, layouts in programs.items():
        name = Path(folder).stem
        libraries = [widget(f"{folder}/{name}{n}.dylib", ivars) for n, ivars in enumerate(layouts)]
        link = ["-rpath", "@executable_path", *libraries]
        compiled(f"{folder}/{name}", "int main() { return 0; }", link=link)
    found = run("check", "A.app", "--json").json["findings"]
    assert sorted((f["count"], f["variants"]) for f in found) == [(2, 2), (3, 1)]
    run("check", "A.app", "--write-baseline", "known.json")
    assert run("check", "A.app", "--baseline", "known.json").code == 0


def test_a_baseline_survives_merging_and_stripping_together():
    source = """@interface A : NSObject @end @implementation A - (int)n { return 1; } @end
        @implementation A (K) - (int)n { return 2; } @end"""
    merged = toolchain.Target(link_flags=("-objc_category_merging", "-x"))
    run("check", compiled("plain.dylib", source), "--write-baseline", "known.json")
    ran = run(
        "check", compiled("merged.dylib", source, merged), "--baseline", "known.json", "--json"
    )
    assert (ran.code, len(ran.json["baselined"]), ran.json["stale"]) == (0, 1, [])


def test_a_lone_executable_names_the_libraries_that_went_unchecked():
    assert "not checked: Kit" in run("check", SUITE / "Suite").err
    assert "not checked" not in run("check", SUITE).err


def test_the_stored_baseline_of_version_1_opens():
    ran = run("check", SUITE, "--baseline", SAMPLES / "suite-baseline.json", "--json")
    assert (ran.code, ran.json["findings"], ran.json["stale"]) == (0, [], [])


def test_a_report_never_replaces_an_input():
    assert "also an input" in refusal("check", saved("a.bin", APP.read_bytes()), "-o", "a.bin")
    assert "name two files" in refusal("check", APP, "--write-baseline", "x", "-o", "./x")


@pytest.fixture
def hostile():
    return saved("a,b: c.bin", APP.read_bytes().replace(b"LGTeacher\0", b"<\n::%\x01](x\0"))


@pytest.mark.corpus
def test_sarif_is_valid(hostile):
    with zipfile.ZipFile(wheel("sarif-schema")) as archive:
        schema = json.loads(archive.read("sarif-schema.json"))
    for path, results in ((SUITE, 6), (hostile, 4), (TYPES, 0), (CUT, 1)):
        report = run("check", path, "--format", "sarif").json
        jsonschema.validate(report, schema)
        assert len(report["runs"][0]["results"]) >= results


def test_junit(hostile):
    assert run("check", hostile, "--format", "junit", "-o", "report.xml").code == 1
    (suite,) = ElementTree.parse("report.xml").getroot()
    failed = [case.get("classname") for case in suite if case.find("failure") is not None]
    assert (failed, suite.get("failures")) == (["category-collision", "category-override"], "2")


def test_github_annotations(hostile):
    lines = run("check", hostile, "--format", "github").out.splitlines()
    assert [line.split()[0] for line in lines] == ["::warning"] * 2 + ["::notice"] * 2
    assert lines[0].startswith(
        "::warning file=a%2Cb%3A c.bin,title=category-collision::-[<\\n::%25"
    )


def test_a_baseline_does_not_hide_a_denied_use_by_one_more_image():
    saved("machoscope.toml", '[check]\ndeny-selectors = ["secret"]')
    first, second = (compiled(f"{n}.dylib", "SEL s() { return @selector(secret); }") for n in "ab")
    run("check", first, "--write-baseline", "known.json")
    assert run("check", first, "--baseline", "known.json").code == 0
    assert run("check", first, second, "--baseline", "known.json").code == 1


def test_a_class_in_view_that_lacks_the_method_fails_lands_in_whatever_is_above_it():
    config = '[[check.expect]]\nmessage = "-[LGView gone]"\nlands-in = "%s"'
    assert ("expectation", "error") in checked(config % "LGView", APP)[1]
    assert ("expectation", "note") in checked(config % "UIView", APP)[1]


def test_options_that_cannot_work_say_what_would():
    assert "--write-baseline known.json" in refusal("check", APP, "--baseline", "known.json")
    assert "not both" in refusal("check", APP, "--json", "--format", "sarif")
