"""`machoscope headers`: its options."""

from typing import Any

import click

import machoscope
from machoscope.workspace.programs import LoadOptions

from . import output, results
from .options import PATH, loads, path_argument


@click.command("headers")
@path_argument
@click.option("-o", "--output", "folder", type=PATH, metavar="DIR", help="Instead of stdout.")
@click.option("--offsets", is_flag=True, help="Add each ivar's offset.")
@click.option("--addresses", is_flag=True, help="Add each method's address.")
@click.option(
    "--system-imports", is_flag=True, help="Import Apple's frameworks, for use in a project."
)
@loads
def command(load: LoadOptions, as_json: bool, path: str, folder: str | None, **options: Any) -> int:
    """Write headers that compile without an SDK.

    \b
    Examples:
      machoscope headers app.bin -o include
      machoscope headers app.bin --offsets --addresses | less
    """
    made = machoscope.headers(path, output=folder, **options, **load)
    if as_json:
        files = [{"name": name, "text": text} for name, text in made.files.items()]
        results.print_json({"headers": files}, made.diagnostics)
    elif folder is None:
        output.write(made.text.encode())
    return results.conclude(made)
