"""LGPerson as LLDB and MachOView show it, and the rest of the sample as its source states it."""

import pytest

import machoscope
from support import ALL_FORMS, APP, FORMS_32, FORMS_64, form, run

PERSON_METHODS = {
    "sayHello": "v16@0:8",
    ".cxx_destruct": "v16@0:8",
    "nickName": "@16@0:8",
    "setNickName:": "v24@0:8@16",
}


def selectors(methods):
    return {method.selector for method in methods}


@pytest.mark.parametrize(
    "path",
    [APP, *map(form, FORMS_64), form("merged"), form("").with_name("libschool.a")],
    ids=lambda p: p.stem,
)
def test_person(path):
    program = machoscope.load(path)
    person = program.find_class("LGPerson")
    meta = person.metaclass
    assert (person.flags, person.instance_start, person.instance_size) == (388, 8, 24)
    assert (meta.flags, meta.instance_start, meta.instance_size) == (389, 40, 40)
    assert person.flag_names == ["HAS_CXX_STRUCTORS", "IS_ARC", "HAS_CXX_DTOR_ONLY"]
    assert person.ivar_layout == b"\x02"
    assert person.marked_offsets(person.ivar_layout, 8) == [8, 16]
    assert {m.selector: m.types for m in person.instance_methods} == PERSON_METHODS
    assert [(m.selector, m.types) for m in person.class_methods] == [("sayHappy", "v16@0:8")]
    assert [(v.name, v.offset, v.type, v.alignment, v.size) for v in person.ivars] == [
        ("hobby", 8, '@"NSString"', 8, 8),
        ("_nickName", 16, '@"NSString"', 8, 8),
    ]
    assert [(p.name, p.attributes) for p in person.properties] == [
        ("nickName", 'T@"NSString",C,N,V_nickName')
    ]
    assert not person.class_properties
    assert program.diagnostics == []


@pytest.mark.parametrize("name", FORMS_32)
def test_person_with_narrow_pointers(name):
    person = machoscope.load(form(name)).find_class("LGPerson")
    assert (person.flags, person.instance_start, person.instance_size) == (388, 4, 12)
    assert [(v.name, v.offset, v.size) for v in person.ivars] == [
        ("hobby", 4, 4),
        ("_nickName", 8, 4),
    ]
    assert {m.selector: m.types for m in person.instance_methods}["setNickName:"] == "v12@0:4@8"


def test_raw_view_gives_the_entry_sizes_and_the_data_bits():
    (cls,) = run("show", form("opcodes"), "LGPerson", "--raw", "--json").json["images"][0][
        "classes"
    ]
    first = {}
    for record in cls["records"]:
        first.setdefault(record["kind"], {f["name"]: f for f in record["fields"]})
    assert first["ivar_list_t"]["entsizeAndFlags"]["value"] == "32"
    assert first["property_list_t"]["entsizeAndFlags"]["value"] == "16"
    assert first["method_list_t"]["entsizeAndFlags"]["value"] == "24"
    assert first["ivar_t"]["alignment_raw"]["value"] == "3"
    assert (
        first["objc_class"]["data"]["file_offset"] - first["objc_class"]["isa"]["file_offset"] == 32
    )
    stored = form("opcodes").read_bytes()
    for field in (field for record in cls["records"] for field in record["fields"]):
        assert stored[field["file_offset"] :].startswith(bytes.fromhex(field["raw"]))


@pytest.mark.parametrize("name", ALL_FORMS)
def test_every_form_holds_what_the_source_declares(name):
    program = machoscope.load(form(name))
    (image,) = program.images
    assert {c.name: c.superclass_name for c in image.classes} == {
        "LGPerson": "NSObject",
        "LGStudent": "LGPerson",
        "LGTeacher": "LGPerson",
        "LGView": "UIView",
        "LGRelay": "NSObject",
    }
    assert {c.full_name: selectors(c.instance_methods) for c in image.categories} == {
        "LGTeacher(Early)": {"teach", "prepare"},
        "LGTeacher(Late)": {"teach"},
        "NSObject(LGLogging)": {"lg_log"},
        "UIView(LGStyle)": {"lg_round:"},
    }
    learner = next(p for p in image.protocols if p.name == "LGLearner")
    assert list(learner.protocols) == ["NSObject"]
    assert selectors(learner.instance_methods) == {"study:", "grade"}
    assert selectors(learner.optional_instance_methods) == {"restThen:"}
    assert selectors(learner.optional_class_methods) == {"enrolled"}
    assert any("@?<v@?" in types for types in learner.extended_types)
    student = program.find_class("LGStudent")
    assert list(student.protocols) == ["LGLearner"]
    assert [p.name for p in student.class_properties] == ["enrolled"] * (
        name not in ("legacy", "relocations")
    )
    assert next(p for p in student.properties if p.name == "asleep").decoded.getter == "isAsleep"
    assert [c.name for c in image.non_lazy_classes] == ["LGStudent"]
    assert [c.full_name for c in image.non_lazy_categories] == ["LGTeacher(Late)"]
    assert {"sayHello", "sayHappy", "teach"} <= set(image.selector_refs)
    assert {"LGPerson", "LGTeacher"} <= {reference.name for reference in image.class_refs}
    assert program.diagnostics == []


def test_weak_layout_and_superclass_library():
    program = machoscope.load(APP)
    student = program.find_class("LGStudent")
    mentor = next(ivar for ivar in student.ivars if ivar.name == "_mentor")
    assert student.marked_offsets(student.weak_ivar_layout, 8) == [mentor.offset]
    assert program.find_class("LGView").superclass.library.endswith("UIKit.framework/UIKit")
