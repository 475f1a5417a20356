"""`machoscope classes`: its options."""

from typing import Any

import click

from machoscope.features.classes import list_classes
from machoscope.workspace.programs import LoadOptions

from . import results
from .options import loads, name_option, path_argument
from .render.listing import iter_classes


@click.command("classes")
@path_argument
@name_option
@click.option("--inherits", metavar="CLASS", help="Only the descendants of this class, or glob.")
@click.option("--adopts", metavar="PROTOCOL", help="Only classes that conform to this protocol.")
@click.option("--swift/--no-swift", default=None, help="Only Swift classes, or none of them.")
@click.option("--tree", is_flag=True, help="Show inheritance.")
@loads
def command(load: LoadOptions, as_json: bool, path: str, **options: Any) -> int:
    """List the classes.

    PATH is a binary, an app, a framework, an archive, a zip or a folder.

    \b
    Examples:
      machoscope classes app.bin
      machoscope classes My.app --name 'LG*' --tree
    """
    listing = list_classes(path, **options, **load)
    return results.present(listing, as_json, {"images": listing.images}, iter_classes(listing))
