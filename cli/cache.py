"""`machoscope cache`: its options."""

import click
from msgspec.structs import asdict

from machoscope.base.cache import Cache, default_folder
from machoscope.base.limits import MIB
from machoscope.base.text import counted

from . import exits, output, results
from .options import json_option


@click.command("cache")
@click.option("--clear", is_flag=True, help="Remove its entries.")
@json_option
def command(clear: bool, as_json: bool) -> int:
    """Show the cache's folder and size, or clear it.

    $MACHOSCOPE_CACHE_DIR moves it, and MACHOSCOPE_NO_CACHE=1 turns it off.

    \b
    Example:
      machoscope cache --clear
    """
    store = Cache(default_folder())
    if clear:
        store.clear()
    usage = store.usage()
    if as_json:
        results.print_json(asdict(usage), [])
    else:
        size = f"{usage.size / MIB:,.1f} of {usage.limit // MIB:,} MiB"
        output.show([f"{usage.folder}: {counted(usage.entries, 'entry', 'entries')}, {size}"])
    return exits.SUCCESS
