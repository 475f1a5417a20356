"""`find`."""

from typing import TYPE_CHECKING

import click

from .. import exits, output
from ..options import TakesSelectors, path_argument, with_session

if TYPE_CHECKING:
    from ..session import Session


_KINDS = ("class", "category", "protocol", "method", "ivar", "property")


@click.command(cls=TakesSelectors)
@path_argument
@click.argument("pattern")
@click.option("-e", "--regex", is_flag=True, help="PATTERN is a regular expression.")
@click.option("-k", "--kind", "kinds", type=click.Choice(_KINDS), multiple=True, help="Only these.")
@click.option("--implements", is_flag=True, help="Who implements the selector PATTERN?")
@click.option("--adopts", is_flag=True, help="Who conforms to the protocol PATTERN?")
@click.option("--subclasses", is_flag=True, help="Who descends from the class PATTERN?")
@with_session
def find(
    session: "Session",
    path: str,
    pattern: str,
    regex: bool,
    kinds: tuple[str, ...],
    implements: bool,
    adopts: bool,
    subclasses: bool,
) -> int:
    """Find classes, selectors, ivars and properties by name.

    A glob matches whole names. Plain text matches any part of one, in either case, but the
    whole of it in the three questions. It exits 1 if nothing matches.

    \b
    Examples:
      machoscope find app.bin 'say*'
      machoscope find app.bin teach --implements
      machoscope find app.bin '-[LG* say*]'
    """
    from machoscope.base.patterns import glob_matcher, name_matcher
    from machoscope.model.messages import looks_like_message, parse_message
    from machoscope.query import names as finding
    from machoscope.runtime.queries import reaches_unloaded

    from ..render.matches import print_matches

    if (questions := implements + adopts + subclasses) + bool(kinds) > 1:
        raise click.UsageError("give one of --kind, --implements, --adopts and --subclasses")
    wanted, sign, owner = pattern.strip(), "", "*"
    if not regex and looks_like_message(wanted):
        owner, wanted, to_class, _ = parse_message(wanted)
        sign, implements = "+" if to_class else "-", True
    elif not regex and wanted.startswith(("-", "+")):
        sign, wanted = wanted[0], wanted[1:]
    whole = (implements or questions) and not regex
    matches = glob_matcher(wanted) if whole else name_matcher(pattern if regex else wanted, regex)
    session.load(path)
    if adopts or subclasses:
        ask = finding.iter_adopters if adopts else finding.iter_subclasses
        found = [match for registry in session.registries for match in ask(registry, matches)]
    else:
        kinds = ("method",) if implements else kinds or _KINDS
        found = [
            m for i in session.images for m in finding.iter_named(i, matches, kinds, not implements)
        ]
    if sign:
        owns = glob_matcher(owner)
        found = [m for m in found if m.label[0] == sign and owns((m.owner or "").partition("(")[0])]
    print_matches(session, list(dict.fromkeys(found)))
    if adopts or subclasses:
        unsure = (c for r in session.registries for c in r.iter_classes() if reaches_unloaded(c))
        names = {cls.name for cls in unsure} - {match.name for match in found}
        own = subclasses and any(matches(n) for i in session.images for n in i.classes.names)
        if names and not own:
            output.note(
                f"{len(names):,} more may match: their ancestors are not loaded (--sdk adds them)"
            )
    if not found:
        output.note(f"nothing matches {pattern}")
    return exits.SUCCESS if found else exits.NEGATIVE
