"""`machoscope protocols`: its options."""

import click

from machoscope.features.classes import list_protocols
from machoscope.workspace.programs import LoadOptions

from . import results
from .options import loads, name_option, path_argument
from .render.listing import iter_protocols


@click.command("protocols")
@path_argument
@name_option
@loads
def command(load: LoadOptions, as_json: bool, path: str, name: str | None) -> int:
    """List the protocols.

    \b
    Example:
      machoscope protocols app.bin --name Delegate
    """
    listing = list_protocols(path, name=name, **load)
    return results.present(listing, as_json, {"images": listing.images}, iter_protocols(listing))
