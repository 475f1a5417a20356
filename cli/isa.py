"""`machoscope isa`: its options and its output."""

from collections.abc import Iterator
from typing import Any

import click
from msgspec.structs import asdict

from machoscope.features.isa import IsaReport, explain_isa
from machoscope.model.demangling import readable_name
from machoscope.workspace.programs import LoadOptions

from . import exits, output, results
from .options import PATH, address, loads
from .output import Line


@click.command("isa")
@click.argument("value", type=address)
@click.argument("path", type=PATH, required=False)
@click.option("-b", "--binary", type=PATH, help="The same as PATH.")
@click.option("--slide", type=address, default="0", help="As `image list -o` gives it in LLDB.")
@click.option("--image", metavar="NAME", help="The image that the slide belongs to.")
@loads
def command(
    load: LoadOptions, as_json: bool, path: str | None, binary: str | None, **options: Any
) -> int:
    """Decode a non-pointer isa, and name its class.

    Give --arch, or a binary. It exits 1 if the binary has no class at that address.

    \b
    Examples:
      machoscope isa 0x001d800100001499 --arch x86_64
      machoscope isa 0x01000001040c8829 app.bin --slide 0x40c0000
    """
    report = explain_isa(path=path or binary, **options, **load)
    code = exits.SUCCESS
    if report.searched and report.isa.class_address is None:
        code = exits.UNDETERMINED
    elif report.searched and report.class_name is None:
        code = exits.NEGATIVE
    content = asdict(report.isa) | {"class": report.class_name, "kind": report.kind}
    return results.present(report, as_json, content, _iter_isa(report), code)


def _iter_isa(report: IsaReport) -> Iterator[Line]:
    facts = asdict(report.isa).items()
    rows = [[key.replace("_", " "), _spell(key, fact)] for key, fact in facts if fact is not None]
    if report.kind and report.class_name:
        rows.append([report.kind, readable_name(report.class_name)])
    yield from output.table(rows)


def _spell(key: str, fact: object) -> str:
    if isinstance(fact, bool):
        return "yes" if fact else "no"
    return f"{fact:#x}" if key in ("value", "class_address") else str(fact)
