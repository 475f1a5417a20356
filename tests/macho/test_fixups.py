import re
import struct

import lief
import pytest

import machoscope
from machoscope.formats.macho.chained_table import ChainedTable
from machoscope.formats.macho.import_slots import read_import_slots
from machoscope.formats.macho.model import Import
from machoscope.formats.macho.opcodes import BindStream
from machoscope.model.program import Image
from support import APP, FORMS_64, bytes_of, form, output_of, patched, saved, with_commands


def image_of(source) -> Image:
    return machoscope.load(source).images[0]


def outline(image):
    return [
        (c.name, c.superclass, [(m.selector, m.imp) for m in c.instance_methods])
        for c in image.classes
    ]


@pytest.mark.parametrize("name", [*sorted(set(FORMS_64) - {"fat", "self-bind"}), "armv7", "i386"])
def test_binds_are_those_that_lief_decodes(name):
    parsed = lief.MachO.parse(str(form(name)))
    theirs = {(bind.address, bind.symbol.name) for bind in parsed.at(0).bindings}
    fixups = bytes_of(form(name)).fixups
    assert len(theirs) > 15
    assert {(f.address, f.target.symbol) for f in fixups if isinstance(f.target, Import)} == theirs


@pytest.mark.parametrize(
    ("name", "format_name"),
    [
        ("chained2", "chained (64)"),
        ("chained6", "chained (64_OFFSET)"),
        ("arm64e", "chained (ARM64E_USERLAND24)"),
        ("arm64e-ios", "chained (ARM64E)"),
        ("arm64e-threaded", "threaded binds"),
        ("arm64_32-chained", "chained (32)"),
        ("relocations", "relocations"),
    ],
)
def test_the_forms_cover_the_formats(name, format_name):
    assert bytes_of(form(name)).fixups.name == format_name


def test_userland_format_differs_from_userland24_only_in_ordinal_width():
    space = bytes_of(form("arm64e"))
    table = space.macho.tables["chained fixups"].offset
    data = bytearray(space.stored)
    starts = table + struct.unpack_from("<I", data, table + 4)[0]
    for offset in filter(None, struct.unpack_from(f"<{data[starts]}I", data, starts + 4)):
        data[starts + offset + 6] = 9
    rewritten = image_of(bytes(data))
    assert bytes_of(bytes(data)).fixups.name == "chained (ARM64E_USERLAND)"
    assert outline(rewritten) == outline(image_of(form("arm64e")))


@pytest.mark.parametrize(
    ("import_format", "entry", "expected"),
    [
        (1, struct.pack("<I", 2 | 1 << 8 | 1 << 9), Import("_a", 2, True)),
        (1, struct.pack("<I", 0xFE | 1 << 9), Import("_a", -2)),
        (2, struct.pack("<Ii", 3 | 1 << 9, -8), Import("_a", 3, False, -8)),
        (
            3,
            struct.pack("<Qq", 0xFFFD | 1 << 16 | 1 << 32, 1 << 40),
            Import("_a", -3, True, 1 << 40),
        ),
    ],
)
def test_import_formats(import_format, entry, expected):
    header = struct.pack("<8I", 0, 28, 32, 32 + len(entry), 1, import_format, 0, 0)
    table = ChainedTable(bytes_of(APP).macho, header + entry + b"\0_a\0")
    assert list(table.iter_imports()) == [expected]


def test_threaded_binds_fill_a_table_and_start_chains():
    macho = bytes_of(APP).macho
    stream = BindStream(macho, lambda imported: imported)
    stream.decode(b"\xd0\x02\x11\x40_a\0\x90\x41_b\0\x90\x72\x10\xd1\x00")
    assert stream.imports == [Import("_a", 1), Import("_b", 1, weak=True)]
    assert stream.chain_starts == [macho.segments[2].address + 16]


def test_a_class_bound_back_into_its_own_image_is_local():
    parsed = lief.MachO.parse(str(form("self-bind")))
    assert "_OBJC_CLASS_$_LGPerson" in {bind.symbol.name for bind in parsed.at(0).bindings}
    program = machoscope.load(form("self-bind"))
    assert (
        program.find_class("LGStudent").superclass.address == program.find_class("LGPerson").address
    )


def test_a_damaged_bind_stream_is_not_taken_for_a_short_one():
    table = bytes_of(form("opcodes")).macho.tables["bind"]
    program = machoscope.load(patched(form("opcodes"), table.offset, b"\xe0"))
    assert "unknown opcode 0xe0" in program.diagnostics[0].message


def test_a_file_older_than_dyld_info_has_its_non_lazy_slots_too():
    path = saved("old.bin", form("x86_64").read_bytes())
    listing = output_of("llvm-objdump", "--macho", "--indirect-symbols", path)
    non_lazy = next(part for part in listing.split("Indirect symbols") if "__got" in part)
    wanted = {int(at, 16): name for at, name in re.findall(r"(0x\w+) +\d+ (\S+)", non_lazy)}
    with_commands(path, lambda commands: [c for c in commands if c[:4] != b"\x22\0\0\x80"])
    slots = read_import_slots(bytes_of(path))
    assert {at: slots[at].symbol for at in wanted} == wanted != {}
