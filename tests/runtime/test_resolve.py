import pytest

import machoscope
import toolchain
from support import ALL_FORMS, APP, bytes_of, compiled, form, runtime_of

LANDINGS = {
    "-[LGPerson sayHello]": "-[LGPerson sayHello]",
    "+[LGStudent sayHappy]": "+[LGPerson sayHappy]",
    "-[LGStudent nickName]": "-[LGPerson nickName]",
    "-[LGTeacher teach]": "-[LGTeacher(Late) teach]",
    "-[LGTeacher prepare]": "-[LGTeacher(Early) prepare]",
    "-[LGStudent lg_log]": "-[NSObject(LGLogging) lg_log]",
    "+[LGStudent lg_log]": "-[NSObject(LGLogging) lg_log]",
    "-[LGView lg_round:]": "-[UIView(LGStyle) lg_round:]",
    "-[UIView lg_round:]": "-[UIView(LGStyle) lg_round:]",
}


@pytest.fixture
def runtime():
    return runtime_of(APP)


@pytest.mark.parametrize("name", ALL_FORMS)
def test_landings(name):
    runtime = runtime_of(form(name))
    assert {m: str(runtime.resolve(m).implementation) for m in LANDINGS} == LANDINGS


def test_a_class_message_tries_every_metaclass_and_then_the_root_class(runtime):
    result = runtime.resolve("LGStudent", "+sayHello")
    assert [(step.class_name, step.kind) for step in result.steps] == [
        ("LGStudent", "class"),
        ("LGPerson", "class"),
        ("NSObject", "class"),
        ("NSObject", "instance"),
    ]
    assert result.exception == "+[LGStudent sayHello]: unrecognized selector sent to class"
    assert "further categories" in result.assumptions[0]


def test_the_winner_names_what_it_shadows(runtime):
    shadowed = runtime.resolve("LGTeacher", "teach").shadowed
    assert list(map(str, shadowed)) == ["-[LGTeacher(Early) teach]", "-[LGTeacher teach]"]


def test_of_repeats_that_ld64_merged_the_first_wins():
    runtime = runtime_of(form("merged"))
    result = runtime.resolve("LGTeacher", "teach")
    symbols = bytes_of(runtime.program).symbols
    assert symbols.names_at(result.implementation.imp) == ["-[LGTeacher(Late) teach]"]
    assert len(result.shadowed) == 2


def test_lld_merges_in_the_other_order():
    source = """@implementation UIView (A) - (int)n { return 1; } @end
        @implementation UIView (B) - (int)n { return 2; } @end"""
    target = toolchain.Target(link_flags=("-objc_category_merging",))
    runtime = runtime_of(compiled("merged.bin", source, target))
    imp = runtime.resolve("UIView", "n").implementation.imp
    assert bytes_of(runtime.program).symbols.names_at(imp) == ["-[UIView(A) n]"]


@pytest.mark.parametrize(
    "selector", ["init", "valueForKey:", "+new", "performSelector:withObject:afterDelay:"]
)
def test_nsobject_is_built_in(runtime, selector):
    code = runtime.resolve("LGPerson", selector).implementation
    assert (code.class_name, code.imp, code.origin) == ("NSObject", None, "builtin")


def test_only_an_overridden_hook_makes_a_send_dynamic(runtime):
    assert runtime.resolve("LGPerson", "teach").verdict == "unrecognized"
    result = runtime.resolve("LGRelay", "teach")
    assert result.verdict == "dynamic"
    assert list(map(str, result.hooks)) == ["-[LGRelay forwardingTargetForSelector:]"]
    assert runtime.resolve("LGRelay", "+teach").verdict == "unrecognized"


def test_a_search_that_leaves_the_images_says_where(runtime):
    result = runtime.resolve("LGView", "lg_log")
    assert (result.verdict, result.external.class_name) == ("external", "UIView")
    assert result.external.library.endswith("/UIKit")


@pytest.mark.parametrize(
    ("selector", "suggestion"),
    [
        ("setNickName", "-[LGPerson setNickName:]"),
        ("sayHappy", "+[LGPerson sayHappy]"),
        ("+sayHello", "-[LGPerson sayHello]"),
        ("sayHelo", "-[LGPerson sayHello]"),
    ],
)
def test_a_miss_suggests_near_names(runtime, selector, suggestion):
    assert runtime.resolve("LGPerson", selector).suggestions[0] == suggestion


def test_a_miss_mentions_the_protocol_that_promised_it(runtime):
    assert runtime.resolve("LGStudent", "restThen:").notes == [
        "It is optional in the adopted protocol LGLearner."
    ]


def test_an_unknown_class_is_an_error(runtime):
    with pytest.raises(machoscope.UnknownNameError, match="did you mean LGPerson"):
        runtime.resolve("LGPersn", "sayHello")
