"""Run some of an image's functions, and gather what they show."""

from collections import defaultdict
from collections.abc import Iterable, Sequence

from msgspec.structs import replace

from .callees import Callees
from .code_section import CodeSection
from .facts import ANY_SELECTOR, Batch, Body, Referent, encode
from .function import DidNotConverge, FunctionRun
from .gathered import PackedBatch, pack_batch
from .interpreter import Interpreter
from .values import SITE_BITS, Selector

# What a group of functions showed, and the fragments among them, which have to wait.
Outcome = tuple[PackedBatch, list[int]]
_EMPTY = encode(Body())


def run_group(text: CodeSection, callees: Callees, group: Sequence[int]) -> Outcome:
    """Run a group of functions, but hand its outlined fragments back for later."""
    callees.forget_if_many()
    fragments = dict.fromkeys(filter(callees.is_fragment, group))
    others = (start for start in group if start not in fragments)
    return pack_batch(run_functions(text, callees, others)), list(fragments)


def run_functions(text: CodeSection, callees: Callees, starts: Iterable[int]) -> Batch:
    """Interpret the function at each start, and gather what they show in one batch."""
    batch, body = Batch(), Body()
    interpreter = Interpreter(text, callees, batch, body)
    memory, calls, methods = interpreter.memory, interpreter.calls, text.indexes.methods
    references: dict[Referent, list[int]] = defaultdict(list)
    for start in starts:
        calls.function, calls.passed, calls.sent, memory.uses = start, set(), set(), {}
        memory.is_in_a_method = start in methods
        function = FunctionRun(interpreter, start)
        try:
            returned = function.follow()
        except DidNotConverge:
            batch.unconverged.append(start)
            function.run_blocks_apart()
            returned = None
        ordered = {site: body.calls[site] for site in sorted(body.calls)}
        packed = encode(replace(body, calls=ordered, returned=returned, switches=function.switches))
        if packed != _EMPTY:
            batch.bodies[start] = packed
            body.clear()
        for name in {s.name if type(s) is Selector else ANY_SELECTOR for s in calls.sent}:
            batch.senders.setdefault(name, []).append(start)
        memory.literals.correct(memory.uses)
        only_sent = calls.sent - calls.passed  # loading a selector to send it is no `@selector`
        for site, used in memory.uses.items():
            if type(used) is not Selector or used not in only_sent:
                references[used].append(site >> SITE_BITS)
    # A sum that overflows is no address, and the cache could not hold it.
    batch.references = [
        r for r in references.items() if type(r[0]) is not int or 0 <= r[0] < 1 << 64
    ]
    batch.fragments = callees.take_fragments()
    return batch
