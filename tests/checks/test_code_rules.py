"""The rules on code warn where the source shows a fault, and nowhere else."""

from dataclasses import replace

import pytest

import toolchain
from support import ROOT, SAMPLES, compiled, implemented, run, saved

SHOP = SAMPLES / "Shop.app"
IOS = toolchain.Target(platform="ios", version="16.0")
UNDEFINED = ("-undefined", "dynamic_lookup")
PRELUDE = """
@interface NSObject (Declared)
- (id)absent; - (void)tapped; - (id)valueForKey:(id)key; - (id)performSelector:(SEL)s;
- (void)addTarget:(id)t action:(SEL)s forControlEvents:(long)e;
- (void)addObserver:(id)o selector:(SEL)s name:(id)n object:(id)x;
- (id)initWithTarget:(id)t action:(SEL)s;
+ (id)scheduledTimerWithTimeInterval:(double)d target:(id)t selector:(SEL)s userInfo:(id)u
    repeats:(BOOL)r;
- (void)setNeedsUpdateContentUnavailableConfiguration;
- (id)decodeRectForKey:(id)key;
@end
@interface NSTimer : NSObject @end
@interface NSCoder : NSObject @end
@interface NSNotificationCenter : NSObject + (instancetype)defaultCenter; @end
@interface UITapGestureRecognizer : NSObject @end
@interface UIViewController : NSObject @end
void method_exchangeImplementations(Method, Method);
__attribute__((weak))
int __isPlatformVersionAtLeast(int a, int b, int c, int d) { return getenv("") != 0; }
int main(void) { return 0; }
"""


def found_in(source, target=IOS, link=()):
    binary = compiled("app", PRELUDE + source, target, link)
    return run("check", binary, "--json").json["findings"]


def faults(source, **options):
    found = found_in(source, **options)
    return [(f["rule"], f["selector"]) for f in found if f["severity"] != "note"]


def sending(statement, more="", parent="NSObject"):
    return implemented("A", f"- (void)run:(id)other {{ {statement}; }} {more}", parent)


@pytest.mark.parametrize("level", ["-O0", "-Os", "-Oz"])
@pytest.mark.parametrize("arch", ["arm64", "x86_64"])
@pytest.mark.parametrize("statement", ["[self absent]", "[other absent]", '[@"text" absent]'])
def test_a_send_that_nothing_answers(statement, arch, level):
    target = toolchain.Target(
        arch, link_flags=toolchain.OPCODES, compile_flags=("-fobjc-arc", level)
    )
    assert faults(sending(statement), target=target) == [("unanswered-send", "absent")]


@pytest.mark.parametrize(
    "source",
    [
        sending("if ([other respondsToSelector:@selector(absent)]) [other absent]"),
        sending("[self absent]") + implemented("B", "- (id)absent { return nil; }", "A"),
        sending("[other absent]") + implemented("B", "- (id)absent { return nil; }"),
        sending("[self absent]", "- (id)forwardingTargetForSelector:(SEL)s { return nil; }"),
        sending("[self absent]", "+ (BOOL)resolveInstanceMethod:(SEL)s { return NO; }"),
        sending("[self absent]")
        + "void add(Class c) { class_addMethod(c, @selector(absent), 0, 0); }",
        sending("[self absent]") + 'SEL named(void) { return NSSelectorFromString(@"absent"); }',
        "@protocol P @optional - (id)absent; @end @interface B : NSObject <P> @end"
        " @implementation B @end" + sending("[other absent]"),
        sending('[[NSClassFromString(@"Plugin") new] absent]'),
        sending("", '- (void)read:(id)c { if ([c isKindOfClass:objc_getClass("X")]) [c absent]; }'),
    ],
    ids=[
        "guarded",
        "in a subclass",
        "another class has it",
        "forwards",
        "resolves",
        "added at run time",
        "named in a string",
        "optional",
        "class by name",
        "kind check",
    ],
)
def test_a_send_that_may_land_is_no_warning(source):
    assert faults(source) == []


STANDS_IN = """
@interface B : NSObject @end
@interface C : B @end @implementation C - (id)absent { return nil; } @end
@interface NSObject (Zone) + (id)allocWithZone:(void *)zone; @end
Class object_setClass(id, Class);
@implementation B %s @end
"""
CLUSTER = """+ (id)allocWithZone:(void *)zone {
    return self == [B class] ? [C allocWithZone:zone] : [super allocWithZone:zone]; }"""
BY_NAME = """- (id)init {
    return getenv("") ? [super init] : [objc_getClass(getenv("CLASS")) new]; }"""


@pytest.mark.parametrize(
    ("methods", "statement", "warns"),
    [
        (CLUSTER, "[[[B alloc] init] absent]", False),
        (CLUSTER, "[[B new] absent]", False),
        (BY_NAME, "[[[B alloc] init] absent]", False),
        (BY_NAME, "[[B new] absent]", False),
        ("", "B *b = [B new]; object_setClass(b, [C class]); [b absent]", False),
        ("- (id)init { return [super init]; }", "[[B new] absent]", True),
    ],
)
def test_a_new_object_may_be_of_a_subclass(methods, statement, warns):
    source = STANDS_IN % methods + sending(statement)
    found = faults(source, link=UNDEFINED)
    assert found == [("unanswered-send", "absent")] * warns


def test_a_string_that_cannot_become_a_selector_excuses_nothing():
    assert faults(sending('NSLog(@"absent"); [self absent]')) == [("unanswered-send", "absent")]


@pytest.mark.parametrize("statement", ["[other absent]", '[@"text" absent]', "[self app_absent]"])
def test_a_library_without_its_app_gets_a_note_where_a_category_may_be_meant(statement):
    declared = "@interface NSObject (App) - (void)app_absent; @end\n"
    (finding,) = found_in(declared + sending(statement), link=["-dylib"])
    assert (finding["severity"], "the app was not given" in finding["message"]) == ("note", True)


def test_a_method_that_is_public_on_the_other_platform_gets_a_note():
    source = implemented("A", '- (id)initWithCoder:(id)c { return [c decodeRectForKey:@"r"]; }')
    source = "@protocol NSCoding - (id)initWithCoder:(NSCoder *)c; @end " + source.replace(
        "NSObject", "NSObject <NSCoding>"
    )
    assert [(f["severity"], f["class"]) for f in found_in(source)] == [("note", "NSCoder")]


def test_an_image_that_links_a_private_framework_may_know_private_methods():
    name = toolchain.dylib("/System/Library/PrivateFrameworks/Secret.framework/Secret")
    secret = compiled("secret/Secret", "", IOS, name)
    assert faults(sending('[@"text" absent]'), link=[secret]) == []
    assert faults(sending("[self absent]"), link=[secret]) == [("unanswered-send", "absent")]


@pytest.mark.parametrize(
    "statement",
    [
        "[other addTarget:self action:@selector(tapped) forControlEvents:1]",
        "[[NSNotificationCenter defaultCenter] addObserver:self selector:@selector(tapped)"
        " name:nil object:nil]",
        "[[UITapGestureRecognizer alloc] initWithTarget:self action:@selector(tapped)]",
        "[NSTimer scheduledTimerWithTimeInterval:1 target:self selector:@selector(tapped)"
        " userInfo:nil repeats:NO]",
        "[self performSelector:@selector(tapped)]",
    ],
)
def test_each_way_to_hand_over_an_action(statement):
    assert faults(sending(statement)) == [("unanswered-action", "tapped")]
    assert faults(sending(statement, "- (void)tapped {}")) == []


NEWER = "[self setNeedsUpdateContentUnavailableConfiguration]"


@pytest.mark.parametrize(
    ("statement", "version", "warns"),
    [
        (NEWER, "16.0", True),
        (NEWER, "17.0", False),
        (f"if (@available(iOS 17, *)) {NEWER}", "16.0", False),
        (f"if (@available(iOS 18, *)) {NEWER}", "16.0", False),
        (f"if (@available(iOS 16.4, *)) {NEWER}", "16.0", True),
    ],
)
def test_a_method_newer_than_the_deployment_target(statement, version, warns):
    source = sending(statement, parent="UIViewController")
    found = faults(source, target=replace(IOS, version=version))
    assert [rule for rule, _ in found] == ["unavailable-api"] * warns


ARMS = [
    f"if (@available(iOS 17, *)) {NEWER}; else [self tapped]",
    f'if (@available(iOS 17, *)) {{ NSLog(@"new"); {NEWER}; }} else [self tapped]',
    f'A *a = nil; if (@available(iOS 17, *)) a = self; NSLog(@""); {NEWER.replace("self", "a")}',
]


@pytest.mark.parametrize("level", ["-O0", "-Os", "-Oz"])
@pytest.mark.parametrize("arch", ["arm64", "x86_64"])
def test_a_guard_counts_though_the_compiler_merges_the_arms(arch, level):
    platform = "ios" if arch == "arm64" else "ios-simulator"
    flags = {"link_flags": toolchain.OPCODES, "compile_flags": ("-fobjc-arc", level)}
    target = replace(IOS, arch=arch, platform=platform, **flags)
    nested = [f'if (@available(iOS 16.2, *)) {{ NSLog(@"outer"); {arms}; }}' for arms in ARMS]
    ladder = f"""if (@available(iOS 16.2, *)) {{ NSLog(@"outer");
        if (@available(iOS 18, *)) {{ NSLog(@"18"); {NEWER}; }}
        else if (@available(iOS 17, *)) {{ NSLog(@"17"); {NEWER}; }} }}"""
    swapped = f"if (@available(iOS 17, *)) [self tapped]; else {NEWER}"
    too_early = [arms.replace("17", "16.4") for arms in ARMS]
    sound, faulty = [*ARMS, *nested, ladder], [swapped, *too_early]
    methods = [f"- (void)sound{n} {{ {statement}; }}" for n, statement in enumerate(sound)]
    methods += [f"- (void)faulty{n} {{ {statement}; }}" for n, statement in enumerate(faulty)]
    source = implemented("A", "- (void)tapped {}" + "".join(methods), "UIViewController")
    assert sorted((f["function"], f["severity"]) for f in found_in(source, target)) == [
        (f"-[A faulty{n}]", "warning") for n in range(len(faulty))
    ]


@pytest.mark.parametrize(("asked", "warns"), [("10.16", False), ("10.15", True)])
def test_macos_10_16_is_macos_11(asked, warns):
    declared = "@interface NSWindow : NSObject - (void)setToolbarStyle:(long)style; @end "
    statement = f"if (@available(macOS {asked}, *)) [[NSWindow new] setToolbarStyle:0]"
    target = toolchain.Target("x86_64", version="10.13", link_flags=toolchain.OPCODES)
    found = faults(declared + sending(statement), target=target, link=UNDEFINED)
    assert found == [("unavailable-api", "setToolbarStyle:")] * warns


@pytest.mark.parametrize(
    ("helper", "call"),
    [("- (BOOL)modern", "[self modern]"), ("__attribute__((noinline)) BOOL modern()", "modern()")],
)
def test_a_helper_may_hold_the_guard(helper, call):
    body = "{ if (@available(iOS 17, *)) return YES; return NO; }"
    methods = f"{helper} {body} - (void)run {{ if ({call}) {NEWER}; }}"
    found = found_in(implemented("A", methods, "UIViewController"))
    assert [finding["severity"] for finding in found] == ["note"]


def test_a_flag_that_is_set_behind_a_guard_is_one():
    statement = f"""int on = 0; if (@available(iOS 17, *)) {{ NSLog(@"a"); on = 1; }}
        NSLog(@"b"); if (on) {NEWER}"""
    assert found_in(sending(statement, parent="UIViewController")) == []


@pytest.mark.parametrize(
    "statement",
    [
        f"if ([other isKindOfClass:[UIViewController class]]) {NEWER.replace('self', 'other')}",
        "if ([other isKindOfClass:[NSTimer class]]) [other decodeRectForKey:nil]",
        "if (@available(iOS 17, *)) [[NSObject new] decodeRectForKey:nil]",
    ],
)
def test_a_fault_behind_a_guard_about_something_else_is_a_note(statement):
    assert [f["severity"] for f in found_in(sending(statement))] == ["note"]


SWIZZLER = """
static void swizzle(Class c, SEL a, SEL b) {
    Method second = class_getInstanceMethod(c, b);
    if (!class_addMethod(c, a, method_getImplementation(second), 0))
        method_exchangeImplementations(class_getInstanceMethod(c, a), second);
}
@implementation UIViewController (Spy)
+ (void)load { swizzle(self, %s, @selector(spy)); }
- (void)spy {}
@end
"""


@pytest.mark.parametrize(
    ("added", "warns"),
    [
        ("@selector(viewDidLoad)", True),
        ("@selector(absent)", False),
        ('(SEL)getenv("")', False),
    ],
)
def test_a_swizzle_excuses_only_what_it_may_add(added, warns):
    source = SWIZZLER % added + sending("[self absent]", parent="UIViewController")
    assert (("unanswered-send", "absent") in faults(source)) == warns


COLLECTIONS = """
@interface NSArray : NSObject
+ (instancetype)array; + (instancetype)arrayWithContentsOfFile:(id)path; - (id)copy;
- (id)mutableCopy; - (void)addObject:(id)object; - (id)initWithContentsOfFile:(id)path;
@end
@interface NSMutableArray : NSArray @end
"""


@pytest.mark.parametrize(
    ("made", "warns"),
    [
        ("[NSArray array]", True),
        ("[[NSMutableArray array] copy]", True),
        ("[NSMutableArray array]", False),
        ("[[NSArray array] mutableCopy]", False),
        ("[NSArray arrayWithContentsOfFile:other]", False),
        ("[[NSArray alloc] initWithContentsOfFile:other]", False),
    ],
)
def test_a_change_to_an_immutable_collection(made, warns):
    found = faults(COLLECTIONS + sending(f"[{made} addObject:self]"))
    assert found == [("unanswered-send", "addObject:")] * warns


def test_the_arm_that_a_test_of_the_class_rules_out_is_no_warning():
    statement = "id a = [NSArray array]; if (![a isKindOfClass:[NSArray class]]) [a absent]"
    assert [f["severity"] for f in found_in(COLLECTIONS + sending(statement))] == ["note"]


def test_a_library_may_add_the_method():
    source = 'void add(Class c, SEL s) { class_addMethod(c, s, 0, "v@:"); }'
    kit = compiled("kit.dylib", source, IOS, toolchain.dylib("@executable_path/kit.dylib"))
    adding = sending("[self absent]", '+ (void)load { add(self, (SEL)getenv("")); }')
    app = compiled("app", PRELUDE + "void add(Class, SEL);" + adding, IOS, [kit])
    found = run("check", app, kit, "--json").json["findings"]
    assert [f["severity"] for f in found if f["rule"] == "unanswered-send"] == ["note"]


def test_a_guard_in_the_only_caller_counts():
    helper = f"- (void)modern {{ {NEWER}; }}"
    guarded = sending("if (@available(iOS 17, *)) [self modern]", helper, "UIViewController")
    assert faults(guarded) == []
    assert len(faults(sending("[self modern]", helper, "UIViewController"))) == 1


@pytest.mark.parametrize(
    ("replacement", "clashes"), [("- (int)mine:(int)n", False), ("- (double)mine:(int)n", True)]
)
def test_a_swizzle_whose_types_clash(replacement, clashes):
    exchange = """method_exchangeImplementations(
        class_getInstanceMethod([A class], @selector(theirs:)),
        class_getInstanceMethod([A class], @selector(mine:)))"""
    methods = f"- (int)theirs:(int)n {{ return n; }} {replacement} {{ return 1; }}"
    assert faults(sending(exchange, methods)) == [("broken-swizzle", "theirs:")] * clashes


@pytest.mark.parametrize(
    ("statement", "setting"),
    [
        ('NSLog(@"%s", getenv("HOME"))', 'deny-selectors = ["strchr", "NSLog"]'),
        ('[self performSelector:NSSelectorFromString(@"secret")]', 'deny-selectors = ["secret"]'),
        ('[other valueForKey:@"secret"]', 'deny-selectors = ["secret"]'),
        ('NSLog(@"%@", NSClassFromString(@"UIWebView"))', 'deny-classes = ["UIWebView"]'),
    ],
)
def test_deny_lists_match_functions_and_strings(statement, setting):
    saved("machoscope.toml", f"[check]\n{setting}")
    (finding,) = (f for f in found_in(sending(statement)) if f["rule"] == "denied-selector")
    assert (finding["severity"], finding["function"]) == ("error", "-[A run:]")


def test_a_category_on_a_subclass_hides_another_librarys():
    category = "@implementation %s (%s) - (void)tint {} @end"
    kit = compiled("kit.dylib", category % ("NSObject", "Kit"), IOS, toolchain.dylib("kit.dylib"))
    app = compiled("app", PRELUDE + category % ("UIView", "App"), IOS, [kit])
    (finding,) = run("check", app, kit, "--json").json["findings"]
    assert (finding["rule"], finding["class"]) == ("category-override", "UIView")


def line_of(text):
    lines = (SAMPLES / "src/faulty/Shop.m").read_text().splitlines()
    return next(number for number, line in enumerate(lines, 1) if text in line)


def test_the_faulty_app_trips_each_rule_at_its_line():
    ran = run("check", SHOP, "--source-root", ROOT, "--json")
    found = [f for f in ran.json["findings"] if f["severity"] != "note"]
    assert {f["rule"]: f["source"] and f["source"]["line"] for f in found} == {
        "missing-library": None,
        "missing-symbol": line_of("kit_track("),
        "unanswered-send": line_of("shout]"),
        "unanswered-action": line_of("addTarget:"),
        "unavailable-api": line_of("iOS 17"),
        "broken-swizzle": line_of("Swizzle(self"),
        "nib-connection": None,
        "undeclared-api-reason": line_of("standardUserDefaults"),
    }
    assert (ran.code, len(found)) == (1, 8)


def test_reports_point_at_the_source():
    where = f"samples/src/faulty/Shop.m,line={line_of('shout]')},"
    assert f"::warning file={where}" in run("check", SHOP, "--format", "github").out
    (scan,) = run("check", SHOP, "--source-root", ROOT, "--format", "sarif").json["runs"]
    (result,) = (r for r in scan["results"] if r["ruleId"] == "unanswered-send")
    place = result["locations"][0]["physicalLocation"]
    assert place["artifactLocation"]["uri"] == "samples/src/faulty/Shop.m"
    assert place["region"]["startLine"] == line_of("shout]")


def test_a_baseline_survives_a_relink():
    source = PRELUDE + sending("[self absent]")
    assert run("check", compiled("app", source, IOS, ()), "--write-baseline", "b.json").code == 0
    moved = implemented("Z", "- (int)first { return 1; }") + source
    relinked = compiled("app", moved, replace(IOS, link_flags=(*toolchain.OPCODES, "-x")), ())
    assert run("check", relinked).code == 1
    assert run("check", relinked, "--baseline", "b.json").code == 0
