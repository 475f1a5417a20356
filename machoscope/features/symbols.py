"""`symbols`: the names of a stripped image's functions, for a debugger or a decompiler."""

import re
from typing import Unpack

from machoscope.base.enums import PlainEnum
from machoscope.base.errors import InputError, RequestError
from machoscope.base.files import StrPath, write_output
from machoscope.base.text import counted, listed, printable
from machoscope.formats.documents import encode_json
from machoscope.formats.macho.model import MachO
from machoscope.loading.mapped import space_of
from machoscope.queries.structure.tables import FunctionRow, function_rows
from machoscope.workspace.programs import Input, LoadOptions, Report, opened

_SYSTEMS = {"macos": "macosx", "ios-maccatalyst": "ios-macabi"}


class SymbolFormat(PlainEnum):
    """The tool that is to read the symbol file."""

    GHIDRA = "ghidra"
    LLDB = "lldb"


class SymbolFile(Report, kw_only=True):
    """An image's named functions, and as `content` the file that lists them for the tool."""

    functions: list[FunctionRow]
    content: bytes


def symbols(
    source: Input,
    *,
    style: SymbolFormat | str = SymbolFormat.GHIDRA,
    output: StrPath | None = None,
    image: str | None = None,
    **options: Unpack[LoadOptions],
) -> SymbolFile:
    """One image's named functions, written to `output` if given. In an app, the executable's."""
    if style not in tuple(SymbolFormat):
        raise RequestError(f"the style is {' or '.join(SymbolFormat)}, not {style}")
    with opened(source, **options) as workspace:
        chosen, *others = workspace.images_named(image)
        if others:
            names = listed([other.name for other in others], 3)
            workspace.notes.append(f"this is {chosen.name}; --image chooses {names}")
        space = space_of(workspace.homes[chosen], chosen)
        functions = [row for row in function_rows(chosen, space) if row.name]
        if style == SymbolFormat.LLDB and space.macho.uuid is None:
            raise InputError(chosen.path, "it has no UUID, by which LLDB would match the names")
        content = _lldb(space.macho, functions) if style == "lldb" else _ghidra(functions)
        if output is not None:
            write_output(output, content, workspace.files_read)
            workspace.notes.append(f"wrote {counted(len(functions), 'name')} to {output}")
        elif not functions:
            workspace.notes.append("none of its functions has a name")
        return workspace.finish(SymbolFile(functions=functions, content=content))


def _ghidra(functions: list[FunctionRow]) -> bytes:
    """What ImportSymbolsScript.py reads. It splits a line at any space."""
    names = (re.sub(r"\s", "_", printable(row.name or "")) for row in functions)
    lines = (f"{name} {row.address:#x} f\n" for name, row in zip(names, functions, strict=True))
    return "".join(lines).encode()


def _lldb(macho: MachO, functions: list[FunctionRow]) -> bytes:
    """LLDB's JSON symbol file, for `target symbols add`."""
    system = _SYSTEMS.get(macho.platform or "macos", macho.platform)
    entries = [
        {"name": row.name, "type": "code", "address": row.address, "size": row.size}
        for row in functions
    ]
    triple = f"{macho.arch}-apple-{system}"
    return encode_json({"triple": triple, "uuid": macho.uuid, "symbols": entries}) + b"\n"
