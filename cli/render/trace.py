"""A trace, step by step."""

from collections.abc import Iterator

from machoscope.base.demangling import readable_name
from machoscope.base.text import counted
from machoscope.model.resolution import CacheState, Implementation, Send, Statistics
from machoscope.traces.tracer import TraceStep

from .. import output
from ..output import BAD, DIM, HEADING, UNSURE, Line
from .resolution import one_line, whereabouts

_INDENT = " " * 5
_MOST_CHANGES = 12
_WORDS = {
    "alloc": ("a real message", "the fast path"),
    "add": ("not added: the class or one of its categories has it", "added"),
}


def iter_trace(steps: list[TraceStep], totals: Statistics) -> Iterator[Line]:
    for step in steps:
        yield [(f"{step.line:3}  ", DIM), (step.text, HEADING)]
        yield from _iter_send(step.send) if step.send else _iter_answer(step)
        for change in step.changes[:_MOST_CHANGES]:
            text = f"{change.message} now runs {change.after} (was {change.before or 'missing'})"
            yield from output.paragraph(text, _INDENT)
        if len(step.changes) > _MOST_CHANGES:
            yield f"{_INDENT}and {len(step.changes) - _MOST_CHANGES:,} more; --json lists them"
        for text in (*step.events, *map(_cache_text, step.caches)):
            yield from output.paragraph(text, _INDENT, DIM)
    counts = counted(totals.hits, "cache hit"), counted(totals.misses, "miss", "misses")
    yield from ("", f"{', '.join(counts)}, {counted(totals.lists_searched, 'list')} searched")


def _iter_send(sent: Send) -> Iterator[Line]:
    yield [_INDENT, *one_line(sent)[2:]]
    if sent.exception:
        yield from output.paragraph(sent.exception, _INDENT)
    if sent.cache:
        searched = f", {counted(sent.lists_searched, 'list')} searched" * (sent.cache == "miss")
        inherited = sent.cache == "miss" and sent.steps[-1].outcome == "cached"
        above = f", then in the cache of {sent.steps[-1].class_name}" * inherited
        yield f"{_INDENT}cache {sent.cache}{searched}{above}"


def _iter_answer(step: TraceStep) -> Iterator[Line]:
    answer = step.answer
    if step.undetermined:
        yield from output.paragraph(f"unknown: {step.undetermined}", _INDENT, UNSURE)
    elif step.failure:
        yield from output.paragraph(step.failure, _INDENT, BAD)
    elif isinstance(answer, bool):
        yield _INDENT + _WORDS.get(step.step, ("no", "yes"))[answer]
    elif isinstance(answer, list):
        yield from [f"{_INDENT}{code}  {whereabouts(code)}" for code in answer] or [
            f"{_INDENT}none"
        ]
    elif isinstance(answer, Implementation):
        yield f"{_INDENT}{'replaced ' * (step.step == 'replace')}{answer}  {whereabouts(answer)}"
    elif step.step in ("method", "replace"):
        yield _INDENT + (
            "null" if step.step == "method" else "added: the class had none of its own"
        )


def _cache_text(cache: CacheState) -> str:
    owner = readable_name(cache.class_name) + " (metaclass)" * (cache.kind == "class")
    entries = (name + " (forward)" * (code is None) for name, code in cache.entries.items())
    listed = ", ".join(entries) or "empty"
    return f"cache of {owner}, {len(cache.entries)} of {cache.capacity}: {listed}"
