"""`machoscope browse`: its options."""

import sys

import click

from machoscope.base.errors import RequestError, needing_extra
from machoscope.features.browse.explorer import explore
from machoscope.workspace.programs import LoadOptions

from . import results
from .options import loads, path_argument
from .progress import PROGRESS


@click.command("browse")
@path_argument
@loads
def command(load: LoadOptions, as_json: bool, path: str) -> int:
    """Explore the structure in the terminal.

    It needs the extra `tui`. The keys are shown on screen.

    \b
    Example:
      machoscope browse app.bin
    """
    with needing_extra("tui", "the browser"):
        from .browser.app import Browser
        from .browser.terminal import restoring_terminal
    explorer = explore(path, **load)
    if as_json or not (sys.stdin.isatty() and sys.stdout.isatty()):
        raise RequestError("the browser needs a terminal; `info` and `show --raw` print the same")
    PROGRESS.stop()
    with restoring_terminal():
        Browser(explorer).run()
    return results.conclude(explorer.report())
