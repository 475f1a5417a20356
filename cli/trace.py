"""`machoscope trace`: its options and its output."""

from collections.abc import Iterator

import click

from machoscope.base.text import counted
from machoscope.features.trace.script import Verb
from machoscope.features.trace.tracer import Trace, TraceStep, trace
from machoscope.model.resolution import (
    CacheOutcome,
    CacheState,
    Implementation,
    Send,
    StepOutcome,
    class_label,
)
from machoscope.workspace.programs import LoadOptions

from . import exits, output, results
from .options import PATH, loads, path_argument, run_hooks_option
from .output import BAD, DIM, HEADING, UNSURE, Line
from .render.resolution import one_line, whereabouts

_INDENT = " " * 5
_MOST_CHANGES = 12
_YES_AND_NO = {
    Verb.ALLOC: ("the fast path", "a real message"),
    Verb.ADD: ("added", "not added: the class or one of its categories has it"),
}


@click.command("trace")
@path_argument
@click.argument("script", type=PATH)
@run_hooks_option
@loads
def command(load: LoadOptions, as_json: bool, path: str, script: str, run_hooks: bool) -> int:
    """Run a script of sends, queries and mutations.

    SCRIPT has one step a line; - is stdin. It exits 1 if a send is unrecognized, else 3 if
    a step is undetermined.

    \b
    Steps:
      -[C sel] [x N]             send, N times; +[C sel] and -[nil sel] too
      super -[C sel] [from B]    the super send of a method of C, or of B
      method -[C sel]            class_getInstanceMethod, class_getClassMethod
      responds -[C sel]          respondsToSelector:
      kind C B                   isKindOfClass:; +C is the class object
      conforms C P               conformsToProtocol:
      alloc C                    does +alloc take the fast path?
      load                       every +load, in order
      cache C                    its cache; +C is the metaclass
      add -[C a] [= -[B b]]      class_addMethod
      replace -[C a] [= -[B b]]  class_replaceMethod
      exchange -[C a] -[B b]     method_exchangeImplementations

    \b
    Example:
      machoscope trace app.bin swizzle.trace
    """
    traced = trace(path, script, run_hooks=run_hooks, **load)
    code = results.exit_code_of({step.send.verdict for step in traced.steps if step.send})
    if any(step.failure for step in traced.steps):
        code = exits.NEGATIVE
    elif code == exits.SUCCESS and any(step.undetermined for step in traced.steps):
        code = exits.UNDETERMINED
    content = {"steps": traced.steps, "statistics": traced.statistics}
    return results.present(traced, as_json, content, _iter_trace(traced), code)


def _iter_trace(trace: Trace) -> Iterator[Line]:
    totals = trace.statistics
    for step in trace.steps:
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
    if sent.cache is CacheOutcome.HIT:
        yield f"{_INDENT}cache hit"
    elif sent.cache is CacheOutcome.MISS:
        text = f"{_INDENT}cache miss, {counted(sent.lists_searched, 'list')} searched"
        if sent.steps[-1].outcome is StepOutcome.CACHED:
            text += f", then in the cache of {sent.steps[-1].class_name}"
        yield text


def _iter_answer(step: TraceStep) -> Iterator[Line]:
    answer = step.answer
    if step.undetermined:
        yield from output.paragraph(f"unknown: {step.undetermined}", _INDENT, UNSURE)
    elif step.failure:
        yield from output.paragraph(step.failure, _INDENT, BAD)
    elif isinstance(answer, bool):
        yes, no = _YES_AND_NO.get(step.step, ("yes", "no"))
        yield _INDENT + (yes if answer else no)
    elif answer == []:
        yield f"{_INDENT}none"
    elif isinstance(answer, list):
        yield from (f"{_INDENT}{code}  {whereabouts(code)}" for code in answer)
    elif isinstance(answer, Implementation):
        verb = "replaced " if step.step is Verb.REPLACE else ""
        yield f"{_INDENT}{verb}{answer}  {whereabouts(answer)}"
    elif step.step is Verb.METHOD:
        yield f"{_INDENT}null"
    elif step.step is Verb.REPLACE:
        yield f"{_INDENT}added: the class had none of its own"


def _cache_text(cache: CacheState) -> str:
    owner = class_label(cache.class_name, cache.kind)
    entries = (name if code else f"{name} (forward)" for name, code in cache.entries.items())
    listed = ", ".join(entries) or "empty"
    return f"cache of {owner}, {len(cache.entries)} of {cache.capacity}: {listed}"
