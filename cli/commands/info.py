"""`info`."""

from typing import TYPE_CHECKING

import click

from ..options import address, path_argument, with_session

if TYPE_CHECKING:
    from ..session import Session


@click.command()
@path_argument
@click.option("--load-commands", is_flag=True, help="Add the load commands, field by field.")
@click.option("--sections", is_flag=True, help="Add the sections.")
@click.option("--fixups", is_flag=True, help="Add every rebase and bind.")
@click.option("--symbols", is_flag=True, help="Add the symbol table.")
@click.option("--at", type=address, help="Say which record and field lie at an unslid address.")
@click.option("--image", metavar="NAME", help="Only this image.")
@with_session
def info(session: "Session", path: str, at: int | None, image: str | None, **parts: bool) -> None:
    """Describe the Mach-O files, or what lies at an address.

    \b
    Examples:
      machoscope info app.bin --sections
      machoscope info app.bin --at 0x100008010
    """
    from ..render import info as view

    session.load(path)
    images = session.images_named(image)
    if at is None:
        view.print_info(session, images, [name for name, wanted in parts.items() if wanted])
    else:
        view.print_locations(session, images, at)
