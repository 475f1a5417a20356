"""A signal ends the process cleanly at any moment. Each test has it sent from a chosen line."""

import os
import select
import signal
import subprocess
import sys
from pathlib import Path

import pytest

from support import APP, SAMPLES, saved
from terminal import in_terminal

ENDINGS = {
    signal.SIGINT: 130,
    signal.SIGTERM: -signal.SIGTERM,
    signal.SIGHUP: -signal.SIGHUP,
}
each_signal = pytest.mark.parametrize("number", ENDINGS, ids=lambda number: number.name)
PROLOGUE = """
import os, signal, sys
for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
    signal.signal(number, signal.SIG_DFL)
MAIN = os.getpid()
os.environ["MACHOSCOPE_NO_CACHE"] = "1"
def send(*ignored):
    os.kill(MAIN, {number})
"""
ON_IMPORT = "sys.addaudithook(lambda event, args: event == 'import' and args[0] == {!r} and send())"


def ended(number, setup, *arguments, **options):
    """Run to the end of the output, which comes only when every child has gone too."""
    script = PROLOGUE.format(number=int(number)) + setup
    script += "\nfrom machoscope_cli.start import run\nrun()"
    options = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, **options}
    return subprocess.run([sys.executable, "-c", script, *arguments], timeout=120, **options)


@pytest.mark.parametrize("module", ["machoscope", "click", "lief._lief"])
def test_an_interrupt_during_an_import(module):
    done = ended(signal.SIGINT, ON_IMPORT.format(module), "classes", APP)
    assert (done.returncode, done.stderr) == (130, b"")


@each_signal
def test_an_ignored_signal_stays_ignored(number):
    setup = f"signal.signal({int(number)}, signal.SIG_IGN)\n" + ON_IMPORT.format("lief")
    assert ended(number, setup, "classes", APP).returncode == 0


def test_an_interrupt_inside_the_emulator():
    setup = """
import unicorn
start = unicorn.Uc.emu_start
def interrupted(self, *args, **options):
    self.hook_add(unicorn.UC_HOOK_CODE, send)
    start(self, *args, **options)
unicorn.Uc.emu_start = interrupted
"""
    question = [SAMPLES / "message/forwards.bin", "Message", "sendMessage:", "--run-hooks"]
    done = ended(signal.SIGINT, setup, "resolve", *question)
    assert (done.returncode, done.stderr) == (130, b"")


@each_signal
@pytest.mark.parametrize(
    "arguments",
    [("synth", SAMPLES / "person.toml", "-o", "out/old"), ("headers", APP, "-o", "out")],
    ids=["file", "folder"],
)
def test_the_old_output_stays_and_no_scratch(number, arguments):
    old = saved("out/old", "old")
    setup = "sys.addaudithook(lambda event, args: event == 'os.rename' and 'out' in "
    setup += "str(args[1]).split(os.sep) and send())"
    done = ended(number, setup, *arguments)
    assert (done.returncode, done.stderr) == (ENDINGS[number], b"")
    assert (os.listdir("out"), old.read_text()) == (["old"], "old")


def test_the_scratch_folder_of_sdk_is_removed():
    compiler = saved("compiler", "#!/bin/sh\nread line\nkill -TERM $PPID\nexec sleep 600\n")
    compiler.chmod(0o755)
    os.mkdir("temporary")
    arguments = ["sdk", saved("a.h", ""), "--clang", compiler.absolute(), "-o", "sdk.json"]
    environment = {**os.environ, "TMPDIR": str(Path("temporary").absolute())}
    done = ended(signal.SIGTERM, "", *arguments, env=environment)
    assert (done.returncode, os.listdir("temporary")) == (-signal.SIGTERM, [])


@pytest.mark.parametrize("number", ENDINGS, ids=lambda number: number.name)
def test_a_busy_helper_ends_with_its_parent(number):
    gone, held = os.pipe()
    setup = f"""
import functools, subprocess, time
from machoscope.base import helper, workers
from machoscope.features.dump import run as dumping
subprocess.Popen = functools.partial(subprocess.Popen, pass_fds=[{held}])
helper._START = "import time; time.sleep(3600)"
workers.usable_cores = lambda: 2
dumping.encode_dump = lambda *_: (workers.start_early([]), send(), time.sleep(60))
"""
    done = ended(number, setup, "dump", APP, "--no-cache", pass_fds=[held])
    os.close(held)
    assert select.select([gone], [], [], 60)[0] == [gone]
    os.close(gone)
    assert done.returncode == ENDINGS[number]


@pytest.mark.parametrize("number", [*ENDINGS, signal.SIGKILL], ids=lambda number: number.name)
def test_a_helper_ends_with_its_parent(number):
    """The helper inherits the writing end of a pipe, whose reader so sees when it has gone."""
    gone, held = os.pipe()
    setup = f"""
import functools, subprocess, time
from machoscope.base import workers
from machoscope.features.dump import encoding as dumping
subprocess.Popen = functools.partial(subprocess.Popen, pass_fds=[{held}])
dumping._CLASSES_PER_HELPER, workers.usable_cores = 1, lambda: 2
workers.SharedJobs._hand_out = lambda *_: (send(), time.sleep(60))
workers.SharedJobs.iter_results = lambda *_: time.sleep(60)
"""
    done = ended(number, setup, "dump", APP, pass_fds=[held])
    os.close(held)
    with open(gone, "rb") as pipe:
        assert pipe.read() == b""
    assert (done.returncode, done.stdout, done.stderr) == (ENDINGS.get(number, -number), b"", b"")


def test_the_progress_line_is_erased():
    setup = """
from machoscope_cli import progress
progress._PATIENCE_SECONDS = 0
update = progress.PROGRESS.update
progress.PROGRESS.update = lambda path: send(update(path))
"""
    script = PROLOGUE.format(number=int(signal.SIGINT)) + setup
    ran = in_terminal("classes", APP, setup=script)
    assert (ran.code, "reading (1) app.bin" in ran.raw, ran.screen) == (130, True, "")
