"""`browse`."""

from typing import TYPE_CHECKING

import click

from ..options import path_argument, with_session

if TYPE_CHECKING:
    from ..session import Session


@click.command()
@path_argument
@with_session
def browse(session: "Session", path: str) -> None:
    """Explore the structure in the terminal.

    It needs the extra `tui`. The keys are shown on screen.

    \b
    Example:
      machoscope browse app.bin
    """
    import sys

    from machoscope.errors import RequestError, needing_extra

    with needing_extra("tui", "the browser"):
        from ..browser.app import Browser
    session.load(path)
    if session.as_json or not (sys.stdin.isatty() and sys.stdout.isatty()):
        raise RequestError("the browser needs a terminal; `info` and `show --raw` print the same")
    Browser(session.programs).run()
