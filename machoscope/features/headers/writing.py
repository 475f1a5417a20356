"""`headers`: Objective-C headers for all that the images define."""

import os
from typing import Unpack

from machoscope.base.errors import InputError, RequestError
from machoscope.base.files import StrPath, reporting_os_errors, write_folder
from machoscope.base.text import counted
from machoscope.workspace.programs import Input, LoadOptions, Report, opened

from .layout import SUPPORT, Header, HeaderSet
from .members import Options
from .system import SystemImports

# Near the start of the support header of every release.
_LONGEST_PREAMBLE = 65536
_SUPPORT_MARK = b"typedef struct { char opaque; } UnknownType;"


class Headers(Report, kw_only=True):
    """Headers that compile. Each of `headers` follows those that it imports."""

    headers: list[Header]
    umbrella: Header

    @property
    def files(self) -> dict[str, str]:
        """The text of each file, by its name. The umbrella comes last."""
        return {header.name: header.text for header in (*self.headers, self.umbrella)}

    @property
    def text(self) -> str:
        """All the declarations as one header."""
        return "\n".join(header.body for header in self.headers)


def headers(
    *inputs: Input,
    output: StrPath | None = None,
    offsets: bool = False,
    addresses: bool = False,
    system_imports: bool = False,
    **options: Unpack[LoadOptions],
) -> Headers:
    """A header for each class, category and protocol, written to the folder `output` if given.

    `offsets` and `addresses` add comments with each ivar's offset and each method's address. With
    `system_imports`, they import Apple's frameworks in place of stand-ins, for use in a project.
    """
    with opened(*inputs, **options) as workspace:
        workspace.link_all()
        registries = [engine.registry for engine in workspace.engines]
        system = None
        if system_imports:
            if registries[0].apple is None:
                raise RequestError("--system-imports needs the table of Apple's classes")
            system = SystemImports(registries[0].apple)
        made = HeaderSet(registries, Options(offsets, addresses), system)
        result = Headers(headers=made.headers, umbrella=made.umbrella)
        if len(made.headers) == 1:
            result.notes.append("it has no Objective-C class, category or protocol")
        if output is not None:
            files = result.files
            for name in files:
                _refuse_foreign_file(os.path.join(output, name))
            write_folder(output, {name: text.encode() for name, text in files.items()})
            wrote = f"wrote {counted(len(files), 'header')} to {output}"
            result.notes.append(f"{wrote}; {result.umbrella.name} imports all")
        return workspace.finish(result)


def _refuse_foreign_file(path: str) -> None:
    """Keep a user's own file. A link is replaced, which leaves its target alone."""
    if not os.path.isfile(path) or os.path.islink(path):
        return
    with reporting_os_errors(path), open(path, "rb") as file:
        head = file.read(_LONGEST_PREAMBLE)
    if os.path.basename(path) == SUPPORT:
        is_ours = _SUPPORT_MARK in head
    else:
        is_ours = SUPPORT.encode() in head[:64]  # each starts by importing it
    if not is_ours:
        raise InputError(path, "machoscope did not write it; choose another folder")
