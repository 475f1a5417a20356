"""Read an image's load commands through `lief_reader`.

lief is given the header and the commands that matter here, and not the link-edit tables that they
locate. It decodes every symbol and chained pointer whatever its settings, and on a damaged bind
stream it returns the binds so far as if they were all. Those tables are decoded here, on demand.
"""

from collections.abc import Iterable, Iterator
from functools import partial
from typing import Any

from machoscope.base.errors import FormatError
from machoscope.base.limits import LARGE_FILE_BYTES

from .header import SINGLE_COMMANDS, Header, check_commands, read_header
from .lazy_loads import read_lazy_load
from .lief_reader import ParsedCommands, ParsedSegment, parse_commands
from .load_commands import (
    DEPENDENCY_KINDS,
    LC,
    PLATFORMS,
    SEGMENT_COMMANDS,
    VERSION_MIN_PLATFORMS,
    RawRecord,
    decode_command,
    decode_dependency,
    decode_header,
    iter_sections,
)
from .model import Contents, LoadCommand, MachO, Section, Segment, Span

_READ_BY_LIEF = {*SEGMENT_COMMANDS, *DEPENDENCY_KINDS, *SINGLE_COMMANDS, LC.RPATH}
# Tables that dyld never reads, so that a wrong extent only loses the table.
_LOCATED_HERE = {LC.FUNCTION_STARTS.value: "function starts", LC.DATA_IN_CODE.value: "data in code"}


def parse_container(contents: Contents) -> MachO:
    """Describe one thin image by its header and load commands. Raises FormatError."""
    header = read_header(contents)
    commands = check_commands(contents, header)
    wanted = [command for command in commands if command.code in _READ_BY_LIEF]
    front = _front_for_lief(contents, header, wanted)
    parse = partial(parse_commands, front, len(wanted), header.pointer_size)
    helped = None
    if len(contents) > LARGE_FILE_BYTES:
        from machoscope.base.workers import ask_early_helper  # most commands need no helper

        helped = ask_early_helper("lief", parse)
    parsed = helped or parse()
    if parsed is None:
        raise FormatError("a load command is malformed")
    try:
        return _describe(parsed, header, commands, contents)
    except (ValueError, KeyError) as error:
        raise FormatError("a load command is malformed") from error


def _front_for_lief(contents: Contents, header: Header, wanted: list[LoadCommand]) -> bytes:
    """The header and those commands. lief gives up on others that dyld accepts or ignores."""
    front = bytearray(contents[: header.size])
    for command in wanted:
        shift = len(front) - command.file_offset
        front += contents[command.file_offset : command.file_offset + command.size]
        if command.code in SEGMENT_COMMANDS:
            for section in iter_sections(contents, command):  # lief would read the relocations
                start = shift + section.offset + section.place_of("nreloc").start
                front[start : start + 4] = bytes(4)
    layout = decode_header(contents, header.pointer_size)
    front[layout.place_of("ncmds")] = len(wanted).to_bytes(4, "little")
    front[layout.place_of("sizeofcmds")] = (len(front) - header.size).to_bytes(4, "little")
    return bytes(front)


def _describe(
    parsed: ParsedCommands, header: Header, commands: tuple[LoadCommand, ...], contents: Contents
) -> MachO:
    wanted = list(enumerate(command for command in commands if command.code in _READ_BY_LIEF))
    segments = tuple(
        _segment(parsed.segments[number], iter_sections(contents, command))
        for number, command in wanted
        if command.code in SEGMENT_COMMANDS
    )
    builds = list(_iter_builds(header, commands, contents))
    platform, minimum_os, sdk = builds[0] if builds else (None, None, None)
    tables = {name: Span(*span) for name, span in parsed.tables.items()}
    for command in commands:
        if command.code in _LOCATED_HERE:
            number = decode_command(contents, command).number
            if number("datasize") and number("dataoff") + number("datasize") <= len(contents):
                tables[_LOCATED_HERE[command.code]] = Span(number("dataoff"), number("datasize"))
    dependencies = [
        decode_dependency(contents, command, parsed.paths[number])
        for number, command in wanted
        if command.code in DEPENDENCY_KINDS
    ]
    lazy_loads, damage = [], []
    for record in _iter_lazy_load_records(commands, contents):
        try:
            lazy_loads.append(read_lazy_load(record))
        except FormatError as error:  # dyld reads one only on its first use
            damage.append(f"lazily loaded library: {error}")
    return MachO(
        arch=header.arch,
        pointer_size=header.pointer_size,
        file_type=header.file_type,
        flags=header.flags,
        commands=commands,
        segments=segments,
        sections=tuple(section for segment in segments for section in segment.sections),
        dependencies=(*dependencies, *(library for library, _ in lazy_loads)),
        lazy_loads=tuple(load for _, load in lazy_loads),
        rpaths=tuple(parsed.paths[n] for n, own in wanted if own.code == LC.RPATH),
        install_name=next((parsed.paths[n] for n, own in wanted if own.code == LC.ID_DYLIB), None),
        uuid=_uuid(parsed.uuid) if parsed.uuid else None,
        platform=platform,
        platforms=tuple(build[0] for build in builds),
        minimum_os=minimum_os,
        sdk=sdk,
        encrypted=Span(*parsed.encrypted) if parsed.encrypted else None,
        has_dyld_info=parsed.has_dyld_info,
        tables=tables,
        damage=tuple(dict.fromkeys(damage)),
    )


def _iter_lazy_load_records(commands: Iterable[LoadCommand], contents: Contents) -> Iterator[bytes]:
    room = len(contents)
    for command in commands:
        if command.code == LC.LAZY_LOAD_DYLIB_INFO:
            number = decode_command(contents, command).number
            size = min(number("datasize"), room)  # sound records do not overlap
            room -= size
            yield bytes(contents[number("dataoff") : number("dataoff") + size])


def _uuid(raw: bytes) -> str:
    digits = raw.hex().upper()
    return "-".join((digits[:8], digits[8:12], digits[12:16], digits[16:20], digits[20:]))


def _version(packed: int) -> str:
    text = f"{packed >> 16}.{packed >> 8 & 0xFF}"
    return f"{text}.{packed & 0xFF}" if packed & 0xFF else text


def _segment(segment: ParsedSegment, records: Iterable[RawRecord]) -> Segment:
    sections = tuple(
        Section(*section, record.number("nreloc"), record.number("reserved1"))
        for section, record in zip(segment.sections, records, strict=True)
    )
    fields: dict[str, Any] = segment._asdict() | {"sections": sections}
    return Segment(**fields)


def _iter_builds(
    header: Header, commands: tuple[LoadCommand, ...], contents: Contents
) -> Iterator[tuple[str, str, str]]:
    """Each platform, its oldest system, and the SDK. A zippered file has macOS and Catalyst."""
    for command in commands:
        if command.code == LC.BUILD_VERSION:
            number = decode_command(contents, command).number
            platform = PLATFORMS.get(number("platform"), f"platform {number('platform')}")
            yield platform, _version(number("minos")), _version(number("sdk"))
        elif command.code in VERSION_MIN_PLATFORMS:
            number = decode_command(contents, command).number
            platform = VERSION_MIN_PLATFORMS[command.code]
            # The older command has no simulator platforms: the architecture tells.
            if platform != "macos" and header.arch.startswith(("x86", "i386")):
                platform += "-simulator"
            yield platform, _version(number("version")), _version(number("sdk"))
