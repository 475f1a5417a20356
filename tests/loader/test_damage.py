import os
import random
import struct

import pytest

import machoscope
from support import APP, SAMPLES, bytes_of, compiled, form, patched, run, saved
from toolchain import dylib

PLAIN = form("opcodes")


def damaged(address_of, value, layout="<Q"):
    program = machoscope.load(PLAIN)
    offset = bytes_of(program).file_offset(address_of(program))
    return saved("damaged.bin", patched(PLAIN, offset, struct.pack(layout, value)))


def first_method(program):
    return program.find_class("LGPerson").instance_methods[0].address


def partial_dump(path):
    ran = run("dump", path)
    assert ran.code == 3
    return ran.json["images"][0], " ".join(d["message"] for d in ran.json["diagnostics"])


def test_a_count_of_four_billion_costs_one_list():
    path = damaged(lambda program: first_method(program) - 4, 0xFFFFFFFF, "<I")
    image, causes = partial_dump(path)
    assert "4,294,967,295 entries" in causes
    assert (len(image["classes"]), len(image["classes"][0]["ivars"])) == (5, 2)
    assert run("resolve", path, "LGPerson", "sayHello", "--json").json["verdict"] == "external"


def test_a_pointer_out_of_range_costs_one_method():
    image, causes = partial_dump(damaged(first_method, 0xDEAD00000000))
    assert "0xdead00000000 points outside the image" in causes
    assert len(image["classes"][0]["instance_methods"]) == 3


def test_a_superclass_cycle():
    student = machoscope.load(PLAIN).find_class("LGStudent").address
    path = damaged(lambda _: student + 8, student)
    assert "superclass cycle" in partial_dump(path)[1]
    assert run("resolve", path, "LGStudent", "nothing").code == 3
    program = machoscope.load(path)
    machoscope.Runtime(program).resolve("LGStudent", "nothing")
    assert [d.message for d in program.diagnostics] == [
        "superclass cycle: LGStudent is its own ancestor"
    ]


def test_a_protocol_cycle():
    image = machoscope.load(PLAIN).images[0]
    learner = next(p for p in image.protocols if p.name == "LGLearner").address
    path = damaged(lambda _: bytes_of(PLAIN).pointer(learner + 16) + 8, learner)
    assert "protocol cycle" in partial_dump(path)[1]


@pytest.mark.parametrize("option", ["-reexport_library", "-needed_library"])
def test_a_dependency_cycle_is_no_damage(option):
    first = compiled("set/a.dylib", "", link=dylib("@loader_path/a.dylib"))
    link = [*dylib("@loader_path/b.dylib"), option, first]
    second = compiled("set/b.dylib", "", link=link)
    saved(
        first,
        second.read_bytes()
        .replace(b"/a.dy", b"/_.dy")
        .replace(b"/b.dy", b"/a.dy")
        .replace(b"/_.dy", b"/b.dy"),
    )
    ran = run("check", "set")
    assert (ran.code, "note: a dependency cycle" in ran.err) == (0, True)


def test_a_bottomless_encoding():
    source = f"@interface Deep : NSObject {{ int {'*' * 400}p; }} @end @implementation Deep @end"
    image, causes = partial_dump(compiled("deep.bin", source))
    assert "nested more than" in causes
    assert image["classes"][0]["ivars"][0]["name"] == "p"


@pytest.mark.parametrize("path", [APP, PLAIN, SAMPLES / "forms/libschool.a"], ids=lambda p: p.name)
def test_a_cut_file_never_passes(path):
    whole = path.read_bytes()
    *_, last = machoscope.load(path).spaces.values()
    end = last.slice_offset + len(last.stored)
    for length in range(5, end - 8, end // 37):
        ran = run("dump", saved("cut.bin", whole[:length]))
        assert ran.code in (2, 3), length
        assert "cut.bin" in ran.err


def mutated(data, rng):
    data = bytearray(data)
    busy = [offset for offset in range(0, len(data) - 8, 4) if any(data[offset : offset + 4])]
    for offset in rng.sample(busy, rng.choice((1, 3, 12))):
        other = rng.choice(busy)
        choices = (b"\xff" * 4, bytes(4), rng.randbytes(1), data[other : other + 8])
        replacement = rng.choice(choices)
        data[offset : offset + len(replacement)] = replacement
    return bytes(data)


COMMANDS = (
    ("dump",),
    ("classes", "--tree"),
    ("sends",),
    ("show", "LGStudent"),
    ("show", "LGStudent", "--raw"),
    ("resolve", "LGRelay", "teach", "--run-hooks"),
    ("info", "--load-commands", "--sections", "--fixups", "--symbols"),
    ("info", "--exports", "--function-starts", "--strings", "--signature"),
    ("audit",),
    ("unused",),
    ("info", "--at", "0x100008110"),
    ("find", "NSObject", "--adopts"),
    ("headers",),
    ("graph",),
    ("check",),
    ("diff", APP),
)


@pytest.mark.parametrize(
    "name",
    ["opcodes", "chained6", "arm64e", "arm64_32-chained", "legacy", "relocations", "libschool"],
)
def test_seeded_mutations_end_in_an_answer_or_a_message(name):
    original = next((SAMPLES / "forms").glob(f"{name}.*")).read_bytes()
    for seed in range(int(os.environ.get("MACHOSCOPE_MUTATIONS", 16))):
        path = saved("mutant.bin", mutated(original, random.Random(seed)))
        for command, *rest in COMMANDS:
            ran = run(command, path, *rest)
            assert ran.code in (0, 1, 2, 3), seed
            assert ran.out or ran.err, seed


def test_seeded_mutations_of_the_export_trie_lose_no_class():
    library = SAMPLES / "releases/v1.dylib"
    (image,) = machoscope.load(library).images
    start, size = bytes_of(library).macho.tables["export"]
    codes = set()
    for seed in range(100):
        rng = random.Random(seed)
        data = patched(library, start + rng.randrange(size - 2), rng.randbytes(2))
        ran = run("dump", saved("mutant.dylib", data))
        codes.add(ran.code)
        assert len(ran.json["images"][0]["classes"]) == len(image.classes), seed
        assert ("export trie" in ran.err) == (ran.code == 3), seed
    assert codes == {0, 3}


@pytest.mark.parametrize(
    "name", ["__objc_methname", "__objc_methlist", "__objc_const", "__objc_data"]
)
def test_a_zeroed_section_is_not_an_empty_one(name):
    (section,) = bytes_of(APP).macho.sections_named(name)
    path = saved("zeroed.bin", patched(APP, section.file_offset, bytes(section.size)))
    assert partial_dump(path)[1]
    assert run("resolve", path, "LGTeacher", "sayHello").code in (2, 3)


def test_a_framework_whose_binary_is_ruined_is_reported():
    saved("A.app/A", APP.read_bytes())
    saved("A.app/Frameworks/B.framework/B", bytes(4096))
    assert "not a Mach-O file" in partial_dump("A.app")[1]
