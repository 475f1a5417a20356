"""`browse`."""

from typing import TYPE_CHECKING

import click

from .. import results
from ..options import loads, path_argument
from ..progress import PROGRESS

if TYPE_CHECKING:
    from machoscope.api.workspace import LoadOptions


@click.command()
@path_argument
@loads
def browse(load: "LoadOptions", as_json: bool, path: str) -> int:
    """Explore the structure in the terminal.

    It needs the extra `tui`. The keys are shown on screen.

    \b
    Example:
      machoscope browse app.bin
    """
    import sys

    from machoscope.errors import RequestError, needing_extra
    from machoscope.views.explorer import explore

    with needing_extra("tui", "the browser"):
        from ..browser.app import Browser
        from ..browser.terminal import restoring_terminal
    explorer = explore(path, **load)
    if as_json or not (sys.stdin.isatty() and sys.stdout.isatty()):
        raise RequestError("the browser needs a terminal; `info` and `show --raw` print the same")
    PROGRESS.stop()
    with restoring_terminal():
        Browser(explorer).run()
    return results.conclude(explorer.report())
