"""From a description to the bytes of a file."""

from typing import Any, get_args

from machoscope.base.errors import FormatError, InputError, RequestError, UnknownNameError
from machoscope.base.files import (
    read_text_or_stdin,
    refuse_to_replace,
    refuse_to_replace_stdin,
    shown_path,
    write_atomically,
)
from machoscope.formats.stored.reader import decode_dump
from machoscope.loading.synth.blueprint import Arch, Blueprint, FixupStyle, ListStyle
from machoscope.loading.synth.container import Container
from machoscope.loading.synth.description import read_description
from machoscope.loading.synth.from_dump import blueprint_of


def synthesize(
    description: str,
    *,
    arch: Arch | None = None,
    fixups: FixupStyle | None = None,
    lists: ListStyle | None = None,
    strip: bool = False,
    image: str | None = None,
    name: str = "<description>",
) -> bytes:
    """A Mach-O dylib, from the text of a TOML description or of a dump.

    The options override the description's own. `strip` leaves out the methods' symbols, `image`
    picks one image of a dump, and `name` is what errors call the description.
    """
    for value, kind in ((arch, Arch), (fixups, FixupStyle), (lists, ListStyle)):
        if value not in (None, *get_args(kind)):
            raise RequestError(f"{value!r} is not one of {', '.join(get_args(kind))}")
    if description.lstrip().startswith("{"):
        blueprint = _from_dump(description, name, image)
    else:
        blueprint = read_description(description, name, arch)
    blueprint.arch = arch or blueprint.arch
    blueprint.fixups = fixups or blueprint.fixups
    blueprint.lists = lists or blueprint.lists
    blueprint.strip = strip
    if (blueprint.arch, blueprint.fixups) == ("arm64e", "opcodes"):
        raise InputError(name, "arm64e needs chained fixups, which carry the pointers' signatures")
    try:
        return Container(blueprint).encode()
    except FormatError as error:
        raise InputError(name, str(error)) from error


def synthesize_file(description: str, output: str, **options: Any) -> int:
    """Write the dylib for the file `description`, or `-` for standard input. Gives its size."""
    if description == "-":
        refuse_to_replace_stdin(output)
    else:
        refuse_to_replace(output, [description])
    content = synthesize(read_text_or_stdin(description), name=shown_path(description), **options)
    write_atomically(output, content)
    return len(content)


def _from_dump(text: str, name: str, wanted: str | None) -> Blueprint:
    images = list(dict.fromkeys(i for program in decode_dump(text, name) for i in program.images))
    chosen = [image for image in images if wanted is None or image.goes_by(wanted)]
    if not chosen:
        raise UnknownNameError(f"no image {wanted} in {name}", [image.name for image in images[:5]])
    return blueprint_of(chosen, name)
