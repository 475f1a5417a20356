"""`show`."""

from typing import TYPE_CHECKING

import click

from .. import results
from ..completion import class_names
from ..options import image_option, loads, path_argument

if TYPE_CHECKING:
    from machoscope.api.workspace import LoadOptions


@click.command()
@path_argument
@click.argument("name", shell_complete=class_names)
@click.option("--raw", is_flag=True, help="Give the structs field by field, with their bytes.")
@click.option("--inherited", is_flag=True, help="List all that a class answers to, and from where.")
@image_option
@loads
def show(
    load: "LoadOptions",
    as_json: bool,
    path: str,
    name: str,
    raw: bool,
    inherited: bool,
    image: str | None,
) -> int:
    """Show one class, category or protocol in full.

    NAME is a class, a protocol, a category, or 'Class(Category)'.

    \b
    Examples:
      machoscope show app.bin LGPerson
      machoscope show app.bin 'LGTeacher(Late)' --raw
    """
    from machoscope.views.show import show, show_inherited

    from ..render.inherited import iter_inherited
    from ..render.show import iter_shown

    if raw and inherited:
        raise click.UsageError("--raw and --inherited are different views; give one")
    if not inherited:
        shown = show(path, name, image=image, raw=raw, **load)
        return results.present(shown, as_json, {"images": shown.images}, iter_shown(shown))
    answers = show_inherited(path, name, image=image, **load)
    content = {
        "class": answers.class_name,
        "instance_methods": answers.instance_methods,
        "class_methods": answers.class_methods,
        "external": answers.external,
    }
    return results.present(answers, as_json, content, iter_inherited(answers))
