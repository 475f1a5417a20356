"""`sends` and `callers`."""

from typing import TYPE_CHECKING

import click

from .. import exits, results
from ..options import TakesSelectors, dsym_option, loads, path_argument
from ..progress import PROGRESS

if TYPE_CHECKING:
    from machoscope.api.workspace import LoadOptions

_VERDICTS = ("found", "unrecognized", "dynamic", "external", "unknown")


@click.command()
@path_argument
@click.option("--selector", metavar="GLOB", help="Only sends of this selector.")
@click.option("--receiver", metavar="GLOB", help="Only sends to this class.")
@click.option("--sender", metavar="GLOB", help="Only sends by this class, method or function.")
@click.option(
    "--verdict", "verdicts", type=click.Choice(_VERDICTS), multiple=True, help="Only these."
)
@click.option("--guarded/--unguarded", default=None, help="Only sends with, or without, a guard.")
@click.option("--image", metavar="NAME", help="Only this image's code.")
@click.option("--summary", is_flag=True, help="Count how many are decided.")
@dsym_option
@loads
def sends(
    load: "LoadOptions",
    as_json: bool,
    path: str,
    selector: str | None,
    receiver: str | None,
    sender: str | None,
    verdicts: tuple[str, ...],
    guarded: bool | None,
    image: str | None,
    summary: bool,
    dsyms: tuple[str, ...],
) -> int:
    """List the messages that the code sends, and where each lands.

    \b
    Examples:
      machoscope sends My.app --verdict unrecognized --unguarded
      machoscope sends My.app --sender '-[Cart checkout:]'
      machoscope sends My.app --summary
    """
    from machoscope.query.sending import sends

    from ..render.sends import iter_sends, iter_summary

    report = sends(
        path,
        selector=selector,
        receiver=receiver,
        sender=sender,
        verdicts=[None if verdict == "unknown" else verdict for verdict in verdicts],
        guarded=guarded,
        image=image,
        summary_only=summary,
        dsyms=dsyms,
        code_progress=PROGRESS.update_code,
        **load,
    )
    if summary:
        counts = report.summary
        return results.present(report, as_json, {"summary": counts}, iter_summary(counts))
    return results.present(report, as_json, {"sends": report.sends}, iter_sends(report.sends))


@click.command(cls=TakesSelectors)
@path_argument
@click.argument("what")
@click.option("--image", metavar="NAME", help="The image of the method or the address.")
@dsym_option
@loads
def callers(
    load: "LoadOptions",
    as_json: bool,
    path: str,
    what: str,
    image: str | None,
    dsyms: tuple[str, ...],
) -> int:
    """List who uses a method, a selector, a class, a function or a string.

    For a method it follows dispatch, and leaves out the sends to unrelated classes. An address
    stands for its function. Anything else is a whole name or a glob. It exits 1 if nothing uses
    WHAT.

    \b
    Examples:
      machoscope callers My.app '-[Cart checkout:]'
      machoscope callers My.app dlopen
      machoscope callers My.app 'https://*'
    """
    from machoscope.query.calling import callers

    from ..render.sends import iter_callers

    report = callers(
        path, what, image=image, dsyms=dsyms, code_progress=PROGRESS.update_code, **load
    )
    code = exits.SUCCESS if report.callers else exits.NEGATIVE
    content = {"callers": report.callers}
    return results.present(report, as_json, content, iter_callers(report.callers), code)
