"""The command group, and the one place where errors become messages and exit codes."""

import os
import sys
from importlib import import_module
from typing import NoReturn

import click

from machoscope.errors import MachoscopeError
from machoscope.version import VERSION

from . import exits, output
from .progress import PROGRESS
from .results import print_remarks

# By command, its module. Only the one that runs is imported.
_COMMANDS = {
    "classes": "listing",
    "categories": "listing",
    "protocols": "listing",
    "show": "show",
    "swift": "swift",
    "dump": "dump",
    "crash": "crash",
    "resolve": "resolve",
    "sends": "code",
    "callers": "code",
    "disasm": "disasm",
    "trace": "trace",
    "synth": "synth",
    "info": "info",
    "browse": "browse",
    "find": "find",
    "headers": "headers",
    "graph": "graph",
    "isa": "isa",
    "check": "check",
    "diff": "diff",
    "sdk": "sdk",
    "audit": "audit",
    "unused": "unused",
    "symbols": "symbols",
    "cache": "cache",
}
_JOBS = {
    "Find where messages land": "crash resolve sends callers",
    "Gate a build": "check diff",
    "Look through a binary": "classes categories protocols swift show find disasm info browse",
    "Audit a binary": "audit unused",
    "Learn the runtime": "trace graph isa",
    "Write files": "dump headers symbols sdk synth cache",
}
_NAME_COLUMN = 14


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(_COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in _COMMANDS:
            return None
        module = import_module(f".commands.{_COMMANDS[cmd_name]}", __package__)
        command: click.Command = getattr(module, cmd_name)
        return command

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        for job, names in _JOBS.items():
            commands = [(name, self.get_command(ctx, name)) for name in names.split()]
            width = formatter.width - _NAME_COLUMN
            with formatter.section(job):
                formatter.write_dl([(n, c.get_short_help_str(width)) for n, c in commands if c])

    def resolve_command(
        self, ctx: click.Context, args: list[str]
    ) -> tuple[str | None, click.Command | None, list[str]]:
        if args[0] not in _COMMANDS and not args[0].startswith("-") and not ctx.resilient_parsing:
            from machoscope.base.text import near_names

            hint = "".join(f" Did you mean {near!r}?" for near in near_names(args[0], _COMMANDS, 1))
            ctx.fail(f"No such command {args[0]!r}.{hint}")
        return super().resolve_command(ctx, args)

    def invoke(self, ctx: click.Context) -> NoReturn:
        try:
            ctx.exit(super().invoke(ctx) or exits.SUCCESS)
        except MachoscopeError as error:
            print_remarks(error.notes, error.diagnostics)
            output.error(str(error))
            ctx.exit(exits.BAD_INPUT)
        except KeyboardInterrupt:
            ctx.exit(exits.INTERRUPTED)
        finally:
            PROGRESS.stop()


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(VERSION, prog_name="machoscope")
def cli() -> None:
    """Read Objective-C metadata and code from Mach-O files, and tell where a message would land.

    \b
    Examples:
      machoscope crash report.ips My.app
      machoscope check My.app
      machoscope resolve app.bin '-[LGPerson sayHello]'

    \b
    Exit codes: 0 success; 1 a negative answer; 2 bad usage or unreadable
    input; 3 undetermined, or partial because a file is damaged.
    """


def run_command() -> int:
    """Run what the process's arguments ask for, and give the exit code."""
    try:
        cli(prog_name="machoscope")
    except SystemExit as finished:
        output.flush()
        return finished.code if isinstance(finished.code, int) else exits.SUCCESS
    except MemoryError:
        message = "out of memory; raise the limit, or give fewer files at a time"
    except ImportError as error:  # as when a compiled library does not fit in memory
        message = f"cannot load {error.name or 'a library'}: {error}"
    except OSError as error:
        message = f"{_culprit(error)}: {error.strerror or error}"
    output.error(message)
    return exits.BAD_INPUT


def _culprit(error: OSError) -> str:
    """What an error is about that the library did not meet, such as one in printing the help."""
    if error.filename is not None:
        return str(error.filename)
    for name, probe in (("standard output", sys.stdout.flush), ("the working folder", os.getcwd)):
        try:
            probe()
        except OSError:
            return name
    return "the system"
