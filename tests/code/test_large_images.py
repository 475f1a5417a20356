"""A large image is held in other forms than a small one, and gives the same answers."""

import os
import subprocess
import sys
from collections import defaultdict

import msgspec
import pytest
from hypothesis import given
from hypothesis import strategies as st

import machoscope
from machoscope.analysis.dataflow import (
    address_table,
    analysis,
    callees,
    gathered,
    image_facts,
    packed,
)
from machoscope.analysis.dataflow.facts import encode
from machoscope.base.mapping import map_part
from machoscope.formats.containers import slices
from support import APP, SAMPLES, run, saved

# One may start with another, or hold what a bucket separates its lines with.
KEYS = st.sampled_from(["", "a", "a\t1", "a\n", "aa", "é"]) | st.text(max_size=3)
ADDRESSES = st.integers(0, 40) | st.integers(2**64 - 3, 2**64 - 1)


@given(st.lists(st.tuples(KEYS, st.binary(max_size=12))), st.integers(1, 3), st.booleans(), KEYS)
def test_a_packed_mapping_holds_what_a_dict_does(monkeypatch, pairs, buckets, compressed, other):
    monkeypatch.setattr(packed, "_PAGE_BYTES", 8)
    monkeypatch.setattr(packed, "_MOST_PAGES_OPEN", 1)
    expected, records = defaultdict(list), packed.no_records(buckets, compressed)
    for half in (pairs[::2], pairs[1::2]):
        mapping = packed.PackedMapping(records, str, list)
        mapping.add((encode(key), value) for key, value in half)
        for key, value in half:
            expected[key].append(value)
        assert dict(mapping) == expected
        assert (other in mapping, len(mapping)) == (other in expected, len(expected))
        cached = msgspec.msgpack.encode(mapping.records())
        records = msgspec.msgpack.decode(cached, type=packed.Records)


@given(st.dictionaries(ADDRESSES, ADDRESSES), ADDRESSES | st.sampled_from([-1, 2**64, None]))
def test_an_address_table_holds_what_a_dict_does(monkeypatch, numbers, other):
    monkeypatch.setattr(address_table, "_MOST_IN_A_DICT", -1)
    addresses = sorted(numbers)
    table = address_table.address_table(addresses, [numbers[each] for each in addresses])
    assert list(table.items()) == sorted(numbers.items())
    assert (other in table, table.get(other)) == (other in numbers, numbers.get(other))


@pytest.mark.parametrize("name", ["Shop.app", "forms/x86_64.bin", "swift/release"])
def test_the_answers_are_those_of_a_small_image(monkeypatch, name):
    def answers(**options):
        questions = machoscope.sends, machoscope.check, machoscope.unused, machoscope.audit
        return [msgspec.to_builtins(ask(SAMPLES / name, **options)) for ask in questions]

    expected = answers()
    monkeypatch.setattr(slices, "_WORTH_MAPPING", 0)
    monkeypatch.setattr(address_table, "_MOST_IN_A_DICT", 0)
    monkeypatch.setattr(gathered, "_CODE_WORTH_COMPRESSING", 0)
    monkeypatch.setattr(gathered, "_CODE_BYTES_PER_BUCKET", 64)
    monkeypatch.setattr(packed, "_PAGE_BYTES", 256)
    monkeypatch.setattr(analysis, "_BATCHES_WORTH_RELEASING", 0)
    monkeypatch.setattr(callees, "_MOST_KEPT", 2)
    monkeypatch.setattr(image_facts, "_MOST_DECODED", 20)
    monkeypatch.setattr(image_facts, "_FRAGMENTS_AT_ONCE", 1)
    assert [answers(cache="cache"), answers(cache="cache")] == [expected, expected]


def test_a_file_that_was_replaced_is_not_mapped_again():
    with saved("file", b"old").open("rb") as file:
        part = map_part(file, 0, 3).part
    assert part.mapped()[:] == b"old"
    os.replace(saved("other", b"new"), "file")
    with pytest.raises(OSError, match="has changed"):
        part.mapped()


WITH_AN_EARLY_HELPER = """
import sys
from machoscope.base import helper, limits, workers
from machoscope_cli import start
limits.LARGE_FILE_BYTES, workers.usable_cores = 0, lambda: 2
helper._START = sys.argv.pop() or helper._START
start._start_a_helper(*sys.argv[1:])
from machoscope_cli.main import run_command
print(run_command(), "lief" in sys.modules)
"""


@pytest.mark.parametrize(("helper", "imports_lief"), [("", False), ("1/0", True)])
def test_an_early_helper_stands_in_for_lief_unless_it_dies(monkeypatch, helper, imports_lief):
    monkeypatch.setenv("MACHOSCOPE_NO_CACHE", "1")
    command = [sys.executable, "-c", WITH_AN_EARLY_HELPER, "dump", APP, helper]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    assert (done.stdout, done.stderr) == (f"{run('dump', APP).out}0 {imports_lief}\n", "")


@pytest.mark.parametrize("command", ["dump", "check"])
def test_helpers_do_without_a_working_folder(command):
    expected = run(command, APP)
    setup = """import os
from machoscope.formats.containers import inventory
inventory.WORTH_A_HELPER = 0
os.mkdir("gone"), os.chdir("gone"), os.rmdir("../gone")"""
    words = [sys.executable, "-c", setup + WITH_AN_EARLY_HELPER, command, APP, "--no-cache", ""]
    done = subprocess.run(words, capture_output=True, text=True, check=True)
    assert done.stdout.startswith(f"{expected.out}{expected.code} ")
