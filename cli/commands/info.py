"""`info`."""

from typing import TYPE_CHECKING, Any

import click

from .. import results
from ..options import address, loads, path_argument

if TYPE_CHECKING:
    from machoscope.api.workspace import LoadOptions


@click.command()
@path_argument
@click.option("--load-commands", is_flag=True, help="Add the load commands, field by field.")
@click.option("--sections", is_flag=True, help="Add the sections.")
@click.option("--fixups", is_flag=True, help="Add every rebase and bind.")
@click.option("--symbols", is_flag=True, help="Add the symbol table.")
@click.option("--at", type=address, help="Say which record and field lie at an unslid address.")
@click.option("--image", metavar="NAME", help="Only this image.")
@loads
def info(
    load: "LoadOptions", as_json: bool, path: str, at: int | None, image: str | None, **tables: Any
) -> int:
    """Describe the Mach-O files, or what lies at an address.

    \b
    Examples:
      machoscope info app.bin --sections
      machoscope info app.bin --at 0x100008010
    """
    from machoscope.views.info import describe_images, locate_address

    from ..render.info import iter_info, iter_locations

    if at is not None:
        found = locate_address(path, at, image=image, **load)
        return results.present(
            found, as_json, {"locations": found.locations}, iter_locations(found)
        )
    described = describe_images(path, image=image, **tables, **load)
    return results.present(described, as_json, {"images": described.images}, iter_info(described))
