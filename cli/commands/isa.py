"""`isa`."""

from typing import TYPE_CHECKING

import click

from .. import exits, output
from ..options import PATH, address, with_session

if TYPE_CHECKING:
    from ..session import Session


@click.command()
@click.argument("value", type=address)
@click.argument("path", type=PATH, required=False)
@click.option("-b", "--binary", type=PATH, help="The same as PATH.")
@click.option("--slide", type=address, default="0", help="As `image list -o` gives it in LLDB.")
@click.option("--image", metavar="NAME", help="The image that the slide belongs to.")
@with_session
def isa(
    session: "Session",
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

    from machoscope.base.demangling import readable_name
    from machoscope.views.isa import class_at, decode_isa

    arch, platform, home = session.arch, session.platform, None
    if given := path or binary:
        # An arm64 app runs on an arm64e system, whose layout its objects then have.
        session.arch = None if arch == "arm64e" else arch
        session.load(given)
        home = session.images_named(image)[0]
        arch, platform = arch or home.arch, platform or home.platform
    if arch is None:
        raise click.UsageError("give --arch, or a binary")
    decoded = decode_isa(value, arch, platform)
    at = decoded.class_address
    name, kind = (home and at is not None and class_at(home, at - slide)) or (None, None)
    if session.as_json:
        session.print_json(**asdict(decoded), **{"class": name, "kind": kind})
    else:
        rows = [
            [key.replace("_", " "), _spell(key, fact)]
            for key, fact in asdict(decoded).items()
            if fact is not None
        ]
        output.show(output.table(rows + ([[kind, readable_name(name)]] if name and kind else [])))
    if home and at is None:
        output.note("only the running process can turn a class index into a class")
        return exits.UNDETERMINED
    if home and at is not None and not name:
        output.note(f"{home.name} has no class at {at - slide:#x}; check --slide and --image")
    return exits.NEGATIVE if home and not name else exits.SUCCESS


def _spell(key: str, fact: object) -> str:
    if isinstance(fact, bool):
        return "yes" if fact else "no"
    return f"{fact:#x}" if key in ("value", "class_address") else str(fact)
