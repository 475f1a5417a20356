import pytest

from support import APP, ROOT, SAMPLES, TYPES, compiled, refusal, run, saved

CRASH = (
    "*** Terminating app due to uncaught exception 'NSInvalidArgumentException', "
    "reason: '-[LGStudent study:]: unrecognized selector sent to instance 0x6000'"
)


@pytest.mark.parametrize(
    "words",
    [
        ("LGStudent", "study:"),
        ("LGStudent", "-study:"),
        ("-[LGStudent study:]",),
        (CRASH,),
        ("-[LGStudent", "study:]"),
    ],
)
def test_every_spelling_means_the_same(words):
    for place in ((APP,), ("-b", APP)):
        ran = run("resolve", *place, *words, "--json")
        code = ran.json["implementation"]
        assert (ran.code, code["class"], code["selector"], code["kind"]) == (
            0,
            "LGStudent",
            "study:",
            "instance",
        )


@pytest.mark.parametrize(
    ("message", "verdict", "code"),
    [
        ("+[LGPerson sayHappy]", "found", 0),
        ("-[LGPerson fly]", "unrecognized", 1),
        ("-[LGRelay fly]", "dynamic", 3),
        ("-[LGView fly]", "external", 3),
    ],
)
def test_verdicts_and_exit_codes(message, verdict, code):
    ran = run("resolve", APP, message)
    assert (ran.code, ran.out.splitlines()[0]) == (code, f"{message}: {verdict}")
    document = run("resolve", APP, message, "--json").json
    assert document.keys() >= {"schema_version", "diagnostics", "steps", "shadowed", "hooks"}


def test_the_binary_comes_from_the_option_the_environment_the_config_or_the_sample(monkeypatch):
    def image():
        ran = run("resolve", "Types", "comparator", "--json")
        return ran.json["implementation"]["image"]

    assert "bundled sample" in run("resolve", "LGPerson", "sayHello").err
    saved("configured.bin", TYPES.read_bytes())
    saved("pyproject.toml", '[tool.machoscope]\nbinaries = ["configured.bin"]\n')
    assert image() == "configured.bin"
    monkeypatch.setenv("MACHOSCOPE_BINARY", str(TYPES))
    assert image() == str(TYPES)
    assert run("resolve", "-b", APP, "LGPerson", "sayHello").code == 0


def test_the_bundled_sample_is_the_app():
    assert (ROOT / "cli/sample.bin").read_bytes() == APP.read_bytes()


@pytest.mark.parametrize(
    ("lines", "code"),
    [
        (["-[LGPerson init]"], 0),
        (["-[LGView a]", "-[LGPerson init]"], 3),
        (["-[LGView a]", "+[LGPerson a]"], 1),
    ],
)
def test_a_batch_keeps_its_order_and_exits_by_the_worst(lines, code):
    ran = run("resolve", APP, "--batch", "-", "--json", stdin="\n".join(lines))
    assert ran.code == code
    assert [result["class"] for result in ran.json["results"]] == [
        line[2:].split()[0] for line in lines
    ]


def test_a_batch_as_people_save_it():
    saved(
        "sends.txt", "\ufeff# sends\r\n\r\n  -[LGPerson  sayHello] \r\n\t+[LGPerson sayHappy]\r\n"
    )
    ran = run("resolve", APP, "--batch", "sends.txt")
    assert (ran.code, len(ran.out.splitlines())) == (0, 2)


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("-[LGPerson init]\nnonsense\n", "sends.txt:2: expected a message"),
        ("-[Nobody init]\n", "sends.txt:1: no class Nobody"),
        ("\n", "no message"),
        ("-[LGPerson init]".encode("utf-16"), "not UTF-8"),
    ],
)
def test_a_bad_line_of_a_batch_is_named(content, cause):
    ran = run("resolve", APP, "--batch", saved("sends.txt", content))
    assert (ran.code, cause in ran.err) == (2, True)


def test_a_misspelt_config_key_is_refused():
    saved("machoscope.toml", 'binarys = "a"')
    assert "did you mean `binaries`" in refusal("resolve", "LGPerson", "init")


@pytest.mark.parametrize(
    "words",
    [
        (APP, "LGPerson", "sayHello()"),
        ("nosuch.app", "reason:", "-[LGPerson sayHello]"),
        (APP, "-[LGPerson sayHello]", "-[LGPerson fly]"),
        (APP, "LGPerson", "sayHello", "-b", TYPES),
    ],
)
def test_unclear_arguments_get_no_verdict(words):
    assert refusal("resolve", *words)


def test_a_private_class_from_a_crash_log_stands_for_its_public_one():
    assert run("resolve", APP, "-[NSKVONotifying_LGPerson sayHello]").code == 0
    path = compiled("a.bin", "@implementation NSString (A) - (void)trim {} @end")
    ran = run("resolve", path, "-[NSTaggedPointerString trim]")
    assert (ran.code, "private subclass of NSString" in ran.out) == (0, True)


CRASH = ": unrecognized selector sent to instance 0x1"
DROPPED = SAMPLES / "checks/dropped-category"


@pytest.mark.parametrize(
    ("logged", "public"),
    [
        ("NSNull", "NSNull"),
        ("__NSCFNumber", "NSNumber"),
        ("__NSCFConstantString", "NSString"),
        ("__NSArrayM", "NSMutableArray"),
        ("Swift.__SwiftDeferredNSArray", "NSArray"),
        ("_TtGCs26_SwiftDeferredNSDictionarySSP__$", "NSDictionary"),
        ("_NSInlineData", "NSData"),
    ],
)
def test_a_value_where_another_object_was_expected(logged, public):
    ran = run("resolve", APP, f"-[{logged} nickName]{CRASH}", "--json")
    # In Apple's runtime a constant string descends from the mutable class, and refuses to change.
    searched = "NSMutableString" if logged == "__NSCFConstantString" else public
    assert (ran.code, ran.json["class"]) == (1, searched)
    assert "-[LGPerson nickName]" in " ".join(ran.json["notes"])
    ran = run("resolve", APP, f"-[{logged} nickName]{CRASH}", "--json", "--no-system-classes")
    assert (ran.code, ran.json["external"]["class"]) == (3, searched)
    assert "another receiver, as in -[LGPerson nickName]" in " ".join(ran.json["notes"])


def test_a_category_on_a_possible_ancestor_is_named():
    ran = run("resolve", DROPPED / "twin", "-[__NSCFString shout]", "--no-system-classes")
    assert ran.code == 3
    assert "If NSMutableString descends from NSString, -[NSString(" in ran.out


def test_a_crash_that_should_not_have_happened():
    assert "another build" in run("resolve", APP, f"-[LGPerson sayHello]{CRASH}").out
    assert "another build" not in run("resolve", APP, "-[LGPerson sayHello]").out
    assert "-ObjC" in run("resolve", DROPPED / "libextras.a", f"-[NSString shout]{CRASH}").out
    alone = run("resolve", DROPPED / "libextras.a", "NSString", "length", "--no-system-classes")
    assert "--sdk" in alone.out


def test_what_uikit_gives_nsobject_is_not_called_unrecognized():
    ran = run("resolve", APP, "LGPerson", "awakeFromNib", "--json", "--no-system-classes")
    assert (ran.code, ran.json["external"]["library"].rpartition("/")[2]) == (3, "UIKit")


def test_the_exception_of_a_proxy_does_not_name_its_class():
    line = "*** -[NSProxy doesNotRecognizeSelector:foo:] called!"
    assert "give -[Class foo:]" in refusal("resolve", APP, line)
