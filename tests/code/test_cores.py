"""An image gives the same results on one core and on several."""

import os
import threading
import time

import pytest

import machoscope
import toolchain
from machoscope.analysis.dataflow import analysis
from machoscope.base import helper, workers
from machoscope.features.check import apply
from machoscope.features.dump import encoding as dumping
from machoscope.formats.containers import inventory, slices
from support import APP, bytes_of, compiled, form, output_of, patched, run, saved


def wait_for_helpers():
    """One may still be on its way back to the idle ones."""
    for thread in threading.enumerate():
        if thread.name.endswith("(feed)"):
            thread.join()


@pytest.fixture
def helped(monkeypatch):
    """Makes the smallest image worth three helpers. It gives the results that they sent."""
    results = []

    def patiently(iterate):
        """So small an image is otherwise done before any helper has started."""

        def patient(self, do, decode):
            while self.taken < 3 and set(threading.enumerate()) - threads:
                time.sleep(0.01)
            return iterate(self, do, lambda encoded: results.append(encoded) or decode(encoded))

        return patient

    wait_for_helpers()
    threads = set(threading.enumerate())
    monkeypatch.setenv("MACHOSCOPE_NO_CACHE", "1")
    monkeypatch.setattr(analysis, "_BATCH_BYTES", 64)
    monkeypatch.setattr(analysis, "_BATCHES_PER_HELPER", 1)
    monkeypatch.setattr(dumping, "_CLASSES_PER_JOB", 1)
    monkeypatch.setattr(dumping, "_CLASSES_PER_HELPER", 1)
    monkeypatch.setattr(workers, "usable_cores", lambda: 4)
    monkeypatch.setattr(workers, "_idle", [])
    for name in ("iter_results", "iter_as_done"):
        monkeypatch.setattr(workers.SharedJobs, name, patiently(getattr(workers.SharedJobs, name)))
    yield results
    wait_for_helpers()  # lest one that was made to die serve a later test


def alone(monkeypatch, *arguments):
    with monkeypatch.context() as patch:
        patch.setattr(workers, "usable_cores", lambda: 1)
        return run(*arguments, "--json")


@pytest.mark.parametrize("system", ["linux", "darwin", "win32"])
@pytest.mark.parametrize("command", ["sends", "dump"])
def test_helpers_find_what_one_process_does(helped, monkeypatch, command, system):
    expected = alone(monkeypatch, command, APP)
    assert helped == []
    monkeypatch.setattr(workers.sys, "platform", system)
    assert (run(command, APP, "--json"), expected.code) == (expected, 0)
    assert len(helped) >= 3


@pytest.mark.parametrize("command", ["sends", "dump"])
def test_helpers_map_a_large_file_themselves(helped, monkeypatch, command):
    expected, sent, send = alone(monkeypatch, command, APP), [], workers.send
    monkeypatch.setattr(slices, "_WORTH_MAPPING", 0)
    monkeypatch.setattr(workers, "send", lambda pipe, part: sent.append(part) or send(pipe, part))
    assert run(command, APP, "--json") == expected
    assert len(helped) >= 3
    assert max(map(len, sent)) < APP.stat().st_size


def test_a_helper_serves_the_next_image_too(helped, monkeypatch):
    started, start = [], workers.Helper
    monkeypatch.setattr(workers, "usable_cores", lambda: 2)
    monkeypatch.setattr(workers, "Helper", lambda: started.append(None) or start())
    for _ in range(2):
        helped.clear()
        machoscope.sends(APP)
        while not workers._idle:
            time.sleep(0.01)
        assert helped
    assert len(started) == 1


DIES_AT_ITS_SECOND_RESULT = """
import os, sys
sys.path[:] = sys.argv[2:]
from machoscope.base import helper
send, sent = helper.send, []
def dying(pipe, content):
    if len(sent) == 2:
        os.write(1, b"half")
        os._exit(1)
    sent.append(send(pipe, content))
helper.send = dying
helper.serve()
"""


@pytest.mark.parametrize(("start", "any_help"), [("1/0", False), (DIES_AT_ITS_SECOND_RESULT, True)])
def test_the_rest_is_done_here_when_a_helper_dies(helped, monkeypatch, start, any_help):
    expected = alone(monkeypatch, "sends", APP)
    monkeypatch.setattr(helper, "_START", start)
    assert (run("sends", APP, "--json"), bool(helped)) == (expected, any_help)


def test_damage_that_a_helper_meets_is_reported(helped, monkeypatch):
    program = machoscope.load(APP)
    methods = program.images[0].classes[-1].instance_methods[0].address - 4
    damaged = saved("damaged", patched(APP, bytes_of(program).file_offset(methods), b"\xff" * 4))
    expected = alone(monkeypatch, "dump", damaged)
    assert (run("dump", damaged, "--json"), expected.code) == (expected, 3)


def test_a_summary_alone_counts_the_same():
    whole, counted = machoscope.sends(APP), machoscope.sends(APP, summary_only=True)
    assert (counted.sends, counted.summary) == ([], whole.summary)
    assert whole.summary.total == len(whole.sends)


SHOUTS_ON_INTEL = """@interface NSString (Lost) - (void)shout; @end
    int main(void) {
    #if __x86_64__
        [@"" shout];
    #endif
    }"""


def fat(path, source, *more, link=("-dylib",)):
    thin = [compiled(arch, source, toolchain.Target(arch), link) for arch in ("arm64", "x86_64")]
    output_of("llvm-lipo", "-create", *thin, *more, "-output", saved(path, b""))


def answers_of_errands(monkeypatch):
    """From now on the smallest input is worth one, and it is waited for."""
    answers = []

    def awaited(errand):
        answers.append(errand._finished.get(timeout=60)[1])
        return answers[-1]

    monkeypatch.setattr(inventory, "WORTH_A_HELPER", 0)
    monkeypatch.setattr(workers, "usable_cores", lambda: 2)
    monkeypatch.setattr(workers.Errand, "result", awaited)
    return answers


@pytest.mark.parametrize(("more", "checked_here"), [([], 1), ([form("arm64e")], 3)])
def test_a_helper_guesses_the_second_slice_of_a_mac_app(monkeypatch, more, checked_here):
    fat("A.app/Contents/MacOS/A", SHOUTS_ON_INTEL, *more, link=())
    alone, runs, apply_rules = machoscope.check("A.app").findings, [], apply._apply_rules
    answers = answers_of_errands(monkeypatch)
    monkeypatch.setattr(apply, "_apply_rules", lambda *given: runs.append(1) or apply_rules(*given))
    assert machoscope.check("A.app").findings == alone
    assert [f.only_in for f in alone if f.selector == "shout"] == [("x86_64",)]
    assert (list(map(bool, answers)), len(runs)) == ([True], checked_here)


def test_a_second_slice_has_the_same_findings_from_a_helper(monkeypatch):
    fat("fat", SHOUTS_ON_INTEL)
    alone, answers = machoscope.check("fat").findings, answers_of_errands(monkeypatch)
    assert machoscope.check("fat").findings == alone
    # The same helper, after a change of folder, reads the file that is there.
    wait_for_helpers()
    os.mkdir("other")
    os.chdir("other")
    fat("fat", "int go;")
    assert machoscope.check("fat").findings == []
    assert ([finding.only_in for finding in alone], all(answers)) == ([("x86_64",)], True)
