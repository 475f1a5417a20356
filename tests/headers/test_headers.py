import json
import os
import random
import re
import subprocess
from pathlib import Path

import pytest

import machoscope
import toolchain
from corpus import wheel
from support import APP, SUITE, TYPES, compiled, form, refusal, run, saved, tool

MAC = ("-target", "arm64-apple-macos13")


def assert_compiles(*headers, flags=MAC):
    command = [tool("clang"), "-fsyntax-only", "-w", "-x", "objective-c", *flags, *headers]
    ran = subprocess.run(command, capture_output=True, text=True)
    assert (ran.returncode, ran.stderr) == (0, "")


def written(path, *options):
    assert run("headers", path, "-o", "out", *options).code == 0
    return sorted(Path("out").iterdir())


@pytest.mark.parametrize("path", [APP, TYPES, SUITE, form("legacy")], ids=lambda p: p.name)
@pytest.mark.parametrize(
    "flags",
    [MAC, (), (*MAC, "-fobjc-arc"), (*MAC, "-x", "objective-c++")],
    ids=["mac", "host", "arc", "c++"],
)
def test_each_header_compiles_alone_and_so_does_stdout(path, flags):
    headers = written(path, "--offsets", "--addresses")
    assert_compiles(*headers, saved("all.h", run("headers", path).out), flags=flags)


@pytest.mark.corpus
@pytest.mark.parametrize("name", ["pyobjc-new", "pygame"])
def test_real_binaries(name):
    assert_compiles(*(h for h in written(wheel(name)) if h.name.endswith("umbrella.h")))


def implementation(header, ivars_of_properties):
    title = re.search(r"^@interface (\w+(?: \(\w+\))?)", header, re.M)[1]
    bodies = [line[:-1] + " {}" for line in re.findall(r"^[-+] .*;$", header, re.M)]
    for name, ivar in ivars_of_properties.get(title, ()):
        bodies.append(f"@synthesize {name} = {ivar};" if ivar else f"@dynamic {name};")
    return "\n".join([f"@implementation {title}", *bodies, "@end\n"])


def facts(path):
    (image,) = machoscope.load(path).images
    found = set()
    for owner in (*image.classes, *image.categories):
        found |= {(owner.name, m.selector, m.types) for m in owner.instance_methods}
        implied = {p.name for p in owner.class_properties}
        found |= {
            (owner.name, m.selector, m.types)
            for m in owner.class_methods
            if m.selector not in implied
        }
        found |= {(owner.name, p.name, p.attributes) for p in owner.properties}
        found |= {(owner.name, v.name, v.type, v.offset) for v in getattr(owner, "ivars", ())}
    return found, {
        (p.name, *method[:2], method[2].selector, method[2].types)
        for p in image.protocols
        for method in p.methods
    }


@pytest.mark.parametrize("path", [APP, TYPES], ids=lambda p: p.name)
def test_compiling_the_headers_back_gives_the_same_metadata(path):
    headers, program = written(path), machoscope.load(path)
    properties = {c.name: [(p.name, p.decoded.ivar) for p in c.properties] for c in program.classes}
    source = "".join(f'#import "{header}"\n' for header in headers)
    for header in headers:
        if "@interface" in header.read_text() and "support" not in header.name:
            source += implementation(header.read_text(), properties)
    source += "".join(
        f"id use{p.name}(void) {{ return @protocol({p.name}); }}\n"
        for p in program.images[0].protocols
    )
    tool("lld")
    # Headers leave out __weak, which needs ARC, and ARC demands it of a weak property's ivar.
    for header in headers:
        header.write_text(
            re.sub(r"    (.*\b_(mentor|delegate);)", r"    __weak \1", header.read_text())
        )
    again = toolchain.build(Path("again.dylib"), [saved("again.m", source)], link=["-dylib"])
    assert facts(again) == facts(path)


def test_accessors_are_not_repeated_and_optional_stays_optional():
    written(TYPES)
    assert "- (void)useHandler:" not in Path("out/Types.h").read_text()
    required, optional = Path("out/Source-Protocol.h").read_text().split("@optional")
    assert "(int (^)(NSString *, BOOL))" in required
    assert "@property (nonatomic, copy) NSString *label;" in optional


def test_a_template_becomes_bytes_and_keeps_later_offsets():
    source = """template <class T, int N> struct Box { T items[N]; };
        @interface A : NSObject { Box<short, 3> box; char after; Box<int, 1> *other; } @end
        @implementation A - (Box<short, 3>)take:(Box<int, 1> &)box { return {}; } @end"""
    headers = written(compiled("a.dylib", source, suffix=".mm"))
    assert "char box[6] __attribute__((aligned(2)));" in Path("out/A.h").read_text()
    assert_compiles(*headers)


HOSTILE = [
    "../../escaped",
    "/abs",
    "a*/ int x",
    "line\nbreak",
    "Twin",
    "twin",
    "TWIN",
    "con",
    "id",
    "int",
    "x" * 400,
]
HOSTILE += [
    "machoscope-support",
    "linux",
    "__weak",
    "é",
    "1st",
    "back\\",
    "BOOL",
    "in",
    "_Nullable",
    "Protocol",
]


def random_encoding(rng, depth=0):
    def inner():
        return random_encoding(rng, depth + 1)

    if depth > 3 or rng.random() < 0.4:
        return rng.choice(
            [*"cisqdfBv*#:?@", "b3", "b0", "@?", '@"int"', '@"Twin<id>"', "{S}", "{?=}"]
        )
    members = "".join(inner() for _ in range(rng.randrange(3)))
    name = rng.choice(["S", "T", "?", "V<int>", "int"])
    shapes = [
        rng.choice("^^rAjo") + inner(),
        f"[{rng.choice([0, 2, 10**12])}{inner()}]",
        f"@?<{inner()}@?{inner()}>",
    ]
    return rng.choice([*shapes, f"{{{name}={members}}}", f"({name}={members})"])


@pytest.mark.parametrize("seed", range(int(os.environ.get("MACHOSCOPE_HOSTILE_SEEDS", 8))))
def test_hostile_names_and_types_stay_harmless(seed):
    rng = random.Random(seed)

    def members():
        names = rng.sample(HOSTILE, 4)
        return {
            "instance_methods": [
                {
                    "selector": f"{n}:",
                    "types": f"{random_encoding(rng)}24@0:8{random_encoding(rng)}16",
                }
                for n in names
            ],
            "properties": [
                {"name": n, "attributes": f"T{random_encoding(rng)},{rng.choice('C&WR')}"}
                for n in names
            ],
        }

    def ivars():
        return [
            {"name": n, "type": random_encoding(rng), "offset": 8, "size": 8}
            for n in rng.sample(HOSTILE, 3)
        ]

    classes = [
        {
            "name": name,
            "superclass": rng.choice([*HOSTILE[:n], "*/Lost"]),
            "ivars": ivars(),
            "protocols": [rng.choice(HOSTILE)],
            **members(),
        }
        for n, name in enumerate(HOSTILE)
    ]
    image = {
        "classes": classes,
        "categories": [{"name": name, "class": "Twin", **members()} for name in ["", *HOSTILE]],
        "protocols": [{"name": name, **members()} for name in HOSTILE],
    }
    binary = saved(
        "deep/in.dylib", machoscope.synthesize(json.dumps({"schema_version": 1, "images": [image]}))
    )
    assert run("headers", binary, "-o", "deep/er/out").code == 0
    headers = list(Path().rglob("*.h"))
    assert {header.parent for header in headers} == {Path("deep/er/out")}
    assert len({header.name.lower() for header in headers}) == 3 * len(HOSTILE) + 3
    for flags in (MAC, ()):
        assert_compiles("deep/er/out/in-umbrella.h", flags=flags)


def test_a_link_in_the_folder_is_replaced_and_not_followed():
    precious = saved("precious", "keep")
    Path("out").mkdir()
    Path("out/LGPerson.h").symlink_to(precious.absolute())
    written(APP)
    assert precious.read_text() == "keep"


def test_a_header_of_the_users_own_is_never_replaced():
    assert written(APP) == written(APP)
    mine = saved("out/LGPerson.h", "// mine")
    assert "did not write it" in refusal("headers", APP, "-o", "out")
    assert mine.read_text() == "// mine"


def test_unusual_alignments_keep_their_offsets_and_arc_accepts_pointers_to_objects():
    source = """struct Bits { unsigned char a : 1, b : 1; };
        struct State { __unsafe_unretained id *items; };
        @interface A : NSObject {
            char c; char wide __attribute__((aligned(16))); struct Bits bits; char last;
            struct State state; __unsafe_unretained id *list;
        } @end @implementation A @end"""
    first = compiled("a.dylib", source)
    written(first)
    again = saved("again.m", '#import "out/A.h"\n@implementation A @end')
    second = toolchain.build(Path("again.dylib"), [again], link=["-dylib"])
    for path in (first, second):
        offsets = [ivar.offset for ivar in machoscope.load(path).find_class("A").ivars]
        assert offsets == [8, 16, 17, 18, 24, 32]
