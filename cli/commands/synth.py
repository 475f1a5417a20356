"""`synth`."""

from typing import Any

import click

from .. import output
from ..options import PATH, json_option


@click.command()
@click.argument("spec", type=PATH)
@click.option("-o", "--output", "destination", type=PATH, required=True, help="The file to write.")
@click.option("--arch", type=click.Choice(["arm64", "arm64e", "x86_64"]))
@click.option("--fixups", type=click.Choice(["chained", "opcodes"]))
@click.option("--lists", type=click.Choice(["relative", "pointer"]), help="The method lists' form.")
@click.option("--strip", is_flag=True, help="Leave out the methods' symbols.")
@click.option("--image", metavar="NAME", help="Take only this image of a dump.")
@json_option
def synth(spec: str, destination: str, as_json: bool, **options: Any) -> None:
    """Write a real Mach-O file from a description.

    SPEC is a TOML description or a document from `dump`; - is stdin. The options override
    what it says.

    \b
    Example:
      machoscope synth person.toml -o person.dylib --arch arm64e
    """
    from machoscope.base.files import (
        read_text_or_stdin,
        refuse_to_replace,
        shown_path,
        write_atomically,
    )
    from machoscope.synth.synthesize import synthesize

    from .. import documents

    refuse_to_replace(destination, [spec])
    content = synthesize(read_text_or_stdin(spec), name=shown_path(spec), **options)
    write_atomically(destination, content)
    if as_json:
        documents.write(documents.versioned([], path=destination, size=len(content)))
    else:
        output.note(f"wrote {destination}, {len(content):,} bytes")
