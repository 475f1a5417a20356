"""What a command may replace, and what it keeps of the old file."""

import os
import stat
import subprocess
import sys
from pathlib import Path

import pytest

from support import APP, SAMPLES, refusal, run, saved, tool

SPEC = SAMPLES / "person.toml"
WRITERS = {
    "a.dylib": ("synth", SPEC, "-o", "a.dylib"),
    "out/LGPerson.h": ("headers", APP, "-o", "out"),
}
FIRST_SUPPORT_HEADER = """#ifdef __cplusplus
typedef bool BOOL;
#else
typedef _Bool BOOL;
#endif
typedef struct { char opaque; } UnknownType; /* the encoding does not tell, or C cannot say it */
"""


@pytest.mark.parametrize("path", WRITERS)
@pytest.mark.parametrize("mode", [0o600, 0o775], ids=oct)
def test_a_replaced_file_keeps_its_mode(path, mode):
    run(*WRITERS[path])
    os.chmod(path, mode)
    assert run(*WRITERS[path]).code == 0
    assert stat.S_IMODE(os.stat(path).st_mode) == mode


@pytest.mark.parametrize("path", WRITERS)
def test_a_read_only_file_is_refused(path):
    old = saved(path, '#import "machoscope-support.h"')
    old.chmod(0o444)
    before = sorted(os.listdir(old.parent))
    assert f"{path}: it is read-only" in refusal(*WRITERS[path])
    assert old.read_text() == '#import "machoscope-support.h"'
    assert sorted(os.listdir(old.parent)) == before


def test_only_our_own_support_header_is_replaced():
    support = saved("out/machoscope-support.h", "// machoscope-support.h, by hand")
    assert "did not write it" in refusal("headers", APP, "-o", "out")
    assert support.read_text().endswith("by hand")
    saved(support, FIRST_SUPPORT_HEADER)
    assert run("headers", APP, "-o", "out").code == 0


@pytest.mark.parametrize("name", ["inner.h", "a b#$.h"])
@pytest.mark.parametrize("fault", ["", "not C;"])
def test_sdk_spares_every_header_that_was_read(name, fault):
    tool("clang")
    inner = saved(f"system/{name}", "@protocol Inner - (void)a; @end")
    outer = saved("outer.h", f"#import <{name}>\n{fault}")
    assert "also an input" in refusal("sdk", outer, "-X", "-isystemsystem", "-o", inner)
    assert inner.read_text() == "@protocol Inner - (void)a; @end"
    unread = saved("system/unread.h", "")
    assert run("sdk", outer, "-X", "-isystemsystem", "-o", unread).code in (0, 3)


def test_synth_spares_the_file_behind_standard_input():
    spec = saved("spec.toml", SPEC.read_bytes())
    command = [sys.executable, "-m", "machoscope_cli", "synth", "-", "-o", spec]
    with spec.open() as file:
        done = subprocess.run(command, stdin=file, capture_output=True, text=True)
    assert (done.returncode, "also an input" in done.stderr) == (2, True)
    assert Path(spec).read_bytes() == SPEC.read_bytes()
