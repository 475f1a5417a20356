import pytest

import machoscope
from machoscope.model.demangling import class_name_of_metadata, demangled_name
from support import compiled, run


@pytest.mark.parametrize(
    ("mangled", "readable"),
    [
        ("_TtC3App4View", "App.View"),
        ("_TtP3App6Viewer_", "App.Viewer"),
        ("_TtCs12_SwiftObject", "Swift._SwiftObject"),
        ("_TtCC3App5Outer5Inner", "App.Outer.Inner"),
        ("NSObject", None),
        ("_TtC3App9View", None),
    ],
)
def test_demangling(mangled, readable):
    assert demangled_name(mangled) == readable


def test_a_metadata_symbol_names_its_class():
    assert class_name_of_metadata("$s3App4ViewCN") == "_TtC3App4View"


def test_either_spelling_finds_the_class():
    path = compiled(
        "swift.bin",
        """__attribute__((objc_runtime_name("_TtC3App4View"))) @interface View : NSObject @end
        @implementation View - (void)draw {} @end""",
    )
    assert machoscope.load(path).find_class("App.View").name == "_TtC3App4View"
    assert "App.View" in run("classes", path).out
    for spelling in ("App.View", "_TtC3App4View"):
        assert (
            run("resolve", path, f"-[{spelling} draw]", "--json").json["class"] == "_TtC3App4View"
        )
    assert "did you mean App.View" in run("resolve", path, "View", "draw").err
