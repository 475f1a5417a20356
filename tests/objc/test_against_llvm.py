import re
from collections import Counter

import pytest

import machoscope
from support import ALL_FORMS, SAMPLES, form, output_of, run


@pytest.mark.parametrize("name", sorted(set(ALL_FORMS) - {"stripped", "fat"}))
def test_implementations_are_where_llvm_nm_puts_them(name):
    listed = re.findall(r"^(\w+) [tT] ([-+]\[.*\])$", output_of("llvm-nm", form(name)), re.M)
    (image,) = machoscope.load(form(name)).images
    owners = [(c.name, c) for c in image.classes] + [(c.full_name, c) for c in image.categories]
    thumb_bit = int(image.arch == "armv7")
    ours = {
        f"{sign}[{title} {method.selector}]": method.imp - thumb_bit
        for title, owner in owners
        for sign, methods in (("-", owner.instance_methods), ("+", owner.class_methods))
        for method in methods
    }
    assert len(ours) > 20
    assert ours == {symbol: int(address, 16) for address, symbol in listed}


# llvm-objdump prints no names for chained fixups, so only bind opcodes and objects compare.
@pytest.mark.parametrize(
    "path",
    [*map(form, ("opcodes", "x86_64", "armv7", "i386")), SAMPLES / "forms/libschool.a"],
    ids=lambda p: p.stem,
)
def test_fields_are_those_of_llvm_objdump(path):
    program = machoscope.load(path)
    text = output_of(
        "llvm-objdump", "--macho", "--objc-meta-data", f"--arch={program.images[0].arch}", path
    )
    classes = program.classes
    sizes = re.findall(r"flags (0x\w+).*\n\s+instanceStart (\d+)\n\s+instanceSize (\d+)", text)
    assert Counter((int(a, 16), int(b), int(c)) for a, b, c in sizes) >= Counter(
        (part.flags, part.instance_start, part.instance_size)
        for cls in classes
        for part in (cls, cls.metaclass)
    )
    ivars = re.findall(
        r"offset .* (\d+)\n\s+name .* (\S+)\n\s+type .* (\S+)\n.*\n\s+size (\d+)", text
    )
    # It reads 8 bytes for an ivar's offset, where arm64 stores 4.
    assert {(int(offset) % (1 << 32), *rest) for offset, *rest in ivars} == {
        (v.offset, v.name, v.type, str(v.size)) for cls in classes for v in cls.ivars
    }
    methods = set(re.findall(r"name .* (\S+)\n\s+types .* (\S+)\n", text))
    assert methods >= {
        (m.selector, m.types)
        for cls in classes
        for m in (*cls.instance_methods, *cls.class_methods)
    }
    properties = set(re.findall(r"name .* (\S+)\n\s*attributes .* (\S+)\n", text))
    assert properties >= {(p.name, p.attributes) for cls in classes for p in cls.properties}


@pytest.mark.parametrize("name", ALL_FORMS)
def test_a_list_read_at_once_equals_one_read_entry_by_entry(name, monkeypatch):
    at_once = run("dump", form(name), "--no-cache")
    monkeypatch.setattr("machoscope.formats.objc.lists.READERS", {})
    assert run("dump", form(name), "--no-cache") == at_once
