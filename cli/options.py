"""The options that the commands share."""

import os
from collections.abc import Callable
from functools import wraps
from typing import Any

import click

from machoscope.base.text import parse_address

from .progress import PROGRESS

Command = Callable[..., int | None]


class TakesSelectors(click.Command):
    """A command whose arguments may look like options, as `-bar:` and `-[Foo bar:]` do."""

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        options = [p for p in self.get_params(ctx) if isinstance(p, click.Option)]
        known = {name for option in options for name in option.opts}
        valued = {name for option in options if not option.is_flag for name in option.opts}
        shielded = []
        for before, word in zip(["", *args], args, strict=False):
            looks_short = word.startswith("-") and word != "-" and not word.startswith("--")
            is_argument = word not in known and before not in valued
            shielded.append(f" {word}" if looks_short and is_argument else word)
        return super().parse_args(ctx, shielded)


def address(text: str) -> int:
    """Parse an argument as an address, or fail with a usage error."""
    number = parse_address(text)
    if number is None:
        raise click.BadParameter(f"{text!r} is not a number such as 0x100008000")
    return number


PATH = click.Path()
dsym_option = click.option(
    "--dsym",
    "dsyms",
    type=click.Path(),
    multiple=True,
    help="A dSYM, or a folder of them, for files and lines.",
)
path_argument = click.argument("path", type=PATH)
json_option = click.option("--json", "as_json", is_flag=True, help="Print JSON.")
image_option = click.option(
    "--image", metavar="NAME", help="Take the class from this image, where several define it."
)

name_option = click.option(
    "-n", "--name", metavar="PATTERN", help="Only names that match a glob, or contain the text."
)
run_hooks_option = click.option(
    "--run-hooks", is_flag=True, help="Emulate the binary's resolvers and forwarding methods."
)

_LOAD_KEYS = ("arch", "platform", "more", "sysroot", "sdks", "config")
_LOAD_OPTIONS = (
    click.option("--arch", metavar="NAME", help="The slice of a fat file [default: arm64]."),
    click.option("--platform", metavar="NAME", help="The platform of an xcframework."),
    click.option("--with", "more", type=PATH, multiple=True, help="More images, or a .tbd."),
    click.option("--sysroot", type=PATH, metavar="DIR", help="Where system libraries are."),
    click.option("--sdk", "sdks", type=PATH, multiple=True, help="A file from `machoscope sdk`."),
    click.option(
        "--no-system-classes", is_flag=True, help="Leave out the table of Apple's classes."
    ),
    click.option("--config", "config", type=PATH, help="Instead of machoscope.toml."),
    click.option("--no-cache", is_flag=True, help="Neither read the cache nor write to it."),
)


def loads(command: Command) -> Command:
    """Adds `--json` and the options for loading, which the command gets as `load`."""

    @wraps(command)
    def run(**given: Any) -> int | None:
        from machoscope.base.cache import default_folder
        from machoscope.formats.stored.config import find_config

        if given["as_json"] and given.get("style") not in (None, "text", "json"):
            raise click.UsageError("give --json or --format, not both")
        load = {key: given.pop(key) for key in _LOAD_KEYS}
        load |= {"config": find_config(load["config"]), "progress": PROGRESS.update}
        if given.pop("no_system_classes"):
            load["system_classes"] = False
        if not given.pop("no_cache") and os.environ.get("MACHOSCOPE_NO_CACHE", "") in ("", "0"):
            load["cache"] = default_folder()
        return command(load=load, **given)

    decorated: Command = run
    for option in reversed((json_option, *_LOAD_OPTIONS)):
        decorated = option(decorated)
    return decorated
