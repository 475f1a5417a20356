import random
import re
import struct

import capstone
import pytest

import toolchain
from machoscope.base.diagnostics import DiagnosticLog
from machoscope.base.errors import FormatError
from machoscope.formats.macho.address_space import AddressSpace
from machoscope.formats.macho.code_relocations import link_code
from machoscope.formats.macho.model import Import
from support import output_of, tool

DATA = """
.data
.p2align 4
.space 5008
_near: .space 16
Lunnamed: .space 48
.comm _common, 8, 3
"""
ARM64_ACCESSES = ["ldrb w1", "strh w1", "ldrsw x1", "ldr x1", "ldr s1", "str d1", "ldr q1"]
ARM64 = "bl _helper\nb _objc_msgSend$foo\nbl _helper+4\n"
for access in ARM64_ACCESSES:
    ARM64 += f"adrp x0, _near@PAGE+32\n{access}, [x0, _near@PAGEOFF+32]\n"
ARM64 += """
adrp x0, _common@PAGE
add x0, x0, _common@PAGEOFF
adrp x0, _far@GOTPAGE
ldr x0, [x0, _far@GOTPAGEOFF]
adrp x0, _near@GOTPAGE
ldr x0, [x0, _near@GOTPAGEOFF]
adrp x0, _thread@TLVPPAGE
ldr x0, [x0, _thread@TLVPPAGEOFF]
"""
X86_64 = """
call _helper
jmp _objc_msgSend$foo
leaq _near+32(%rip), %rax
movb $1, _near(%rip)
movw $1, _near(%rip)
movl $1, _near(%rip)
movl $1, _near+8(%rip)
leaq Llocal(%rip), %rax
movb $1, Llocal(%rip)
leaq _common(%rip), %rax
movq _far@GOTPCREL(%rip), %rax
pushq _near@GOTPCREL(%rip)
movq _thread@TLVP(%rip), %rdi
.section __DATA,__local
Llocal: .quad 0
"""
TABLE = """
.section __TEXT,__more,regular,pure_instructions
.p2align 3
_helper: .long _helper - _near + 4
.long _near - _helper
.quad _near + 8
"""
SENDS = """#import "runtime.h"
@interface NSObject (More) - (id)foo; @end
id send(id object) { return [[object foo] foo]; }
"""


def space_of(data):
    return AddressSpace(bytes(data), DiagnosticLog("a.o"))


def built(folder, arch, name, source, *flags):
    tool("clang")
    (folder / name).write_text(source)
    return toolchain.compile_object(folder / name, folder / "a.o", toolchain.Target(arch), *flags)


def assembled(folder, arch):
    body = X86_64 if arch == "x86_64" else ARM64
    return built(folder, arch, "a.s", f".text\n_start:\n{body}{TABLE}{DATA}")


def addresses_in(path, linked):
    listed = re.findall(r"^(\w+) [^C] (\S+)$", output_of("llvm-nm", path), re.MULTILINE)
    made_up = {imported.symbol: address for address, imported in linked.imports.items()}
    return {name: int(address, 16) for address, name in listed} | made_up


def iter_targets(space, linked):
    """The addresses that __text refers to, as capstone reads it."""
    [section] = space.macho.sections_named("__text")
    if space.macho.arch == "x86_64":
        disassembler = capstone.Cs(capstone.CS_ARCH_X86, capstone.CS_MODE_64)
    else:
        disassembler = capstone.Cs(capstone.CS_ARCH_ARM64, capstone.CS_MODE_ARM)
    disassembler.detail, page = True, None
    for instruction in disassembler.disasm(linked.code[section], section.address):
        last = instruction.operands[-1] if instruction.operands else None
        if instruction.mnemonic == "adrp":
            page = last.imm
        elif page is not None:
            yield page + (last.imm if instruction.mnemonic == "add" else last.mem.disp)
            page = None
        elif "rip" in instruction.op_str:
            yield instruction.address + instruction.size + instruction.disp
        elif instruction.mnemonic in ("b", "bl", "call", "jmp") and "0x" in instruction.op_str:
            yield last.imm


@pytest.mark.parametrize("arch", ["arm64", "arm64e", "x86_64"])
def test_every_kind_reaches_its_target(tmp_path, arch):
    path = assembled(tmp_path, arch)
    space = space_of(path.read_bytes())
    linked = link_code(space)
    at = addresses_in(path, linked)
    near, helper = at["_near"], at["_helper"]
    expected = [helper, at["_objc_msgSend$foo"]]
    if arch == "x86_64":
        local = space.macho.sections_named("__local")[0].address
        expected += [near + 32, near, near, near, near + 8, local, local]
    else:
        expected += [helper + 4] + [near + 32] * len(ARM64_ACCESSES)
    targets = list(iter_targets(space, linked))
    assert targets[:-3] == [*expected, at["_common"]]
    assert [linked.slots[t] for t in targets[-3:]] == [Import("_far"), near, Import("_thread")]
    table = linked.code[space.macho.sections_named("__more")[0]]
    assert struct.unpack("<iiQ", table) == (helper - near + 4, near - helper, near + 8)
    end = max(section.address + section.size for section in space.macho.sections)
    assert all(address > end and address % 16 == 0 for address in linked.imports)
    assert all(address > end and address % 8 == 0 for address in linked.slots)


@pytest.mark.parametrize("arch", ["arm64", "x86_64"])
def test_compiled_sends_refer_to_what_is_undefined(tmp_path, arch):
    path = built(tmp_path, arch, "a.m", SENDS)
    space = space_of(path.read_bytes())
    linked = link_code(space)
    reached = [linked.imports.get(t) or linked.slots.get(t) for t in iter_targets(space, linked)]
    names = {imported.symbol for imported in reached if imported}
    assert names == set(output_of("llvm-nm", "-u", path).split())


@pytest.mark.parametrize("arch", ["arm64", "x86_64"])
def test_damage_raises_only_format_errors(tmp_path, arch):
    sound = assembled(tmp_path, arch).read_bytes()
    text = space_of(sound).macho.sections[0]
    places = [*range(32, text.file_offset), *range(text.relocation_offset, len(sound))]
    generator, refused = random.Random(1), 0
    for _ in range(1500):
        data = bytearray(sound)
        for place in generator.sample(places, 2):
            data[place] = generator.randrange(256)
        try:
            link_code(space_of(data))
        except FormatError:
            refused += 1
    assert 100 < refused < 1400


def test_a_relocation_outside_its_section_is_refused(tmp_path):
    data = bytearray(assembled(tmp_path, "arm64").read_bytes())
    text = space_of(data).macho.sections[0]
    struct.pack_into("<I", data, text.relocation_offset, text.size - 3)
    with pytest.raises(FormatError, match="lies outside __text"):
        link_code(space_of(data))
