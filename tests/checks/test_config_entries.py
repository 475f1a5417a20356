"""A deny entry works, or is refused with the fix."""

import json

import pytest

from support import APP, TYPES, refusal, run, saved


def deny(key, entry, more=""):
    saved("machoscope.toml", f"[check]\ndeny-{key} = [{json.dumps(entry)}]\n{more}")


def denied(part="findings"):
    return [f for f in run("check", APP, "--json").json[part] if f["rule"] == "denied-selector"]


@pytest.mark.parametrize(
    ("key", "plain", "entry"),
    [
        ("selectors", "sayHello", "@selector(sayHello)"),
        ("selectors", "sayHello", " @selector( sayHello ) "),
        ("selectors", "sayHello", "- sayHello"),
        ("selectors", "sayHello", "_objc_msgSend$sayHello"),
        ("classes", "LGPerson", "_OBJC_CLASS_$_LGPerson"),
        ("classes", "LGPerson", "OBJC_METACLASS_$_LGPerson"),
        ("classes", "LGPerson", ".objc_class_name_LGPerson"),
        ("classes", "LGPerson", "LGPerson *"),
    ],
)
def test_other_spellings_deny_and_ignore_the_same(key, plain, entry):
    deny(key, plain)
    expected = denied()
    deny(key, entry)
    assert denied() == expected != []
    field = {"selectors": "selector", "classes": "class"}[key]
    deny(key, plain, f"[[check.ignore]]\nrule='denied-selector'\nreason='r'\n{field}='{entry}'")
    assert (denied(), denied("ignored")) == ([], expected)


@pytest.mark.parametrize(
    ("key", "entry", "fix"),
    [
        ("selectors", "set: to:", "without spaces"),
        ("selectors", "[Lamp glow]", "without spaces"),
        ("selectors", "glow\u200b", "invisible"),
        ("selectors", "glow,dim", "without commas"),
        ("selectors", "glow()", "without parentheses"),
        ("selectors", "#selector(glow)", "without parentheses"),
        ("selectors", "^_private", "not regular expressions"),
        ("selectors", "_private.*", "not regular expressions"),
        ("selectors", "glow|dim", "not regular expressions"),
        ("selectors", "Lamp.glow", "selector alone"),
        ("selectors", "glow[", "never closed"),
        ("selectors", "glow;", "without `;`"),
        ("selectors", "set:to", "`set:to:`"),
        ("selectors", "+", "the selector's name"),
        ("selectors", "@selector()", "the selector's name"),
        ("classes", "Lamp(Extras)", "class alone, `Lamp`"),
        ("classes", "Lamp (Extras)", "class alone, `Lamp`"),
        ("classes", "Lamp+Extras", "class alone, `Lamp`"),
        ("classes", "Lamp, Bulb", "without commas"),
        ("classes", "Lamp<Glowing>", "without `<`"),
        ("classes", ".*View", "not regular expressions"),
        ("classes", "-", "without `-`"),
        ("classes", "setName:", "deny-selectors"),
        ("classes", "_OBJC_CLASS_$_", "the class's name"),
    ],
)
def test_an_entry_that_cannot_match_is_refused(key, entry, fix):
    deny(key, entry)
    message = refusal("check", APP)
    assert message.startswith("error: machoscope.toml: ")
    assert fix in message.partition("can never match")[2]


@pytest.mark.parametrize(
    ("key", "entry"),
    [
        *(("selectors", s) for s in (".cxx_destruct", ".cxx_*", "[!a-z]*", "a::", "a:*", "a$b")),
        ("classes", "App.(Name in _0123ABCD)"),
        ("classes", "App.(Name in *)"),
        ("classes", "App.(*)"),
        ("classes", "*.(Name*"),
        ("classes", "App.*"),
        ("classes", "App.Pair<Swift.Int, Swift.String>"),
        ("classes", "App.Box<*>"),
        ("classes", "(extension in App):Kit.View.Inner"),
        ("classes", "Local #1 in App.make() -> ()"),
        ("classes", "_TtC3App4View"),
        ("classes", "Größe"),
    ],
)
def test_odd_but_possible_names_stay_valid(key, entry):
    deny(key, entry)
    assert run("check", TYPES).code != 2


def test_an_ignore_that_cannot_match_is_only_noted():
    saved("machoscope.toml", "[[check.ignore]]\nrule='load-method'\nreason='r'\nclass='A(B)'")
    ran = run("check", APP)
    assert (ran.code, "matches nothing" in ran.err) == (1, True)


def test_a_path_that_no_file_can_have():
    saved("machoscope.toml", r'binaries = "a\u0000"')
    assert "machoscope.toml: a path has a NUL" in refusal("check")
