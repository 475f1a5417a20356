"""`dump`."""

from typing import TYPE_CHECKING

import click

from .. import output, results
from ..options import loads, path_argument

if TYPE_CHECKING:
    from machoscope.api.workspace import LoadOptions


@click.command()
@path_argument
@loads
def dump(load: "LoadOptions", as_json: bool, path: str) -> int:
    """Print the whole model as JSON.

    \b
    Example:
      machoscope dump app.bin > app.json
    """
    from machoscope.views.dump import dump

    dumped = dump(path, **load)
    output.write(dumped.document)
    output.write(b"\n")
    return results.conclude(dumped)
