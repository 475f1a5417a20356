"""Closed streams, full disks and short memory get a message, or do not matter."""

import io
import os
import shutil
import subprocess
import sys

import pytest

from machoscope.base.files import read_at_most
from support import APP, SAMPLES, run, saved

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="needs /dev/full and ulimit -v")


def shell(line):
    script = f'machoscope() {{ "$PYTHON" -m machoscope_cli "$@"; }}; {line}'
    names = {"PYTHON": sys.executable, "APP": str(APP), "SPEC": str(SAMPLES / "person.toml")}
    done = subprocess.run(
        ["bash", "-c", script], env=os.environ | names, capture_output=True, text=True
    )
    return done.returncode, done.stderr


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ('machoscope classes "$APP" >&-', "standard output: Bad file descriptor"),
        ("machoscope --version >&-", "standard output: Bad file descriptor"),
        ("machoscope --help >/dev/full", "standard output: No space left on device"),
        ("PYTHONUNBUFFERED=1 machoscope dump -h >/dev/full", "standard output: No space left"),
        ('ulimit -f 1; PYTHONUNBUFFERED=1 machoscope headers "$APP" >a', "standard output: File"),
        ("machoscope synth - -o a <&-", "standard input: Bad file descriptor"),
        ("mkdir a; cd a; rmdir ../a; machoscope classes b", "b: No such file"),
        ("ulimit -v 400000; machoscope synth - -o a </dev/zero", "out of memory"),
    ],
)
def test_a_failure_is_one_line(line, message):
    code, printed = shell(line)
    assert (code, printed.count("\n")) == (2, 1)
    assert printed.startswith(f"error: {message}")


@pytest.mark.parametrize(
    "line",
    [
        'machoscope classes "$APP" <&- 2>&- | grep -q LGPerson',
        'machoscope synth "$SPEC" -o a <&- >&- 2>&- && machoscope classes a',
        'mkdir a; cd a; rmdir ../a; machoscope classes "$APP"',
        'ulimit -v 900000; machoscope synth "$SPEC" -o a && machoscope synth - -o b <"$SPEC"',
    ],
)
def test_what_is_not_needed_may_be_missing(line):
    assert shell(line)[0] == 0


@pytest.mark.parametrize("redirection", ["2>&-", "2>/dev/full"])
def test_an_error_that_cannot_be_printed_keeps_its_code(redirection):
    assert shell(f"machoscope nonsense {redirection}") == (2, "")


@pytest.mark.parametrize("kind", ["zip", "gztar"])
def test_a_full_temporary_folder_gets_the_blame(kind):
    saved("tree/app", APP.read_bytes())
    packed = os.path.basename(shutil.make_archive("packed", kind, "tree"))
    code, printed = shell(f'ulimit -f 1; TMPDIR="$PWD/tree" machoscope classes {packed}')
    assert code == 2
    assert "/tree: cannot write to the temporary folder: File too large" in printed
    assert packed not in printed


def test_standard_input_has_the_limit_of_a_file(monkeypatch):
    monkeypatch.setattr("machoscope.base.files.MAX_TEXT_FILE_BYTES", 4)
    ran = run("synth", "-", "-o", "a", stdin="# five")
    assert (ran.code, "standard input: larger than the limit" in ran.err) == (2, True)


@pytest.mark.parametrize(("size", "read"), [(0, 0), (3_000_000, 3_000_000), (4_000_000, 3_000_001)])
def test_reading_stops_one_byte_past_the_limit(size, read):
    assert read_at_most(io.BytesIO(bytes(size)), 3_000_000) == bytes(read)
