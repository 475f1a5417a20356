"""Receivers that only other functions show, and those that are only guessed."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

import machoscope
import toolchain
from machoscope.analysis.infer.fixed_point import Answers, Solver
from machoscope.analysis.infer.swift_signatures import swift_signature
from machoscope.analysis.infer.types import NIL, InferredType, merge
from machoscope.model.sends import Evidence
from support import compiled, run

DECLARATIONS = """
#define CLASS(name, ...) @interface name : NSObject __VA_ARGS__ @end @implementation name
#define PROBES - (void)a; - (void)b;
@interface NSObject (Others)
PROBES
- (id)copy; - (id)subviews; - (id)firstObject; - (id)host; - (id)absoluteString; - (void)purr;
- (id)stringByDeletingPathExtension; - (void)addObject:(id)object; - (void)fly;
- (NSUInteger)countByEnumeratingWithState:(void *)state objects:(void *)to count:(NSUInteger)n;
@end
@interface NSMutableArray : NSObject @end
id opaque(void);
CLASS(Cat) - (void)a {} - (void)purr {} @end
CLASS(Dog) - (void)a {} @end
CLASS(Fish) - (void)a {} @end
"""
HOST = "CLASS(Host, - (void)take:(id)x;) - (void)take:(id)x { [x a]; } @end"
CAT = "[[Host new] take:[Cat new]];"
OVERRIDES = """CLASS(Label, @property(nonatomic) Cat *pet;) @end
@protocol Loose - (void)setPet:(id)pet; @end
@interface Fancy : Label {} @end @implementation Fancy {} - (void)setPet:(id)x {{ [x a]; }} @end"""
SETS_ANY = "[[Fancy new] setPet:opaque()];"
# The source, what `main` does, and the receiver of `a` with its evidence.
CASES = {
    "argument": (HOST, CAT, "Cat passed-value"),
    "two callers": (HOST, CAT + "[[Host new] take:[Dog new]];", "Cat|Dog passed-value"),
    "an inherited property": (OVERRIDES.format("", ""), SETS_ANY, "Cat argument"),
    "a property widened to id": (
        OVERRIDES.format("@property(nonatomic) id pet;", "@dynamic pet;"),
        SETS_ANY,
        None,
    ),
    "a method widened by a protocol": (OVERRIDES.format("<Loose>", ""), SETS_ANY, None),
    "an unknown caller": (HOST, CAT + "[[Host new] take:opaque()];", None),
    "a @selector": (HOST, CAT + "NSStringFromSelector(@selector(take:));", None),
    "a namesake's caller": (
        HOST + " CLASS(Other, - (void)take:(id)x;) - (void)take:(id)x {} @end",
        CAT + "[[Other new] take:[Dog new]];",
        "Cat passed-value",
    ),
    "an override of Apple's": (
        "CLASS(Host) - (BOOL)isEqual:(id)x { [x a]; return NO; } @end",
        "[[Host new] isEqual:[Cat new]];",
        None,
    ),
    "recursion": (
        """CLASS(Host, - (void)take:(id)x;)
        - (void)pass:(id)x { if (opaque()) [self take:x]; }
        - (void)take:(id)x { [x a]; [self pass:x]; } @end""",
        CAT,
        "Cat passed-value",
    ),
    "property": (
        "CLASS(Host, @property id pet; - (void)go;) - (void)go { [_pet a]; } @end",
        "Host *host = [Host new]; host.pet = [Dog new]; [host go];",
        "Dog stored-value",
    ),
    "collection": (
        "",
        "id all = [NSMutableArray new]; [all addObject:[Cat new]]; for (id x in all) [x a];",
        "Cat element",
    ),
    "a collection that escapes": (
        "void fill(id);",
        "id all = [NSMutableArray new]; [all addObject:[Cat new]]; fill(all);"
        "[[all firstObject] a];",
        None,
    ),
    "Apple's generics": (
        "@interface NSString (More) - (id)pathComponents; @end",
        'for (id x in [@"a" pathComponents]) [x a];',
        "NSString element",
    ),
    "block": (
        "__attribute__((noinline)) void call(void (^b)(id)) { b([Fish new]); }",
        "call(^(id x) { [x a]; });",
        "Fish passed-value",
    ),
    "every method of that name": (
        "",
        "[[opaque() stringByDeletingPathExtension] a];",
        "NSString return-type",
    ),
    "protocol": (
        """@protocol Pet - (void)a; @end
        CLASS(Host, @property id<Pet> pet;) - (void)go { [_pet a]; } @end""",
        "",
        "id<Pet> ivar",
    ),
}


def built(folder, source, main, arch="arm64", link=("-no_exported_symbols",)):
    # lld 19 crashes if it makes relative method lists for x86_64.
    target = toolchain.Target(
        arch, link_flags=toolchain.OPCODES, compile_flags=("-fobjc-arc", "-Os")
    )
    foundation = toolchain.framework_stub(folder, target, "Foundation", "NSMutableArray")
    program = f"{DECLARATIONS}{source}\nint main(void) {{ {main} }}"
    return compiled(
        folder / "app", program, target, [*link, foundation, "-undefined", "dynamic_lookup"]
    )


def receiver_of_a(path):
    (send,) = machoscope.sends(path, selector="a").sends
    found = send.receiver
    if found is None or found.is_guess:
        return None
    return f"{'|'.join(found.one_of) or found.class_name} {found.evidence}"


@pytest.mark.parametrize("arch", ["arm64", "x86_64"])
@pytest.mark.parametrize("case", CASES)
def test_a_receiver_is_known_only_if_all_its_sources_are(tmp_path, case, arch):
    source, main, expected = CASES[case]
    assert receiver_of_a(built(tmp_path, source, main, arch)) == expected


@pytest.mark.parametrize(
    ("visibility", "expected"), [("default", None), ("hidden", "Cat passed-value")]
)
def test_an_exported_class_has_other_callers(tmp_path, visibility, expected):
    host = f'__attribute__((visibility("{visibility}"))) {HOST}'
    assert receiver_of_a(built(tmp_path, host, CAT, link=["-dylib"])) == expected


def test_one_of_several_classes_reaches_only_their_methods(tmp_path):
    path = built(tmp_path, *CASES["two callers"][:2])
    reached = [
        cls for cls in ("Cat", "Dog", "Fish") if machoscope.callers(path, f"-[{cls} a]").callers
    ]
    assert reached == ["Cat", "Dog"]
    assert "-[Cat|Dog a]" in run("sends", path, "--receiver", "Dog").out


def test_a_protocol_reaches_the_classes_that_could_conform(tmp_path):
    source = """@protocol Pet - (void)a; - (void)purr; @end
        CLASS(Host, @property id<Pet> pet;) - (void)go { [_pet a]; } @end"""
    path = built(
        tmp_path, source, "(void)@protocol(Pet); [opaque() conformsToProtocol:@protocol(Pet)];"
    )
    assert machoscope.callers(path, "-[Cat a]").callers
    assert not machoscope.callers(path, "-[Dog a]").callers


def test_a_value_that_was_tested_for_nil_is_not_the_receiver_where_it_is_nil(tmp_path):
    """The compiler inlines the getter's test of `self`, and uses that register as the nil."""
    source = """CLASS(Host, @property(nonatomic, direct) Cat *cat;)
        - (void)go { [self.cat purr]; } @end"""
    (send,) = machoscope.sends(built(tmp_path, source, ""), selector="purr").sends
    assert (send.receiver.class_name, send.verdict) == ("Cat", "found")


def test_a_guess_is_shown_as_one_and_counted_apart(tmp_path):
    path = built(tmp_path, "void use(id x) { [x host]; [x absoluteString]; }", "", link=["-dylib"])
    report = machoscope.sends(path, sender="use")
    assert {(s.receiver.class_name, s.receiver.evidence, s.verdict) for s in report.sends} == {
        ("NSURL", "usage", None)
    }
    assert (report.summary.receiver_known, report.summary.receiver_guessed) == (0, 2)
    assert "-[NSURL? host]  unknown  (a guess from usage)" in run("sends", path).out


@pytest.mark.parametrize("body", ["[x a];", "[x purr]; [x isKindOfClass:[Dog class]];"])
def test_no_guess_where_several_classes_fit_or_the_code_tests_the_class(tmp_path, body):
    path = built(tmp_path, f"void use(id x) {{ {body} }}", "", link=["-dylib"])
    assert machoscope.sends(path, sender="use").summary.receiver_guessed == 0


def test_a_guess_decides_no_caller_and_no_dead_code(tmp_path):
    path = built(tmp_path, "", "id x = opaque(); [x purr]; [x a]; [Cat new]; [Dog new];")
    assert machoscope.sends(path, selector="a").sends[0].receiver.class_name == "Cat"
    assert [c.certainty for c in machoscope.callers(path, "-[Dog a]").callers] == ["possible"]
    assert "-[Dog a]" not in run("unused", path).out


NODES = st.integers(0, 39)


@given(
    st.dictionaries(NODES, st.lists(NODES, max_size=3)),
    st.sets(NODES, max_size=4),
    st.sets(NODES, max_size=1),
    st.permutations(range(40)),
)
def test_the_fixed_point_is_that_of_all_that_a_value_can_come_from(edges, sources, unknown, order):
    known = InferredType(None, False, Evidence.IVAR, ("P",))

    def work_out(node):
        own = None if node in unknown else known if node in sources else NIL
        return merge([own, *(answers[other] for other in edges.get(node, ()))])

    answers = Answers(Solver(), work_out)
    for node in order:
        reached = [node]
        for each in reached:
            reached += (other for other in set(edges.get(each, ())) if other not in reached)
        expected = None if unknown & set(reached) else known if sources & set(reached) else NIL
        assert answers[node] == expected


def test_a_chain_of_any_length_is_followed():
    known = InferredType(None, False, Evidence.IVAR, ("P",))
    answers = Answers(Solver(), lambda n: answers[n - 1] if n else known)
    assert answers[5000] == known


@pytest.mark.parametrize(
    ("symbol", "expected"),
    [
        (
            "4CartC3add4item2toSiSS_So6UIViewCSgtF",
            ("Kit.Cart", False, False, ["String", "UIView?"], "Int"),
        ),
        ("4CartC4viewSo6UIViewCSgvg", ("Kit.Cart", False, False, [], "UIView?")),
        ("4CartC4showyySo6UIViewCFZTo", ("Kit.Cart", True, True, ["UIView"], None)),
        ("4CartC4viewACSo6UIViewC_tcfCTO", ("Kit.Cart", True, False, ["UIView"], "Kit.Cart")),
        ("4CartC4showyySo6UIViewCFTm", None),
        ("4CartC4showyySo6UIViewCYaF", None),
    ],
)
def test_what_a_swift_symbol_declares(symbol, expected):
    assert swift_signature(f"_$s3Kit{symbol}") == expected
