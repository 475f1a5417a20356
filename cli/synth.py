"""`machoscope synth`: its options."""

from typing import Any

import click

from machoscope.features.synth import synthesize_file

from . import output, results
from .options import PATH, json_option


@click.command("synth")
@click.argument("spec", type=PATH)
@click.option("-o", "--output", "destination", type=PATH, required=True, help="The file to write.")
@click.option("--arch", type=click.Choice(["arm64", "arm64e", "x86_64"]))
@click.option("--fixups", type=click.Choice(["chained", "opcodes"]))
@click.option("--lists", type=click.Choice(["relative", "pointer"]), help="The method lists' form.")
@click.option("--strip", is_flag=True, help="Leave out the methods' symbols.")
@click.option("--image", metavar="NAME", help="Take only this image of a dump.")
@json_option
def command(spec: str, destination: str, as_json: bool, **options: Any) -> None:
    """Write a real Mach-O file from a description.

    SPEC is a TOML description or a document from `dump`; - is stdin. The options override
    what it says.

    \b
    Example:
      machoscope synth person.toml -o person.dylib --arch arm64e
    """
    size = synthesize_file(spec, destination, **options)
    if as_json:
        results.print_json({"path": destination, "size": size}, [])
    else:
        output.note(f"wrote {destination}, {size:,} bytes")
