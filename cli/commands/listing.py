"""`classes`, `categories` and `protocols`."""

from typing import TYPE_CHECKING

import click

from .. import output
from ..options import path_argument, with_session

if TYPE_CHECKING:
    from ..session import Session

_name_option = click.option(
    "-n", "--name", metavar="PATTERN", help="Only names that match a glob, or contain the text."
)


def _note_near_protocols(session: "Session", wanted: str) -> None:
    from machoscope.base.demangling import readable_name
    from machoscope.base.text import near_names

    names = [readable_name(p.name) for image in session.images for p in image.protocols]
    near = [name for name in names if name.endswith(f".{wanted}")] or near_names(wanted, names, 1)
    if wanted not in names:
        output.note(
            f"no protocol {wanted} is loaded" + (f"; did you mean {near[0]}?" if near else "")
        )


@click.command()
@path_argument
@_name_option
@click.option("--inherits", metavar="CLASS", help="Only the descendants of this class.")
@click.option("--adopts", metavar="PROTOCOL", help="Only classes that conform to this protocol.")
@click.option("--swift/--no-swift", default=None, help="Only Swift classes, or none of them.")
@click.option("--tree", is_flag=True, help="Show inheritance.")
@with_session
def classes(
    session: "Session",
    path: str,
    name: str | None,
    inherits: str | None,
    adopts: str | None,
    swift: bool | None,
    tree: bool,
) -> None:
    """List the classes.

    PATH is a binary, an app, a framework, an archive, a zip or a folder.

    \b
    Examples:
      machoscope classes app.bin
      machoscope classes My.app --name 'LG*' --tree
    """
    from machoscope.query.hierarchy import count_unjudged, select_classes

    from ..render import listing

    session.load(path)
    registries = session.registries
    session.report_cycles()
    ancestor = session.find_class(inherits)[1] if inherits else None
    chosen = select_classes(registries, name, inherits, adopts, swift)
    listing.print_classes(session, chosen, tree)
    if adopts and not any(chosen.values()):
        _note_near_protocols(session, adopts)
    system_ancestor = ancestor is not None and not ancestor.compiled
    if (system_ancestor or adopts) and (unsure := count_unjudged(registries, chosen)):
        output.note(f"{unsure:,} more may match: their ancestors are not loaded (--sdk adds them)")


@click.command()
@path_argument
@_name_option
@click.option("--on", "--class", "on", metavar="CLASS", help="Only categories on this class.")
@with_session
def categories(session: "Session", path: str, name: str | None, on: str | None) -> None:
    """List the categories.

    Those that the linker merged into their class are no longer in the file.

    \b
    Example:
      machoscope categories app.bin --on NSObject
    """
    from machoscope.base.patterns import glob_matcher, name_matcher

    from ..render import listing

    session.load(path)
    named, extends = name_matcher(name or ""), glob_matcher(on or "*")
    chosen = {
        image: [
            category
            for category in image.categories
            if (named(category.name) or named(category.full_name))
            and extends(category.target.name or "")
        ]
        for image in session.images
    }
    listing.print_categories(session, chosen)


@click.command()
@path_argument
@_name_option
@with_session
def protocols(session: "Session", path: str, name: str | None) -> None:
    """List the protocols.

    \b
    Example:
      machoscope protocols app.bin --name Delegate
    """
    from machoscope.base.patterns import name_matcher

    from ..render import listing

    session.load(path)
    session.report_cycles()
    named = name_matcher(name or "")
    chosen = {image: [p for p in image.protocols if named(p.name)] for image in session.images}
    listing.print_protocols(session, chosen)
