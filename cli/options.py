"""The options that the commands share."""

from collections.abc import Callable
from functools import wraps
from typing import Any

import click

from machoscope.base.text import parse_address

Command = Callable[..., int | None]


class TakesSelectors(click.Command):
    """`-bar:` and `-[Foo bar:]` look like options, and the first like `-b ar:`."""

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        options = [p for p in self.get_params(ctx) if isinstance(p, click.Option)]
        known = {name for option in options for name in option.opts}
        valued = {name for option in options if not option.is_flag for name in option.opts}
        shielded = [
            f" {word}"
            if word[:1] == "-"
            and word[1:2] not in ("", "-")
            and word not in known
            and before not in valued
            else word
            for before, word in zip(["", *args], args, strict=False)
        ]
        return super().parse_args(ctx, shielded)


def address(text: str) -> int:
    number = parse_address(text)
    if number is None:
        raise click.BadParameter(f"{text!r} is not a number such as 0x100008000")
    return number


PATH = click.Path()
path_argument = click.argument("path", type=PATH)
json_option = click.option("--json", "as_json", is_flag=True, help="Print JSON.")
image_option = click.option(
    "--image", metavar="NAME", help="Take the class from this image, where several define it."
)

run_hooks_option = click.option(
    "--run-hooks", is_flag=True, help="Emulate the binary's resolvers and forwarding methods."
)

_INPUT_OPTIONS = (
    json_option,
    click.option("--arch", metavar="NAME", help="The slice of a fat file [default: arm64]."),
    click.option("--platform", metavar="NAME", help="The platform of an xcframework."),
    click.option("--with", "more", type=PATH, multiple=True, help="More images, or a .tbd."),
    click.option("--sysroot", type=PATH, metavar="DIR", help="Where system libraries are."),
    click.option("--sdk", "sdks", type=PATH, multiple=True, help="A file from `machoscope sdk`."),
    click.option("--config", "config_path", type=PATH, help="Instead of machoscope.toml."),
)


def with_session(command: Command) -> Command:
    """Adds the input options, and passes the command a Session made from them."""

    @wraps(command)
    def run(**given: Any) -> int:
        from .session import Session

        names = ("as_json", "arch", "platform", "more", "sysroot", "sdks", "config_path")
        if given["as_json"] and given.get("style") in ("sarif", "junit", "github", "markdown"):
            raise click.UsageError("give --json or --format, not both")
        session: Session = Session(**{name: given.pop(name) for name in names})
        try:
            code = command(session, **given)
        finally:
            session.report_diagnostics()
        return session.exit_code(code)

    decorated: Command = run
    for option in reversed(_INPUT_OPTIONS):
        decorated = option(decorated)
    return decorated
