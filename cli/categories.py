"""`machoscope categories`: its options."""

import click

from machoscope.features.classes import list_categories
from machoscope.workspace.programs import LoadOptions

from . import results
from .options import loads, name_option, path_argument
from .render.listing import iter_categories


@click.command("categories")
@path_argument
@name_option
@click.option("--on", "--class", "on", metavar="CLASS", help="Only categories on this class.")
@loads
def command(load: LoadOptions, as_json: bool, path: str, name: str | None, on: str | None) -> int:
    """List the categories.

    Those that the linker merged into their class are no longer in the file.

    \b
    Example:
      machoscope categories app.bin --on NSObject
    """
    listing = list_categories(path, name=name, on=on, **load)
    return results.present(listing, as_json, {"images": listing.images}, iter_categories(listing))
