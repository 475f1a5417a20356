"""`resolve`."""

import os
import re
from pathlib import Path
from typing import TYPE_CHECKING

import click

from .. import output
from ..completion import message_words
from ..options import PATH, TakesSelectors, image_option, run_hooks_option, with_session

if TYPE_CHECKING:
    from machoscope.model.messages import Message

    from ..session import Session

SAMPLE = Path(__file__).parent.with_name("sample.bin")
_PATH_LIKE = re.compile(r"/|\.[a-z]+$")


def _split_arguments(words: tuple[str, ...]) -> tuple[str | None, "Message"]:
    from machoscope.model.messages import looks_like_message, message_to, parse_message

    if sum(map(looks_like_message, words)) > 1:
        raise click.UsageError("give one message, or several with --batch")
    if looks_like_message(rest := " ".join(words[1:])):
        whole_message = len(words) == 2 or rest.lstrip().startswith(("-[", "+["))
        if whole_message or os.path.exists(words[0]) or _PATH_LIKE.search(words[0]):
            return words[0], parse_message(rest)
    if looks_like_message(everything := " ".join(words)):
        return None, parse_message(everything)
    if len(words) == 3:
        return words[0], message_to(words[1], words[2])
    names_a_file = words and os.path.exists(words[0]) and {"/", "."} & set(words[0])
    if len(words) != 2 or names_a_file:
        raise click.UsageError("give [PATH] CLASS SELECTOR, or [PATH] '-[Class selector]'")
    return None, message_to(*words)


def _binaries(session: "Session", path: str | None, binary: str | None) -> list[str]:
    if path and binary:
        raise click.UsageError("give PATH or -b, not both; --with adds an image")
    if given := path or binary or os.environ.get("MACHOSCOPE_BINARY"):
        return [given]
    if configured := session.configured_binaries():
        return configured
    output.note("no binary was given, so this is the bundled sample; name yours with -b PATH")
    return [str(SAMPLE)]


@click.command(cls=TakesSelectors)
@click.argument("words", nargs=-1, metavar="[PATH] CLASS SELECTOR", shell_complete=message_words)
@click.option("-b", "--binary", type=PATH, help="The binary, where no PATH is given.")
@click.option("--batch", type=PATH, metavar="FILE", help="One message a line; - is stdin.")
@image_option
@run_hooks_option
@with_session
def resolve(
    session: "Session",
    words: tuple[str, ...],
    binary: str | None,
    batch: str | None,
    image: str | None,
    run_hooks: bool,
) -> int:
    """Tell where a message would land, and why.

    Without PATH it reads -b, else $MACHOSCOPE_BINARY, else `binaries` in the config, else the
    bundled sample. It exits 0 if the message lands, 1 if it is unrecognized, and 3 if the files
    cannot tell.

    \b
    Examples:
      machoscope resolve app.bin LGPerson sayHello
      machoscope resolve app.bin LGPerson +sayHappy
      machoscope resolve My.app '-[Foo bar:]: unrecognized selector sent to…'
    """
    from .. import resolving

    session.run_hooks = run_hooks
    if batch is not None:
        if len(words) > 1:
            raise click.UsageError("--batch takes its messages from the file; give only PATH")
        messages = resolving.read_batch(batch)
        session.load(*_binaries(session, next(iter(words), None), binary))
        return resolving.resolve_batch(session, messages, batch, image)
    path, message = _split_arguments(words)
    session.load(*_binaries(session, path, binary))
    return resolving.resolve_one(session, message, image)
