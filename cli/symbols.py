"""`machoscope symbols`: its options."""

import click

from machoscope.features.symbols import symbols
from machoscope.workspace.programs import LoadOptions

from . import output, results
from .options import PATH, loads, path_argument


@click.command("symbols")
@path_argument
@click.option(
    "--for",
    "tool",
    type=click.Choice(["ghidra", "lldb"]),
    default="ghidra",
    help="The tool that reads it [default: ghidra].",
)
@click.option("-o", "--output", "target", type=PATH, help="Write to this file.")
@click.option("--image", metavar="NAME", help="This image, and not the first.")
@loads
def command(
    load: LoadOptions, as_json: bool, path: str, tool: str, target: str | None, image: str | None
) -> int:
    """Export a stripped binary's method names, for Ghidra or LLDB.

    \b
    Examples:
      machoscope symbols My.app -o names.txt
      machoscope symbols My.app --for lldb -o names.json
    """
    made = symbols(path, style=tool, output=target, image=image, **load)
    if as_json:
        results.print_json({"functions": made.functions}, made.diagnostics)
    elif target is None:
        output.write(made.content)
    return results.conclude(made)
