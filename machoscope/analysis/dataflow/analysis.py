"""Analyse all the functions of an image, on several cores where that pays."""

from collections.abc import Callable, Iterator
from functools import partial

import msgspec

from machoscope.base.workers import SharedJobs
from machoscope.formats.macho.model import MachO
from machoscope.formats.objc.image import read_image

from .batches import Outcome, run_functions, run_group
from .blocks import add_global_blocks
from .cached_facts import keep_facts, recall_facts
from .callees import Callees
from .code_section import CodeSection
from .entrances import is_address_taken
from .facts import Facts, encode

_BATCH_BYTES = 1 << 16
# A helper takes about as long to start as to do so many batches.
_BATCHES_PER_HELPER = 4
_decode_outcome = msgspec.json.Decoder(Outcome).decode


def analyse(text: CodeSection, report: Callable[[str, int, int], None] | None = None) -> Facts:
    """The image's facts. `report` is told now and then how many of the functions are done."""
    facts, cache = Facts(text.function_at), text.image.cache
    if recall_facts(cache, facts):
        return facts
    groups = list(_iter_groups(text))
    jobs = SharedJobs(groups)
    if not text.image.diagnostics:
        prepare = partial(_prepare_helper, text.space.macho)
        jobs.call_for_help(prepare, text.space.stored, len(groups) // _BATCHES_PER_HELPER)
    callees, waiting = Callees(text), []
    for batch, fragments in jobs.iter_results(partial(run_group, text, callees), _decode_outcome):
        facts.add(batch)
        waiting += fragments
        if report:
            total = len(text.functions)
            report(text.image.path, total * jobs.taken // len(groups), total)
    # A fragment counts as part of its callers. It is run by itself too if it may have others.
    alone = [s for s in waiting if s not in facts.fragments or is_address_taken(text, facts, s)]
    facts.add(run_functions(text, callees, alone))
    add_global_blocks(text, facts, facts.references)
    keep_facts(cache, facts)
    return facts


def _iter_groups(text: CodeSection) -> Iterator[list[int]]:
    group: list[int] = []
    for start in text.functions:
        if group and start - group[0] >= _BATCH_BYTES:
            yield group
            group = []
        group.append(start)
    if group:
        yield group


def _prepare_helper(macho: MachO, contents: bytes) -> Callable[[list[int]], bytes | None]:
    text = CodeSection(*read_image(contents, "", macho=macho))
    text.read_indexes()
    callees = Callees(text)

    def run(group: list[int]) -> bytes | None:
        outcome = run_group(text, callees, group)
        return None if text.image.diagnostics else encode(outcome)

    return run
