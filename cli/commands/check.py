"""`check`."""

from typing import TYPE_CHECKING, Any

import click

from ..options import PATH, with_session

if TYPE_CHECKING:
    from ..session import Session


@click.command()
@click.argument("paths", nargs=-1, type=PATH, metavar="[PATH]...")
@click.option(
    "--fail-on",
    type=click.Choice(["error", "warning", "note", "never"]),
    help="The least severity that exits 1 [default: warning].",
)
@click.option(
    "--archive", "archives", type=PATH, multiple=True, help="A static library that was linked in."
)
@click.option("--baseline", type=PATH, help="Pass over the findings that this file lists.")
@click.option("--write-baseline", type=PATH, help="Record today's findings as known.")
@click.option(
    "--format",
    "style",
    type=click.Choice(["text", "json", "sarif", "junit", "github"]),
    default="text",
)
@click.option("-o", "--output", "destination", type=PATH, help="Write the report to this file.")
@with_session
def check(session: "Session", paths: tuple[str, ...], style: str, **options: Any) -> int:
    """Find runtime faults before launch.

    The paths are one program; without any, it reads `binaries` in the config. It exits 1 on a
    warning or an error.

    \b
    Examples:
      machoscope check My.app
      machoscope check My.app --baseline known.json --format sarif -o out.sarif
    """
    from ..checking import run_check

    given = list(paths) or session.configured_binaries()
    if not given:
        raise click.UsageError("give a PATH, or `binaries` in machoscope.toml")
    return run_check(session, given, "json" if session.as_json else style, **options)
