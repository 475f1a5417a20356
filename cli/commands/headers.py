"""`headers`."""

import os
from collections.abc import Iterable
from typing import TYPE_CHECKING

import click

from .. import output
from ..options import PATH, path_argument, with_session

if TYPE_CHECKING:
    from ..session import Session


@click.command()
@path_argument
@click.option("-o", "--output", "folder", type=PATH, metavar="DIR", help="Instead of stdout.")
@click.option("--offsets", is_flag=True, help="Add each ivar's offset.")
@click.option("--addresses", is_flag=True, help="Add each method's address.")
@with_session
def headers(
    session: "Session", path: str, folder: str | None, offsets: bool, addresses: bool
) -> None:
    """Write headers that compile without an SDK.

    \b
    Examples:
      machoscope headers app.bin -o include
      machoscope headers app.bin --offsets --addresses | less
    """
    from machoscope.base.files import write_folder
    from machoscope.base.text import counted
    from machoscope.views.headers.layout import SUPPORT, HeaderSet
    from machoscope.views.headers.members import Options

    session.load(path)
    session.report_cycles()
    made = HeaderSet(session.registries, Options(offsets, addresses))
    if len(made.headers) == 1:
        output.note("it has no Objective-C class, category or protocol")
    files = {header.name: header.text for header in (*made.headers, made.umbrella)}
    if folder is not None:
        _refuse_foreign_files(folder, files, SUPPORT)
        write_folder(folder, {name: text.encode() for name, text in files.items()})
        output.note(
            f"wrote {counted(len(files), 'header')} to {folder}; {made.umbrella.name} imports all"
        )
    if session.as_json:
        session.print_json(headers=[{"name": name, "text": text} for name, text in files.items()])
    elif folder is None:
        output.write("\n".join(header.body for header in made.headers).encode())


def _refuse_foreign_files(folder: str, names: Iterable[str], support: str) -> None:
    """Each of our headers names the support header first. A link is replaced, never followed."""
    from machoscope.base.files import reporting_os_errors
    from machoscope.errors import InputError

    for path in (os.path.join(folder, name) for name in names if name != support):
        if os.path.isfile(path) and not os.path.islink(path):
            with reporting_os_errors(path), open(path, "rb") as file:
                if support.encode() not in file.read(64):
                    raise InputError(path, "machoscope did not write it; choose another folder")
