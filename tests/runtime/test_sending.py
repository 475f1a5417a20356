"""The reference cases that need no compiled hook, on a compiled and a synthesized binary."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

import machoscope
from support import APP, SAMPLES, SUITE, compiled, form, runtime_of

PERSON = machoscope.synthesize((SAMPLES / "person.toml").read_text())


@pytest.fixture(params=[APP, PERSON], ids=["compiled", "synthesized"])
def runtime(request):
    return runtime_of(request.param)


def test_method_queries_on_the_class_and_the_metaclass(runtime):
    cls = runtime.get_class("LGPerson")
    cases = [(owner, s) for s in ("sayHello", "sayHappy") for owner in (cls, cls.metaclass)]
    assert [bool(runtime.get_instance_method(*case)) for case in cases] == [
        True,
        False,
        False,
        True,
    ]
    assert [bool(runtime.get_class_method(*case)) for case in cases] == [False, False, True, True]
    assert runtime.get_class_method(*cases[2]) is runtime.get_class_method(*cases[3])


def test_an_inherited_method_is_cached_in_the_receivers_class(runtime):
    sends = [runtime.send("LGStudent", "nickName") for _ in range(3)]
    assert [sent.cache for sent in sends] == ["miss", "miss", "hit"]  # the first initializes
    assert [sent.lists_searched for sent in sends] == [2, 2, 0]
    assert runtime.cache_of("LGStudent").entries == {"nickName": "-[LGPerson nickName]"}
    assert runtime.cache_of("LGPerson").entries == {}
    assert (runtime.statistics.hits, runtime.statistics.misses) == (1, 2)


def test_a_superclass_cache_answers_before_its_lists(runtime):
    runtime.send("LGPerson", "init"), runtime.send("LGPerson", "init")
    assert [step.outcome for step in runtime.send("LGStudent", "init").steps] == [
        "missed",
        "cached",
    ]


def test_nil_takes_any_message(runtime):
    sent = runtime.send(None, "anything")
    assert (sent.verdict, sent.cache, sent.lists_searched) == ("nil", None, 0)


def test_the_exception_text(runtime):
    assert (
        runtime.send("-[LGPerson a:]").exception
        == "-[LGPerson a:]: unrecognized selector sent to instance"
    )
    assert (
        runtime.send("+[LGPerson a:]").exception
        == "+[LGPerson a:]: unrecognized selector sent to class"
    )


def test_kinds_and_conformance(runtime):
    person = runtime.get_class("LGPerson")
    assert runtime.is_kind_of_class("LGStudent", person) is True
    assert runtime.is_kind_of_class(person, person) is False
    assert runtime.is_kind_of_class(person, "NSObject") is True
    assert runtime.conforms_to_protocol("LGStudent", "LGLearner") is True
    assert runtime.conforms_to_protocol(person, "LGLearner") is False
    assert runtime.is_kind_of_class("UIView", "NSObject") is None


def test_the_hooks_run_in_order_until_one_answers(runtime):
    calls, student = [], runtime.new("LGStudent")

    def hook(selector, answer):
        def body(receiver, argument):
            calls.append(selector)
            return answer(argument)

        runtime.replace_method("LGPerson", selector, body)

    hook("+resolveInstanceMethod:", lambda selector: True)
    hook("forwardingTargetForSelector:", lambda selector: None)
    hook("methodSignatureForSelector:", lambda selector: "v@:@")
    hook("forwardInvocation:", lambda invocation: invocation.invoke(student))
    sent = runtime.send("LGPerson", "study:")
    assert (sent.verdict, str(sent.implementation), len(calls)) == (
        "forwarded",
        "-[LGStudent study:]",
        4,
    )
    assert calls == [
        "+resolveInstanceMethod:",
        "forwardingTargetForSelector:",
        "methodSignatureForSelector:",
        "forwardInvocation:",
    ]
    hook("forwardingTargetForSelector:", lambda selector: student)
    for _ in range(2):  # the cache drops its entries while it grows
        runtime.send("LGPerson", "study:")
    calls.clear()
    assert runtime.send("LGPerson", "study:").cache == "hit"
    assert calls == ["forwardingTargetForSelector:"]  # the forward entry spares the resolver
    assert runtime.responds_to_selector("LGPerson", "study:") is False
    assert runtime.is_kind_of_class("LGPerson", "LGStudent") is False


def test_a_class_resolver_must_add_to_the_metaclass(runtime):
    def resolver(cls, selector):
        runtime.add_method(cls.metaclass if selector == "right" else cls, selector)

    runtime.replace_method("LGPerson", "+resolveClassMethod:", resolver)
    assert runtime.resolve("+[LGPerson right]").verdict == "resolved"
    verdicts = [runtime.send("LGPerson", s).verdict for s in ("+right", "+right", "+wrong")]
    assert verdicts == ["resolved", "found", "unrecognized"]


def test_a_forwarding_loop_is_reported(runtime):
    first, second = runtime.new("LGPerson"), runtime.new("LGStudent")
    runtime.replace_method(
        "LGPerson", "forwardingTargetForSelector:", lambda me, _: second if me is first else first
    )
    assert "forwarding loop" in runtime.send(first, "a").reason


def test_mutations(runtime):
    hello = runtime.get_instance_method("LGPerson", "sayHello")
    assert runtime.add_method("LGPerson", "sayHello") is False
    assert runtime.add_method("LGPerson", "greet", hello) is True
    assert runtime.send("LGPerson", "greet").implementation is hello
    assert runtime.replace_method("LGStudent", "nickName", hello) is None
    assert runtime.replace_method("LGPerson", "sayHello") is hello
    runtime.exchange_implementations("-[LGStudent greet]", "+[LGStudent sayHappy]")
    assert runtime.send("+[LGPerson sayHappy]").implementation is hello


def test_a_super_send_starts_above_the_caller_and_fills_that_cache():
    runtime = runtime_of(APP)
    for _ in range(2):
        sent = runtime.send("LGStudent", "sayHello", super_of="LGStudent")
    assert str(sent.implementation) == "-[LGPerson sayHello]"
    assert [list(runtime.cache_of(c).entries) for c in ("LGStudent", "LGPerson")] == [
        [],
        ["sayHello"],
    ]


@pytest.mark.parametrize(
    ("name", "most_by_capacity"),
    [
        ("x86_64", {4: 2, 8: 5, 16: 11, 32: 23}),
        ("armv7", {4: 2, 8: 5, 16: 11, 32: 23}),
        ("chained6", {2: 2, 4: 4, 8: 8, 16: 14, 32: 28}),
        ("arm64_32", {4: 3, 8: 6, 16: 12, 32: 24}),
    ],
)
def test_cache_growth(name, most_by_capacity):
    runtime, seen = runtime_of(form(name)), {}
    runtime.send("+[LGPerson class]")
    for number in range(70):
        runtime.add_method("LGPerson", f"m{number}")
    for number in range(70):
        runtime.send("LGPerson", f"m{number}")
        cache = runtime.cache_of("LGPerson")
        assert cache.capacity in seen or len(cache.entries) == 1  # growth discards
        seen[cache.capacity] = len(cache.entries)
    assert {c: most for c, most in seen.items() if c <= 32} == most_by_capacity


def test_a_swap_flushes_only_the_caches_that_hold_the_method():
    runtime = runtime_of(APP)
    for name in ("LGStudent", "LGTeacher") * 2:
        runtime.send(name, "sayHello")
    runtime.exchange_implementations("-[LGPerson sayHello]", "-[LGPerson nickName]")
    assert list(runtime.cache_of("LGStudent").entries) == ["sayHello"]
    assert (runtime.cache_of("LGTeacher").entries, runtime.cache_of("LGTeacher").capacity) == (
        {},
        2,
    )


def test_an_inherited_initialize_runs_for_each_class_superclass_first(runtime):
    order = []
    runtime.replace_method("LGPerson", "+initialize", lambda cls: order.append(cls.name))
    runtime.get_instance_method("LGStudent", "init")
    assert order == []
    runtime.send("LGStudent", "init"), runtime.send("LGPerson", "init")
    assert order == ["LGPerson", "LGStudent"]


def test_load_order_is_dependencies_first_and_skips_a_disabled_class():
    calls = runtime_of(SUITE).load_order()
    assert list(map(str, calls)) == ["+[Shape load]", "+[Shape(Kit) load]", "+[Circle load]"]


def test_load_pulls_a_superclass_ahead_and_leaves_categories_last():
    source = """@interface A : NSObject @end @interface B : A @end
        @implementation A (C) + (void)load {} @end
        @implementation B + (void)load {} + (id)allocWithZone:(void *)z { return nil; } @end
        @implementation A + (void)load {} @end"""
    runtime = runtime_of(compiled("load.bin", source))
    assert list(map(str, runtime.load_order())) == ["+[A load]", "+[B load]", "+[A(C) load]"]
    assert [runtime.allocates_fast(name) for name in "AB"] == [True, False]


CLASSES = st.sampled_from(["LGPerson", "LGStudent", "LGTeacher", "NSObject"])
SELECTORS = st.sampled_from(
    ["-sayHello", "-teach", "+sayHappy", "-new1", "+new1", "-lg_log", "+lg_log"]
)
METHODS = st.tuples(CLASSES, SELECTORS)
ACTIONS = st.sampled_from(["send", "send", "add_method", "replace_method", "exchange"])


@given(st.lists(st.tuples(ACTIONS, METHODS, METHODS), min_size=15, max_size=40))
def test_a_cached_answer_equals_an_uncached_one(steps):
    runtime = runtime_of(APP)
    for action, first, second in steps:
        if action != "exchange":
            getattr(runtime, action)(*first)
        elif all(runtime.get_instance_method(*method) for method in (first, second)):
            runtime.exchange_implementations(*(f"{s[0]}[{c} {s[1:]}]" for c, s in (first, second)))
        for method in (first, second, steps[0][1]):
            assert runtime.send(*method).implementation is runtime.resolve(*method).implementation


def test_a_record_stands_for_its_class_but_not_for_a_receiver():
    runtime = runtime_of(APP)
    person = runtime.program.find_class("LGPerson")
    assert runtime.resolve(person, "sayHello").verdict == "found"
    assert runtime.new(person).isa is runtime.get_class("LGPerson")
    with pytest.raises(TypeError, match="new or get_class"):
        runtime.send(person, "sayHello")
