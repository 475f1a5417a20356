"""`dump`."""

from typing import TYPE_CHECKING

import click

from .. import output
from ..options import path_argument, with_session

if TYPE_CHECKING:
    from ..session import Session


@click.command()
@path_argument
@with_session
def dump(session: "Session", path: str) -> None:
    """Print the whole model as JSON.

    \b
    Example:
      machoscope dump app.bin > app.json
    """
    from machoscope.store.writer import program_records

    from ..parallel import iter_image_documents

    session.load(path)
    session.report_cycles()
    images = iter_image_documents(session.images)
    session.print_json(images=images, programs=program_records(session.programs, session.images))
    if not session.diagnostics and not any(i.info or i.classes for i in session.images):
        output.note("it has no Objective-C metadata")
