"""`trace`."""

from typing import TYPE_CHECKING

import click

from .. import exits, results
from ..options import PATH, loads, path_argument, run_hooks_option

if TYPE_CHECKING:
    from machoscope.api.workspace import LoadOptions


@click.command()
@path_argument
@click.argument("script", type=PATH)
@run_hooks_option
@loads
def trace(load: "LoadOptions", as_json: bool, path: str, script: str, run_hooks: bool) -> int:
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
    from machoscope.traces.tracer import trace

    from ..render.trace import iter_trace

    traced = trace(path, script, run_hooks=run_hooks, **load)
    code = results.exit_code_of({step.send.verdict for step in traced.steps if step.send})
    if any(step.failure for step in traced.steps):
        code = exits.NEGATIVE
    elif code == exits.SUCCESS and any(step.undetermined for step in traced.steps):
        code = exits.UNDETERMINED
    content = {"steps": traced.steps, "statistics": traced.statistics}
    return results.present(traced, as_json, content, iter_trace(traced), code)
