"""`show`."""

from typing import TYPE_CHECKING

import click

from ..completion import class_names
from ..options import image_option, path_argument, with_session

if TYPE_CHECKING:
    from ..session import Session


@click.command()
@path_argument
@click.argument("name", shell_complete=class_names)
@click.option("--raw", is_flag=True, help="Give the structs field by field, with their bytes.")
@click.option("--inherited", is_flag=True, help="List all that a class answers to, and from where.")
@image_option
@with_session
def show(
    session: "Session", path: str, name: str, raw: bool, inherited: bool, image: str | None
) -> None:
    """Show one class, category or protocol in full.

    NAME is a class, a protocol, a category, or 'Class(Category)'.

    \b
    Examples:
      machoscope show app.bin LGPerson
      machoscope show app.bin 'LGTeacher(Late)' --raw
    """
    from ..render import inherited as inherited_view
    from ..render import show as view

    if raw and inherited:
        raise click.UsageError("--raw and --inherited are different views; give one")
    session.load(path)
    if inherited:
        inherited_view.print_inherited(session, session.find_class(name, image)[1])
    else:
        view.print_named(session, name, image, raw)
