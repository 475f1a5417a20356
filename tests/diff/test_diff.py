import pytest

import machoscope
from support import APP, FORMS_64, SAMPLES, SUITE, form, refusal, run, saved

OLD, NEW = (SAMPLES / f"releases/v{number}.dylib" for number in (1, 2))
CHANGES = {
    ("class-removed", "Coupon", None, True),
    ("conformance-removed", "Book", None, True),
    ("method-removed", "Item", "discount", True),
    ("method-retyped", "Item", "price", True),
    ("protocol-method-added", "Payer", "refund", True),
    ("method-moved", "Book", "label", False),
    ("method-captured", "Item", "wrap", False),
    ("method-added", "Item", "label", False),
    ("property-added", "Item", None, False),
    ("ivar-added", "Book", None, False),
    ("load-added", "Item", "load", False),
}


def changes(old, new, *options):
    ran = run("diff", old, new, "--json", *options)
    return ran.code, {
        (c["kind"], c["class"], c["selector"], c["breaking"]) for c in ran.json["changes"]
    }


def test_what_the_source_changes():
    assert changes(OLD, NEW) == (1, CHANGES)
    assert changes(OLD, NEW, "--breaking", "--name", "Book") == (
        1,
        {("conformance-removed", "Book", None, True)},
    )


def test_a_stored_dump_stands_for_its_binary():
    assert changes(saved("old.json", run("dump", OLD).out), NEW) == (1, CHANGES)
    assert changes(SAMPLES / "releases/v1.json", NEW) == (1, CHANGES)
    assert changes(saved("suite.json", run("dump", SUITE).out), SUITE) == (0, set())
    assert "not a document from" in refusal("diff", saved("other.json", "{}"), NEW)


@pytest.mark.parametrize("name", [*sorted(set(FORMS_64) - {"x86_64"}), "merged"])
def test_the_link_format_is_no_change(name):
    assert changes(APP, form(name)) == changes(form(name), APP) == (0, set())


def library(name, base, methods, extra=""):
    spec = f"""imports = {{ UIView = "/UIKit" }}
        [[classes]]
        name = "Base"
        methods = ["-inherited"]
        [[classes]]
        name = "Middle"
        superclass = "Base"
        [[classes]]
        name = "A"
        superclass = "{base}"
        methods = {methods}
        {extra}"""
    return saved(name, machoscope.synthesize(spec))


def test_a_new_superclass_breaks_only_if_the_old_one_is_lost():
    old = library("old", "Base", [])
    assert changes(old, library("new", "Middle", [])) == (
        0,
        {("superclass-changed", "A", None, False)},
    )
    assert changes(old, library("new", "NSObject", [])) == (
        1,
        {("superclass-changed", "A", None, True), ("method-removed", "A", "inherited", True)},
    )


def test_a_loss_that_something_else_may_answer_is_undetermined():
    old, new = library("old", "UIView", ["-layout", "-init"]), library("new", "UIView", [])
    assert changes(old, new) == (
        3,
        {("method-removed", "A", "layout", False), ("method-moved", "A", "init", False)},
    )
    assert (
        changes(
            library("old", "Base", ["-a"]), library("new", "Base", ["+resolveInstanceMethod:"])
        )[0]
        == 3
    )


def test_a_category_on_a_system_class():
    category = '[[categories]]\nname = "K"\nclass = "UIView"\nmethods = ["-round"]'
    old, new = library("old", "Base", [], category), library("new", "Base", [])
    assert changes(old, new) == (1, {("method-removed", "UIView", "round", True)})


def test_markdown_keeps_a_name_inside_its_code_span():
    old = library("old", "Base", ["-a`<b>"])
    assert (
        "- `` -[A a`<b>] no longer lands ``"
        in run("diff", old, library("new", "Base", []), "--format", "markdown").out
    )
