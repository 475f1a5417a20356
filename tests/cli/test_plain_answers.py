"""Answers that would mislead if they were only literally true."""

import json
import os
import subprocess
import sys

import pytest

import machoscope
from support import (
    APP,
    bytes_of,
    compiled,
    implemented,
    output_of,
    patched,
    refusal,
    run,
    runtime_of,
    saved,
)

FRAMES = [
    "5   app   0x0000000100003764 -[LGPerson sayHello] + 12",
    "2 CoreFoundation 0x1800 -[NSObject(NSObject) doesNotRecognizeSelector:] + 144",
    'frame #3: 0x100003764 app`-[LGPerson sayHello](self=0x6000, _cmd="sayHello")',
    "-[LGPerson sayHello] (in app) (LGPerson.m:4)",
    '{"imageOffset":14180,"symbol":"-[LGPerson sayHello]","symbolLocation":12}',
    "__20-[LGPerson sayHello]_block_invoke",
]
REASON = "-[LGPerson dim]: unrecognized selector sent to instance 0x1"


@pytest.mark.parametrize("frame", FRAMES)
def test_a_stack_frame_is_not_the_message(frame):
    assert "stack frames" in refusal("resolve", APP, frame)
    assert run("resolve", APP, f"{frame}\n{REASON}", "--json").json["selector"] == "dim"


@pytest.mark.parametrize("hidden", ["%s %s", "LGPerson %s", "%@ dim", "<private> <private>"])
def test_a_hidden_name_is_not_the_message(hidden):
    template = f"-[{hidden}]: unrecognized selector sent to instance %p"
    assert "hides the names" in refusal("resolve", APP, template)
    both = json.dumps({"format_string": template, "composed_message": REASON})
    assert run("resolve", APP, both, "--json").json["selector"] == "dim"


def test_a_batch_answers_every_line_that_it_can():
    batch = "-[LGPerson sayHello]\n-[Absent x]\nnonsense\n-[Absent y]\n-[LGPerson dim]\n"
    ran = run("resolve", APP, "--batch", "-", "--json", stdin=batch)
    results = ran.json["results"]
    assert [r["verdict"] for r in results] == ["found", None, None, None, "unrecognized"]
    assert [(r["line"], r["class"]) for r in results[1:4]] == [
        (2, "Absent"),
        (3, None),
        (4, "Absent"),
    ]
    assert (ran.code, "3 lines not answered" in ran.err) == (2, True)
    assert len(run("resolve", APP, "--batch", "-", stdin=batch).out.splitlines()) == 5


def test_find_lists_what_is_only_used():
    source = (
        "@interface NSObject (K) - (void)_secret; @end void use(id x) { [x _secret]; NSLog(0); }"
    )
    path = compiled("a.dylib", source + implemented("Pane", parent="UIView"))
    for name, kind in (("_secret", "reference"), ("UIView", "import"), ("NSLog", "import")):
        matches = run("find", path, name, "--json").json["matches"]
        assert [(match["kind"], match["name"]) for match in matches] == [(kind, name)]
    ran = run("find", path, "_secret", "--implements")
    assert (ran.code, "but a.dylib uses @selector(_secret)" in ran.err) == (1, True)
    assert "imports it from UIKit" in refusal("show", path, "UIView")


def test_an_address_in_a_stripped_function_is_not_blamed_on_the_method_before_it():
    source = implemented("Lamp", "- (int)glow { return 7; }")
    path = compiled("a.dylib", source + "static int f(int n) { return n * n + 3; } void *keep = f;")
    symbols = {
        line.split(maxsplit=2)[-1]: line[:16] for line in output_of("llvm-nm", path).splitlines()
    }
    output_of("llvm-strip", "-x", path)

    def near(symbol):
        address = hex(int(symbols[symbol], 16) + 4)
        return run("info", path, "--at", address, "--json").json["locations"][0]["near"]

    assert near("_f").endswith(f"the start of sub_{int(symbols['_f'], 16):x}")
    assert near("-[Lamp glow]").endswith("the start of -[Lamp glow]")


def test_types_are_never_shown_with_a_wrong_size():
    source = """typedef float F4 __attribute__((ext_vector_type(4))); typedef struct { F4 c[4]; } M;
        @interface Rig : NSObject { unsigned __int128 wide : 100; } @end
        @implementation Rig - (void)take:(M)m {} @end"""
    path = compiled("a.dylib", source)
    assert "unsigned __int128 wide : 100" in run("show", path, "Rig").out
    assert "take:(UnknownType)" in machoscope.headers(path).text


def test_only_a_root_class_has_an_ivar_at_offset_0():
    source = """@interface A : NSObject { int n; } @end @implementation A @end
        __attribute__((objc_root_class)) @interface Root { Class isa; } @end
        @implementation Root @end"""
    path = compiled("a.dylib", source)
    space = bytes_of(path)
    variable = space.pointer(machoscope.load(path).find_class("A").ivars[0].address)
    program = machoscope.load(patched(path, space.file_offset(variable), bytes(4)))
    assert [cls.ivars[0].offset for cls in program.classes] == [None, 0]


def test_raw_records_tell_the_metaclass_from_the_class():
    lines = run("show", APP, "LGPerson", "--raw").out.splitlines()
    titles = [line.partition(" at ")[0] for line in lines if line.startswith("class_ro_t")]
    assert titles == ["class_ro_t LGPerson", "class_ro_t LGPerson (metaclass)"]


def test_copies_of_a_protocol_are_listed_once_and_versions_are_told_apart():
    use = "@protocol {0} - (void){1}; @end id use{0}(void) {{ return @protocol({0}); }} "
    path = compiled(
        "a.dylib", use.format("PA", "x") + use.format("PB", "x") + use.format("PC", "y")
    )
    saved(path, path.read_bytes().replace(b"PB\0", b"PA\0").replace(b"PC\0", b"PA\0"))
    rows = run("protocols", path).out.splitlines()[2:]
    assert [row.split()[:2] for row in rows] == [["PA", "at"]] * 2


@pytest.mark.parametrize("columns", [80, None])
def test_counts_stay_in_their_columns_beside_long_names(monkeypatch, columns):
    monkeypatch.setattr("machoscope_cli.output.terminal_width", lambda: columns)
    long = "AVeryLongName" * 6
    described = f"classes = [{{name='A'}}, {{name='{long}'}}, {{name='B', superclass='{long}'}}]"
    lines = run("classes", saved("a.dylib", machoscope.synthesize(described))).out.splitlines()
    assert {len(line) for line in lines[1:] if line.endswith(("0", "PROPS"))} == {len(lines[1])}
    assert sum(line.count(long) for line in lines) == 2
    assert columns is None or len(lines[1]) < columns


@pytest.mark.parametrize("language", ["dot", "mermaid"])
def test_a_graph_is_utf8_whatever_the_console_uses(language):
    path = saved("a.dylib", machoscope.synthesize("classes = [{name='Café'}]"))
    command = [sys.executable, "-m", "machoscope_cli", "graph", path, "--format", language]
    printed = subprocess.check_output(command, env=os.environ | {"PYTHONIOENCODING": "cp1252"})
    assert "Café" in printed.decode("utf-8")


@pytest.mark.parametrize(
    ("root", "verdict"), [("NSObject", "dynamic"), ("NSProxy", "unrecognized")]
)
def test_only_nsobject_gives_a_signature_from_a_protocol(root, verdict):
    source = f"""@protocol Job - (void)work; @end @interface Stand : {root} <Job> @end
        @implementation Stand - (void)forwardInvocation:(id)i {{}} @end"""
    result = runtime_of(compiled("a.dylib", source)).resolve("Stand", "work")
    assert result.verdict == verdict
    assert root == "NSObject" or "methodSignatureForSelector:] called" in result.exception
