import json
import re
import subprocess
from pathlib import Path

import lief
import pytest
from hypothesis import given
from hypothesis import strategies as st

import machoscope
from corpus import wheel
from support import (
    APP,
    SAMPLES,
    SUITE,
    TYPES,
    bytes_of,
    compiled,
    output_of,
    refusal,
    run,
    runtime_of,
    saved,
    tool,
)

PERSON = (SAMPLES / "person.toml").read_text()
STYLES = [
    {"arch": arch, "fixups": fixups, "lists": lists}
    for arch in ("arm64", "arm64e", "x86_64")
    for fixups in ("chained", "opcodes")
    for lists in ("relative", "pointer")
    if (arch, fixups) != ("arm64e", "opcodes")
]
styles = pytest.mark.parametrize("style", STYLES, ids=lambda style: "-".join(style.values()))


PLACES = ("address", "imp", "superclass_address", "class_address")


def without_places(value):
    if isinstance(value, dict):
        return {k: without_places(v) for k, v in value.items() if k not in PLACES}
    return list(map(without_places, value)) if isinstance(value, list) else value


def model(path):
    ran = run("dump", path)
    assert ran.code == 0
    images = ran.json["images"]
    return without_places(
        {k: [x for i in images for x in i[k]] for k in ("classes", "categories", "protocols")}
    )


@styles
def test_person_has_the_figures_that_clang_gives(style):
    ours = model(saved("p.dylib", machoscope.synthesize(PERSON, **style)))["classes"][0]
    clangs = model(APP)["classes"][0]
    for cls in (ours, clangs):
        cls["instance_methods"].sort(key=str)
    assert ours == clangs


@styles
def test_lief_and_llvm_read_it(style):
    path = saved("p.dylib", machoscope.synthesize(PERSON, **style))
    parsed = lief.MachO.parse(str(path))
    assert lief.MachO.check_layout(parsed) == (True, "")
    assert "_OBJC_CLASS_$_UIView" in {bind.symbol.name for bind in parsed.at(0).bindings}
    options = ["--private-headers", "--objc-meta-data", "--exports-trie", "--chained-fixups"]
    options += ["--bind", "--rebase"] * (style["arch"] != "arm64e")  # LLVM 19 lacks format 12
    ran = subprocess.run(
        [tool("llvm-objdump"), "--macho", *options, path], capture_output=True, text=True
    )
    assert (ran.returncode, ran.stderr) == (0, "")
    assert "_OBJC_METACLASS_$_LGStudent" in ran.stdout
    if style["fixups"] == "opcodes":
        assert re.search(r"instanceStart 8\s+instanceSize 24", ran.stdout)
    imp = runtime_of(path).resolve("LGPerson", "sayHello").implementation.imp
    assert f"{imp:016x} t -[LGPerson sayHello]" in output_of("llvm-nm", path)


def test_arm64e_pointers_are_signed():
    program = machoscope.load(machoscope.synthesize(PERSON, arch="arm64e"))
    kinds = {fixup.address: fixup.kind for fixup in bytes_of(program).fixups}
    person = program.find_class("LGPerson").address
    assert [kinds[person + n] for n in (0, 8, 32)] == [
        "signed rebase",
        "signed bind",
        "signed rebase",
    ]


def test_a_linker_accepts_it_as_a_library():
    library = saved("libsynthesized.dylib", machoscope.synthesize(PERSON))
    source = """@interface LGPerson : NSObject @end
        @interface Sub : LGPerson @end @implementation Sub @end"""
    client = compiled("client.dylib", source, link=["-dylib", library])
    assert runtime_of(client, library).resolve("Sub", "sayHello").verdict == "found"


def test_ivars_are_laid_out_as_clang_does():
    source = """@interface A : NSObject { char a; double b; id c; short d; } @end
        @interface B : A { char e; struct { int x; void *y; } f; int g[40]; id h; } @end
        @implementation A @end @implementation B @end"""
    clangs = model(compiled("a.dylib", source))["classes"]
    spec = "".join(
        f"[[classes]]\nname = '{c['name']}'\nsuperclass = '{c['superclass']}'\n[classes.ivars]\n"
        + "".join(f"{v['name']} = '{v['type']}'\n" for v in c["ivars"])
        for c in clangs
    )
    keys = ("ivars", "instance_start", "instance_size", "strong_offsets")
    ours = model(saved("b.dylib", machoscope.synthesize(spec)))["classes"]
    assert [[c[k] for k in keys] for c in ours] == [[c[k] for k in keys] for c in clangs]


@pytest.mark.parametrize(
    "source",
    [APP, TYPES, pytest.param("pygame", marks=pytest.mark.corpus)],
    ids=lambda s: Path(s).name,
)
def test_a_dump_synthesized_and_dumped_again_is_the_same(source):
    path = wheel(source) if isinstance(source, str) else source
    saved("dump.json", run("dump", path).out)
    assert run("synth", "dump.json", "-o", "again.dylib").code == 0
    before, after = model(path), model("again.dylib")
    assert after["classes"] == before["classes"]
    assert after["categories"] == before["categories"]
    assert {str(p) for p in after["protocols"]} == {str(p) for p in before["protocols"]}


NAMES = st.text("abcXYZ_é09", min_size=1, max_size=6)
METHODS = st.lists(
    st.builds("{}{}{}".format, st.sampled_from("-+"), NAMES, st.sampled_from(["", ":", ":b:"])),
    unique=True,
    max_size=5,
)


@given(
    st.dictionaries(NAMES, st.tuples(METHODS, METHODS, st.integers(0, 9)), min_size=1, max_size=8),
    st.sampled_from(STYLES),
)
def test_synthesize_then_load_gives_the_same_model(classes, style):
    names, spec, expected = list(classes), "", []
    for index, (name, (own, added, pick)) in enumerate(classes.items()):
        parent = names[pick] if pick < index else "NSObject"
        spec += (
            f"[[classes]]\nname = '{name}'\nsuperclass = '{parent}'\nmethods = {json.dumps(own)}\n"
        )
        spec += f"[[categories]]\nname = 'K'\nclass = '{name}'\nmethods = {json.dumps(added)}\n"
        expected.append((name, parent, sorted(own), name, sorted(added)))
    content = machoscope.synthesize(spec, **style)
    program = machoscope.load(content)

    def methods(owner):
        lists = ("-", owner.instance_methods), ("+", owner.class_methods)
        return sorted(sign + method.selector for sign, listed in lists for method in listed)

    (image,) = program.images
    pairs = zip(image.classes, image.categories, strict=True)
    assert [
        (c.name, c.superclass_name, methods(c), k.target.name, methods(k)) for c, k in pairs
    ] == expected
    assert all(image.exported_class(f"_OBJC_CLASS_$_{name}").name == name for name in names)
    assert (program.diagnostics, content) == ([], machoscope.synthesize(spec, **style))


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ('superclass = "NSObjct"', "classes[0] (A): NSObjct is neither"),
        ('superclass = "A"', "cycle: A -> A"),
        ('metods = ["-a"]', "unknown key `metods` at `classes[0]`; did you mean `methods`"),
        ('methods = ["a"]', "classes[0] (A): write the method 'a'"),
        ('methods = ["-send: v@*"]', "classes[0] (A): send: v@*"),
        ('ivars = { x = "{Opaque}" }', "classes[0] (A): ivar x"),
        ('protocols = ["P"]', "the protocol P is not described"),
        ("methods = [", "not valid TOML"),
    ],
)
def test_a_mistake_names_its_place_and_leaves_the_old_output(line, cause):
    saved("out", "old")
    assert cause in refusal(
        "synth", saved("a.toml", f'[[classes]]\nname = "A"\n{line}\n'), "-o", "out"
    )
    assert Path("out").read_text() == "old"


def test_the_description_is_never_overwritten():
    assert "also an input" in refusal("synth", saved("a.toml", PERSON), "-o", "./a.toml")


def test_namesakes_in_a_dump_need_a_choice():
    saved("dump.json", run("dump", SUITE).out)
    assert "choose one with --image" in refusal("synth", "dump.json", "-o", "out")
    assert run("synth", "dump.json", "-o", "out", "--image", "Kit").code == 0
