"""`disasm`."""

from typing import TYPE_CHECKING

import click

from .. import results
from ..options import TakesSelectors, dsym_option, loads, path_argument
from ..progress import PROGRESS

if TYPE_CHECKING:
    from machoscope.api.workspace import LoadOptions


@click.command(cls=TakesSelectors)
@path_argument
@click.argument("method")
@click.option("--image", metavar="NAME", help="Take the function from this image.")
@dsym_option
@loads
def disasm(
    load: "LoadOptions",
    as_json: bool,
    path: str,
    method: str,
    image: str | None,
    dsyms: tuple[str, ...],
) -> int:
    """Show one function, with its sends, strings and imports named.

    METHOD is a method, a symbol, or any unslid address inside a function.

    \b
    Examples:
      machoscope disasm My.app '-[Cart checkout:]'
      machoscope disasm My.app main
      machoscope disasm My.app 0x100004f2c --dsym My.app.dSYM
    """
    from machoscope.views.disassembly import disasm

    from ..render.disassembly import iter_disassembly

    report = disasm(
        path, method, image=image, dsyms=dsyms, code_progress=PROGRESS.update_code, **load
    )
    content = {
        "function": report.function,
        "within": report.within,
        "address": report.address,
        "image": report.image,
        "instructions": report.instructions,
    }
    return results.present(report, as_json, content, iter_disassembly(report))
