"""`diff`."""

from typing import TYPE_CHECKING

import click

from .. import exits, output
from ..options import PATH, with_session

if TYPE_CHECKING:
    from ..session import Session


@click.command()
@click.argument("old", type=PATH)
@click.argument("new", type=PATH)
@click.option("-n", "--name", metavar="PATTERN", help="Only the classes and protocols that match.")
@click.option("--breaking", is_flag=True, help="Only what breaks, or may.")
@click.option("--format", "style", type=click.Choice(["text", "json", "markdown"]), default="text")
@with_session
def diff(
    session: "Session", old: str, new: str, name: str | None, breaking: bool, style: str
) -> int:
    """Tell what a release changes, and what that breaks.

    Each side is a binary, a bundle or a stored dump. It exits 1 on a breaking change, else 3
    if the files cannot tell whether one is.

    \b
    Examples:
      machoscope diff v1/My.framework v2/My.framework
      machoscope diff api.json My.framework --format markdown
    """
    from machoscope.base.patterns import name_matcher
    from machoscope.diffs.compare import compare
    from machoscope.errors import UnknownNameError
    from machoscope.query.names import iter_owner_names
    from machoscope.store.writer import read_everything

    from ..render.changes import iter_markdown, iter_text

    sides = [session.load_or_restore(path) for path in (old, new)]
    archs = [programs[0].images[0].arch for programs in sides]
    if archs[0] != archs[1]:
        output.note(f"comparing {archs[0]} with {archs[1]}, whose types may differ; --arch chooses")
    matches = name_matcher(name or "")
    changes = [
        change
        for change in compare(*(list(map(session.runtime, programs)) for programs in sides))
        if matches(change.class_name) and (change.breaking or change.undetermined or not breaking)
    ]
    read_everything(session.images)
    if not any(i.classes or i.categories or i.protocols for i in session.images):
        output.note("neither side has Objective-C metadata")
    elif name and not any(map(matches, iter_owner_names(session.images))):
        raise UnknownNameError(f"no class or protocol on either side matches {name}", [])
    if session.as_json or style == "json":
        session.print_json(changes=changes)
    else:
        output.show(iter_text(changes) if style == "text" else iter_markdown(changes))
    if any(change.breaking for change in changes):
        return exits.NEGATIVE
    return exits.UNDETERMINED * any(change.undetermined for change in changes)
