"""Analyse all the functions of an image."""

from collections.abc import Callable

from .blocks import iter_global_blocks
from .callees import Callees
from .calls import Calls
from .facts import Facts, SendFact
from .function import FunctionRun, TooTangled
from .memory import Memory
from .text import Text
from .values import SITE_BITS, Selector, choices_of

_FUNCTIONS_PER_REPORT = 256


def analyse(text: Text, report: Callable[[str, int, int], None] | None = None) -> Facts:
    """The image's facts. `report` is told now and then how many of the functions are done."""
    facts, callees = Facts(), Callees(text)
    memory = Memory(text, facts)
    calls = Calls(text, facts, memory, callees)

    def run(start: int) -> None:
        calls.function, calls.passed, memory.uses = start, set(), {}
        function = FunctionRun(text, memory, calls, callees, start)
        try:
            facts.returns[start] = function.follow()
        except TooTangled:
            text.space.log.add(
                "a function is too tangled to follow, so its sends are unknown", start
            )
            function.run_blocks_apart()
        _record_references(facts, memory, calls)

    # A fragment counts as part of its callers, so it waits until they are all known.
    probe, waiting = Callees(text), []
    for done, start in enumerate(text.functions):
        if report and not done % _FUNCTIONS_PER_REPORT:
            report(text.image.path, done, len(text.functions))
        if probe.at(start).target == start:
            run(start)
        else:
            waiting.append(start)
    for start in reversed(waiting):
        if start not in callees.fragments:
            run(start)
    addresses = [target for target in facts.references if type(target) is int]
    for address, invoke, block in iter_global_blocks(text, addresses):
        facts.blocks.setdefault(invoke, {})[facts.references[address][0] << SITE_BITS] = block
    return facts


def _record_references(facts: Facts, memory: Memory, calls: Calls) -> None:
    """File the function's uses. Loading a selector only to send it is no `@selector`."""
    sent = {
        selector
        for site in memory.uses
        if type(call := facts.calls.get(site)) is SendFact
        for selector in choices_of(call.selector)
    }
    for site, used in memory.uses.items():
        if type(used) is not Selector or used in calls.passed or used not in sent:
            facts.references[used].append(site >> SITE_BITS)
