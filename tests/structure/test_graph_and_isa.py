import pytest

import machoscope
from support import APP, form, refusal, run, saved


def test_the_diagram_of_a_class_message():
    graph = run("graph", APP, "LGPerson", "-s", "+lg_log", "--json").json
    labels = {node["id"]: node["label"].replace(" (metaclass)", "'") for node in graph["nodes"]}
    edges = {
        (labels[e["source"]], e["kind"], labels[e["target"]]): e["marked"] for e in graph["edges"]
    }
    assert edges == {
        ("LGPerson", "superclass", "NSObject"): False,
        ("LGPerson", "isa", "LGPerson'"): True,
        ("LGPerson'", "superclass", "NSObject'"): True,
        ("LGPerson'", "isa", "NSObject'"): False,
        ("NSObject'", "superclass", "NSObject"): True,
        ("NSObject'", "isa", "NSObject'"): False,
        ("NSObject", "isa", "NSObject'"): False,
    }
    assert [labels[node["id"]] for node in graph["nodes"] if node["mark"] == "found"] == [
        "NSObject"
    ]


@pytest.mark.parametrize(
    ("language", "escaped"),
    [("dot", r'label="\"];\\<b>%"'), ("mermaid", '["#34;#93;#59;#92;#60;b#62;#37;"]')],
)
def test_a_name_stays_a_label(language, escaped):
    path = saved("x.bin", APP.read_bytes().replace(b"LGPerson\0", b'"];\\<b>%\0'))
    assert escaped in run("graph", path, "--format", language).out


@pytest.mark.parametrize(
    ("value", "arch", "address"),
    [
        ("0x001d800100001499", "x86_64", 0x100001498),
        ("0x001d800100002389", "x86_64", 0x100002388),
        ("0x100001498", "x86_64", 0x100001498),
        ("0x000001a102b3d0e1", "arm64", 0x102B3D0E0),
        ("0x0165000102b3d0e1", "arm64e", 0x102B3D0E0),
    ],
)
def test_class_addresses(value, arch, address):
    assert run("isa", value, "--arch", arch, "--json").json["class_address"] == address


def test_flags_and_counts():
    decoded = run(
        "isa", hex(0x001D800100001499 | 2 | 1 << 53 | 3 << 56), "--arch", "x86_64", "--json"
    ).json
    assert [key for key, value in decoded.items() if value is True] == [
        "nonpointer",
        "has_associated_objects",
        "weakly_referenced",
    ]
    assert decoded["extra_retain_count"] == 3
    assert (
        run("isa", hex(0x001C0001 | 7 << 2), "--arch", "arm64_32", "--json").json["class_index"]
        == 7
    )
    assert "magic" in refusal("isa", "0x5555555555555555", "--arch", "x86_64")


def test_a_binary_and_a_slide_name_the_class():
    person = machoscope.load(form("x86_64")).find_class("LGPerson")
    value = hex(0x001D800000000001 | person.address + 0x7000)
    assert (
        run("isa", value, form("x86_64"), "--slide", "0x7000", "--json").json["class"] == "LGPerson"
    )
    assert run("isa", value, form("x86_64")).code == 1


def test_haswell_has_the_isa_of_x86_64():
    decoded = run("isa", "0x011d800100008129", "--arch", "x86_64h", "--json").json
    assert decoded["class_address"] == 0x100008128
