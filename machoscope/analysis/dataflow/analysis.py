"""Run many of an image's functions, on several cores where that pays."""

from array import array
from collections.abc import Callable, Iterator, Sequence
from functools import partial

import msgspec

from machoscope.base.limits import MIB
from machoscope.base.mapping import part_of
from machoscope.base.workers import SharedJobs
from machoscope.formats.macho.model import Contents, MachO
from machoscope.formats.objc.image import read_image

from .address_table import address_table
from .batches import Outcome, run_group
from .callees import Callees
from .code_section import CodeSection, Indexes

_BATCH_BYTES = 1 << 16
# A helper takes about as long to start as to do so many batches.
_BATCHES_PER_HELPER = 4
_BATCHES_WORTH_RELEASING = 256
# Each also needs about the size of the code for its indexes, and a copy of an unmapped file.
_BYTES_OF_A_HELPER, _BYTES_FOR_HELPERS = 40 * MIB, 270 * MIB
_decode_outcome = msgspec.msgpack.Decoder(Outcome).decode
# Told the image's path, and how many of how many functions are done.
Progress = Callable[[str, int, int], None]


def iter_outcomes(
    text: CodeSection, callees: Callees, starts: Sequence[int], report: Progress | None
) -> Iterator[Outcome]:
    """What the functions show, group by group, in no fixed order."""
    groups = list(_iter_groups(text, starts))
    if len(groups) <= 1 and len(starts) < len(text.functions):  # too quick to tell of
        yield from (run_group(text, callees, group) for group in groups)
        return
    jobs = SharedJobs(groups)
    most = min(len(groups) // _BATCHES_PER_HELPER, _BYTES_FOR_HELPERS // _bytes_per_helper(text))
    if most and not text.image.diagnostics:
        listed = text.functions, text.functions.values(), *text.indexes
        prepare = partial(_prepare_helper, text.space.macho, [array("Q", each) for each in listed])
        jobs.call_for_help(prepare, text.space.stored, most)
    for outcome in jobs.iter_as_done(partial(run_group, text, callees), _decode_outcome):
        yield outcome
        if len(groups) >= _BATCHES_WORTH_RELEASING:
            text.space.release()
        if report:
            report(text.image.path, len(starts) * jobs.taken // len(groups), len(starts))


def _bytes_per_helper(text: CodeSection) -> int:
    stored = text.space.stored
    return _BYTES_OF_A_HELPER + text.size + (0 if part_of(stored) else len(stored))


def _iter_groups(text: CodeSection, starts: Sequence[int]) -> Iterator[Sequence[int]]:
    first = size = 0
    for index, start in enumerate(starts):
        if size >= _BATCH_BYTES:
            yield starts[first:index]
            first, size = index, 0
        size += text.functions[start] - start
    if starts:
        yield starts[first:]


def _prepare_helper(
    macho: MachO, listed: Sequence[Sequence[int]], contents: Contents
) -> Callable[[Sequence[int]], bytes | None]:
    starts, ends, methods, ivars = listed
    text = CodeSection(*read_image(contents, "", macho=macho))
    # Reading them again would decode every class.
    text.functions = address_table(starts, ends)
    text.indexes = Indexes(address_table(methods, methods), address_table(ivars, ivars))
    callees = Callees(text)

    def run(group: Sequence[int]) -> bytes | None:
        outcome = run_group(text, callees, group)
        text.space.release()
        return None if text.image.diagnostics else msgspec.msgpack.encode(outcome)

    return run
