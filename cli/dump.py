"""`machoscope dump`: its options."""

import click

from machoscope.features.dump.run import dump
from machoscope.workspace.programs import LoadOptions

from . import output, results
from .options import loads, path_argument


@click.command("dump")
@path_argument
@loads
def command(load: LoadOptions, as_json: bool, path: str) -> int:
    """Print the whole model as JSON.

    \b
    Example:
      machoscope dump app.bin > app.json
    """
    dumped = dump(path, **load)
    for part in (*dumped.parts, b"\n"):
        output.write(part)
    return results.conclude(dumped)
