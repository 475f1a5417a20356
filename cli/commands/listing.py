"""`classes`, `categories` and `protocols`."""

from typing import TYPE_CHECKING

import click

from .. import results
from ..options import loads, path_argument

if TYPE_CHECKING:
    from machoscope.api.workspace import LoadOptions

_name_option = click.option(
    "-n", "--name", metavar="PATTERN", help="Only names that match a glob, or contain the text."
)


@click.command()
@path_argument
@_name_option
@click.option("--inherits", metavar="CLASS", help="Only the descendants of this class, or glob.")
@click.option("--adopts", metavar="PROTOCOL", help="Only classes that conform to this protocol.")
@click.option("--swift/--no-swift", default=None, help="Only Swift classes, or none of them.")
@click.option("--tree", is_flag=True, help="Show inheritance.")
@loads
def classes(
    load: "LoadOptions",
    as_json: bool,
    path: str,
    name: str | None,
    inherits: str | None,
    adopts: str | None,
    swift: bool | None,
    tree: bool,
) -> int:
    """List the classes.

    PATH is a binary, an app, a framework, an archive, a zip or a folder.

    \b
    Examples:
      machoscope classes app.bin
      machoscope classes My.app --name 'LG*' --tree
    """
    from machoscope.query.listing import list_classes

    from ..render.listing import iter_classes

    listing = list_classes(
        path, name=name, inherits=inherits, adopts=adopts, swift=swift, tree=tree, **load
    )
    return results.present(listing, as_json, {"images": listing.images}, iter_classes(listing))


@click.command()
@path_argument
@_name_option
@click.option("--on", "--class", "on", metavar="CLASS", help="Only categories on this class.")
@loads
def categories(
    load: "LoadOptions", as_json: bool, path: str, name: str | None, on: str | None
) -> int:
    """List the categories.

    Those that the linker merged into their class are no longer in the file.

    \b
    Example:
      machoscope categories app.bin --on NSObject
    """
    from machoscope.query.listing import list_categories

    from ..render.listing import iter_categories

    listing = list_categories(path, name=name, on=on, **load)
    return results.present(listing, as_json, {"images": listing.images}, iter_categories(listing))


@click.command()
@path_argument
@_name_option
@loads
def protocols(load: "LoadOptions", as_json: bool, path: str, name: str | None) -> int:
    """List the protocols.

    \b
    Example:
      machoscope protocols app.bin --name Delegate
    """
    from machoscope.query.listing import list_protocols

    from ..render.listing import iter_protocols

    listing = list_protocols(path, name=name, **load)
    return results.present(listing, as_json, {"images": listing.images}, iter_protocols(listing))
