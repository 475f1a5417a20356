"""`resolve`, `check` and `diff` say the same of the same send."""

import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

import machoscope
from machoscope.runtime.engine import Engine
from support import compiled, saved

SELECTORS = ["run", "awakeFromNib", "level", "description", "declared"]
HOOKS = ["-forwardingTargetForSelector: @24@0:8:16", "+resolveInstanceMethod: B24@0:8:16"]
IMPORTS = {
    "Vendor": "@rpath/Vendor",
    "Managed": "/usr/lib/libmanaged.dylib",
    "Screen": "/System/Library/Frameworks/UIKit.framework/UIKit",
}
SDK = {
    "schema_version": 1,
    "frameworks": [
        {
            "name": "Data",
            "classes": [
                {"name": "Managed", "superclass": "NSObject", "instance_methods": ["declared"]}
            ],
        }
    ],
}


@st.composite
def hierarchies(draw):
    """(superclass, methods, whether `level` is @dynamic) for each of a few classes."""
    classes = []
    for number in range(draw(st.integers(1, 4))):
        parent = draw(st.sampled_from(["NSObject", *IMPORTS, *(f"C{n}" for n in range(number))]))
        methods = [
            f"-{s}" for s in draw(st.lists(st.sampled_from(SELECTORS), unique=True, max_size=2))
        ]
        methods += draw(st.lists(st.sampled_from(HOOKS), max_size=1)) if draw(st.booleans()) else []
        classes.append((parent, methods, draw(st.booleans())))
    return classes


def library(classes, leaf_methods):
    """Each class gets a leaf, which adopts a protocol that requires every selector."""
    imports = ", ".join(f'{name} = "{path}"' for name, path in IMPORTS.items())
    text = f"imports = {{ {imports} }}\n[[protocols]]\nname = 'All'\n"
    text += f"methods = {[f'-{s}' for s in SELECTORS]}\n"
    for number, (parent, methods, dynamic) in enumerate(classes):
        text += f"[[classes]]\nname = 'C{number}'\nsuperclass = '{parent}'\nmethods = {methods}\n"
        text += f"[[classes]]\nname = 'Leaf{number}'\nsuperclass = 'C{number}'\n"
        text += f"methods = {leaf_methods}\nprotocols = ['All']\n"
        text += "properties = { level = 'Ti,R,D' }\n" if dynamic else ""
    return machoscope.synthesize(text)


def said_by_each(old, new, leaf, selector, **options):
    result = machoscope.Runtime(machoscope.load(new, **options)).resolve(leaf, selector)
    findings = machoscope.check(new, **options).findings
    changes = machoscope.diff(old, new, **options).changes
    send = (leaf, selector)
    return (
        result,
        [f for f in findings if (f.class_name, f.selector) == send],
        [c for c in changes if (c.class_name, c.selector) == send],
    )


@given(hierarchies(), st.booleans(), st.data())
def test_over_generated_hierarchies(classes, with_sdk, data):
    old, new = library(classes, [f"-{s}" for s in SELECTORS]), library(classes, [])
    sdks = [saved("sdk.json", json.dumps(SDK))] if with_sdk else []
    leaf = f"Leaf{data.draw(st.integers(0, len(classes) - 1))}"
    for selector in SELECTORS:
        result, findings, (change,) = said_by_each(old, new, leaf, selector, sdks=sdks)
        if result.is_answered:
            assert (findings, change.kind, change.breaking) == ([], "method-moved", False)
            continue
        assert (change.verdict, change.doubts) == (result.verdict, result.doubts)
        assert (change.breaking, change.undetermined) == (result.fails, not result.fails)
        assert {(f.verdict, f.doubts) for f in findings} == {(result.verdict, result.doubts)}
        assert {f.severity for f in findings} == {"warning" if result.fails else "note"}
        assert result.fails or result.doubts


@pytest.mark.parametrize(
    ("classes", "selector", "verdict", "doubts"),
    [
        ([("NSObject", [], False)], "run", "unrecognized", []),
        ([("NSObject", [], True)], "level", "unrecognized", []),
        ([("Managed", [], False)], "run", "unrecognized", []),
        ([("Managed", [], True)], "level", "dynamic", ["dynamic-property"]),
        ([("NSObject", HOOKS[:1], False)], "run", "dynamic", ["hook"]),
        ([("Vendor", [], False)], "run", "external", ["not-loaded"]),
    ],
)
def test_the_verdict_and_doubts_of_each_kind_of_miss(classes, selector, verdict, doubts):
    program = machoscope.load(library(classes, []), sdks=[saved("sdk.json", json.dumps(SDK))])
    runtime = machoscope.Runtime(program)
    for result in (runtime.resolve("Leaf0", selector), runtime.send("Leaf0", selector)):
        assert (result.verdict, [doubt.kind for doubt in result.doubts]) == (verdict, doubts)


def test_setup_code_that_adds_methods_is_a_doubt_unless_the_old_release_had_it_too():
    source = (
        "@protocol P - (void)run; @end @interface A : NSObject <P> @end @implementation A %s @end"
    )
    run, setup = "- (void)run {}", "+ (void)initialize { class_addMethod(self, _cmd, 0, 0); }"
    new = compiled("new.dylib", source % setup)
    for old_body, breaking in ((run, False), (run + setup, True)):
        old = compiled("old.dylib", source % old_body)
        result, (finding,), (change,) = said_by_each(old, new, "A", "run")
        assert [(doubt.kind, doubt.subject) for doubt in result.doubts] == [
            ("added-at-run-time", "+[A initialize]")
        ]
        assert finding.doubts == change.doubts == result.doubts
        assert (finding.severity, change.breaking) == ("note", breaking)


@given(hierarchies(), st.sampled_from([*SELECTORS, "alloc"]))
def test_the_quick_way_to_a_method_agrees_with_a_whole_send(classes, selector):
    engine = Engine(machoscope.load(library(classes, [])))
    for isa in (isa for cls in engine.registry.iter_classes() for isa in (cls, cls.metaclass)):
        holder, sent = engine.holder(isa, selector), engine.decide(isa, selector)
        assert (holder is not None) == (sent.verdict == "found")
        assert (holder and holder.find(selector)) == sent.implementation
