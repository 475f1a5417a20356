"""`trace`."""

from typing import TYPE_CHECKING

import click

from .. import exits, output
from ..options import PATH, path_argument, run_hooks_option, with_session

if TYPE_CHECKING:
    from ..session import Session


@click.command()
@path_argument
@click.argument("script", type=PATH)
@run_hooks_option
@with_session
def trace(session: "Session", path: str, script: str, run_hooks: bool) -> int:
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
    from machoscope.base.files import read_text_or_stdin, shown_path
    from machoscope.traces.script import parse_script
    from machoscope.traces.tracer import Tracer

    from ..render.trace import iter_trace
    from ..resolving import exit_code_of

    lines = parse_script(read_text_or_stdin(script), shown_path(script))
    session.run_hooks = run_hooks
    programs = session.load(path)
    names = {name for line in lines for name in line.class_names}
    program = max(programs, key=lambda p: sum(bool(p.classes_named(name)) for name in names))
    runtime = session.runtime(program)
    steps = Tracer(runtime).run(lines, shown_path(script))
    if session.as_json:
        session.print_json(steps=steps, statistics=runtime.statistics)
    else:
        output.show(iter_trace(steps, runtime.statistics))
    code = exit_code_of({step.send.verdict for step in steps if step.send})
    if any(step.failure for step in steps):
        return exits.NEGATIVE
    return code or exits.UNDETERMINED * any(step.undetermined for step in steps)
