"""`isa`."""

from typing import TYPE_CHECKING

import click

from .. import exits, results
from ..options import PATH, address, loads

if TYPE_CHECKING:
    from machoscope.api.workspace import LoadOptions


@click.command()
@click.argument("value", type=address)
@click.argument("path", type=PATH, required=False)
@click.option("-b", "--binary", type=PATH, help="The same as PATH.")
@click.option("--slide", type=address, default="0", help="As `image list -o` gives it in LLDB.")
@click.option("--image", metavar="NAME", help="The image that the slide belongs to.")
@loads
def isa(
    load: "LoadOptions",
    as_json: bool,
    value: int,
    path: str | None,
    binary: str | None,
    slide: int,
    image: str | None,
) -> int:
    """Decode a non-pointer isa, and name its class.

    Give --arch, or a binary. It exits 1 if the binary has no class at that address.

    \b
    Examples:
      machoscope isa 0x001d800100001499 --arch x86_64
      machoscope isa 0x01000001040c8829 app.bin --slide 0x40c0000
    """
    from msgspec.structs import asdict

    from machoscope.views.isa import explain_isa

    from ..render.isa import iter_isa

    report = explain_isa(value, path or binary, slide=slide, image=image, **load)
    code = exits.SUCCESS
    if report.searched and report.isa.class_address is None:
        code = exits.UNDETERMINED
    elif report.searched and report.class_name is None:
        code = exits.NEGATIVE
    content = asdict(report.isa) | {"class": report.class_name, "kind": report.kind}
    return results.present(report, as_json, content, iter_isa(report), code)
