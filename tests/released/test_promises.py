"""What was written against a release, or stored with one, keeps working.

Each folder here was recorded by its release, and is never edited.
"""

import json
from pathlib import Path

import pytest

import machoscope
from released import interface
from support import APP, SAMPLES, SUITE, run

RELEASES = sorted(path.parent for path in Path(__file__).parent.glob("*/interface.json"))
RECORDS = {release: json.loads((release / "interface.json").read_text()) for release in RELEASES}
FIRST, SECOND = (Path(__file__).with_name(name) for name in ("edb2048", "a4fefc9"))
BASELINES = [path for release in RELEASES for path in sorted(release.glob("baselines/*"))]
each_release = pytest.mark.parametrize("release", RELEASES, ids=lambda release: release.name)


@each_release
def test_public_names(release):
    assert set(RECORDS[release]["names"]) <= set(machoscope.__all__)


@each_release
def test_calls_keep_their_meaning(release):
    signatures = interface.signatures()
    for name, then in RECORDS[release]["signatures"].items():
        now = signatures[name]
        positional = [p for p in then if p[1] not in ("KEYWORD_ONLY", "VAR_KEYWORD")]
        assert now[: len(positional)] == positional, name
        assert [p for p in then if p not in now] == [], name
        assert [p for p in now if p not in then and p[2] is None] == [], name


def an_example_of_each_type():
    program = machoscope.load(APP)
    runtime, person = machoscope.Runtime(program), program.find_class("LGPerson")
    invocations = []
    runtime.replace_method("LGPerson", "methodSignatureForSelector:", lambda self, sel: "v@:")
    runtime.replace_method("LGPerson", "forwardInvocation:", lambda _, i: invocations.append(i))
    found = runtime.resolve("LGPerson", "sayHello")
    image = program.images[0]
    examples = [program, image, person, image.categories[0], image.protocols[0], found]
    examples += image.class_refs
    examples += [person.instance_methods[0], person.ivars[0], person.properties[0]]
    examples += [runtime.send("-[LGPerson other]"), found.verdict, found.implementation]
    examples += [runtime.get_class("LGPerson"), runtime.new("LGPerson"), *invocations]
    examples += machoscope.load(SAMPLES / "checks/malformed-metadata/fault").diagnostics
    checked, sent = machoscope.check(SUITE), machoscope.sends(APP)
    changed = machoscope.diff(SAMPLES / "releases/v1.dylib", SAMPLES / "releases/v2.dylib")
    examples += [checked, checked.findings[0], checked.findings[0].severity]
    examples += [changed, changed.changes[0], machoscope.headers(APP), machoscope.symbols(APP)]
    examples += [sent, *sent.sends, *(send.receiver for send in sent.sends)]
    examples += [line.target for line in machoscope.disasm(APP, "_main").instructions]
    examples += machoscope.Runtime(machoscope.load(SUITE / "Suite")).resolve("Circle", "x").doubts
    return examples


@each_release
def test_documented_attributes(release):
    examples = an_example_of_each_type()
    for name, attributes in RECORDS[release]["attributes"].items():
        example = next(e for e in examples if isinstance(e, getattr(machoscope, name)))
        assert (name, [a for a in attributes if not hasattr(example, a)]) == (name, [])


@each_release
def test_options(release):
    options = interface.options()
    for command, then in RECORDS[release]["options"].items():
        for spelling, (is_flag, repeats, choices) in then.items():
            now = options[command][spelling]
            assert (now[0], now[1] >= repeats) == (is_flag, True), (command, spelling)
            assert set(choices) <= set(now[2]), (command, spelling)


@pytest.mark.parametrize(
    ("release", "command_line"),
    [(release, line) for release in RELEASES for line in RECORDS[release]["runs"]],
    ids=lambda value: getattr(value, "name", value),
)
def test_exit_codes_and_json_keys(release, command_line):
    interface.prepare_folder(release)
    then, now = RECORDS[release]["runs"][command_line], interface.outcome(command_line)
    assert (now["exit"], sorted(set(then["json"]) - set(now["json"]))) == (then["exit"], [])


def test_each_setting_of_a_stored_config_takes_effect():
    interface.prepare_folder(FIRST)
    report = run("check", "--config", "stored/config.toml", "--json").json
    errors = [(f["rule"], f["class"]) for f in report["findings"] if f["severity"] == "error"]
    assert errors == [
        ("category-override", "LGTeacher"),
        ("load-method", None),
        ("denied-selector", "NSObject"),
        ("denied-selector", "UIView"),
        ("denied-selector", "UIView"),
        ("expectation", "LGTeacher"),
        ("expectation", "LGPerson"),
    ]
    assert [f["rule"] for f in report["ignored"]] == ["category-collision"]


def test_a_stored_baseline_covers_all_that_it_covered():
    interface.prepare_folder(FIRST)
    stored = ["--config", "stored/config.toml", "--baseline", "stored/baseline.json"]
    ran = run("check", *stored, "--json")
    assert (ran.code, ran.json["stale"], len(ran.json["baselined"])) == (0, [], 9)


@pytest.mark.parametrize("baseline", BASELINES, ids=lambda p: p.stem)
def test_a_stored_baseline_of_each_rule(baseline):
    config = SAMPLES / "checks" / baseline.stem / "machoscope.toml"
    options = ["--config", config] if config.exists() else []
    ran = run("check", config.with_name("fault"), *options, "--baseline", baseline, "--json")
    assert (ran.code, ran.json["stale"]) == (0, [])
    assert baseline.stem in [finding["rule"] for finding in ran.json["baselined"]]


def test_a_stored_config_and_baseline_of_the_rules_on_code():
    interface.prepare_folder(SECOND)
    report = run("check", "--config", "stored/config.toml", "--json").json
    errors = [f["rule"] for f in report["findings"] if f["severity"] == "error"]
    assert errors == ["missing-symbol", "unanswered-send"]
    assert [f["rule"] for f in report["ignored"]] == ["missing-library"]
    ran = run("check", "samples/Shop.app", "--baseline", "stored/baseline.json", "--json")
    assert (ran.code, ran.json["stale"], len(ran.json["baselined"])) == (0, [], 9)


@each_release
def test_a_stored_dump_holds_the_app_that_it_was_made_from(release):
    for sides in ((release / "dump.json", SUITE), (SUITE, release / "dump.json")):
        assert run("diff", *sides, "--json").json["changes"] == []
    assert run("diff", release / "dump.json", APP).code == 1


@each_release
def test_a_stored_sdk_file_answers(release):
    runtime = machoscope.Runtime(machoscope.load(APP, sdks=[release / "sdk.json"]))
    for selector in ("isHidden", "setHidden:", "+animate", "draw"):
        assert runtime.resolve("LGView", selector).implementation.origin == "sdk"
    assert runtime.resolve("LGView", "blink").verdict == "unrecognized"


def test_a_stored_trace_script_runs_each_step():
    steps = run("trace", APP, FIRST / "script.trace", "--json").json["steps"]
    assert [step["line"] for step in steps] == [3, 3, *range(3, 18)]
    assert steps[-1]["send"]["implementation"]["selector"] == "sayHello"


def test_a_stored_description_gives_its_classes():
    program = machoscope.load(machoscope.synthesize((FIRST / "description.toml").read_text()))
    (image,), shape = program.images, program.find_class("Shape")
    assert (image.arch, image.install_name) == ("x86_64", "@rpath/libshapes.dylib")
    assert [(cls.name, cls.superclass_name) for cls in image.classes] == [
        ("Root", None),
        ("Shape", "NSObject"),
    ]
    assert [(ivar.name, ivar.offset) for ivar in shape.ivars] == [("_name", 8), ("_origin", 16)]
    assert [method.selector for method in shape.instance_methods] == ["draw", "name", "paint"]
    assert [entry.name for entry in (*shape.properties, *shape.class_properties)] == [
        "name",
        "count",
    ]
    assert [category.full_name for category in image.categories] == ["UIView(Shapes)"]
    assert [m.selector for m in image.protocols[0].optional_instance_methods] == ["erase"]
