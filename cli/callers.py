"""`machoscope callers`: its options and its output."""

from collections.abc import Iterator, Sequence

import click

from machoscope.features.callers import callers
from machoscope.model.sends import Caller, Use
from machoscope.workspace.programs import LoadOptions

from . import exits, output, results
from .options import TakesSelectors, dsym_option, loads, path_argument
from .output import DIM, UNSURE, Line, Span
from .progress import PROGRESS
from .render.places import iter_headings, source_text


@click.command("callers", cls=TakesSelectors)
@path_argument
@click.argument("what")
@click.option("--image", metavar="NAME", help="The image of the method or the address.")
@dsym_option
@loads
def command(
    load: LoadOptions,
    as_json: bool,
    path: str,
    what: str,
    image: str | None,
    dsyms: tuple[str, ...],
) -> int:
    """List who uses a method, a selector, a class, a function or a string.

    For a method it follows dispatch, and leaves out the sends to unrelated classes. An address
    stands for its function. Anything else is a whole name or a glob. It exits 1 if nothing uses
    WHAT.

    \b
    Examples:
      machoscope callers My.app '-[Cart checkout:]'
      machoscope callers My.app dlopen
      machoscope callers My.app 'https://*'
    """
    report = callers(
        path, what, image=image, dsyms=dsyms, code_progress=PROGRESS.update_code, **load
    )
    code = exits.SUCCESS if report.callers else exits.NEGATIVE
    content = {"callers": report.callers}
    return results.present(report, as_json, content, iter_callers(report.callers), code)


def iter_callers(callers: Sequence[Caller]) -> Iterator[Line]:
    many_images, previous = len({caller.image for caller in callers}) > 1, None
    columns = output.terminal_width()
    for caller in callers:
        yield from iter_headings(caller, previous, many_images)
        what = f'"{caller.what}"' if caller.use is Use.STRING else caller.what
        line: list[Span] = [(f"  {caller.address:#x}", DIM), f"  {what}"]
        if not caller.certain:
            line.append(("  may land there", UNSURE))
        if caller.source:
            line.append((f"  {source_text(caller.source)}", DIM))
        yield from output.folded(line, columns)
        previous = caller
