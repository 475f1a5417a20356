"""Receivers in Swift's code. They are found without symbols, so the compiler's can judge them."""

import random
import re
from collections import defaultdict
from pathlib import Path

import pytest
from demangle import demangle

import corpus
import machoscope
import toolchain
from support import bytes_of, output_of, patched, saved, tool

SOURCE = Path(__file__).with_name("Garage.s")
BODIES = "_accessor: ret\n_getter: ret\n"
FRAME = "stp x29, x30, [sp, #-16]!\nmov x29, sp\n{}\nldp x29, x30, [sp], #16\nret\n"
SEND = "\nbl _objc_msgSend$hash"
CAST = "adrp x1, class@PAGE\nadd x1, x1, class@PAGEOFF\nbl _swift_dynamicCastObjCClass"
OFFSET = "adrp x8, offsets@PAGE\nldr x8, [x8, offsets@PAGEOFF]\n"
BRIDGE = "bl _$s10Foundation3URLV19_bridgeToObjectiveCSo5NSURLCyF"


def garage_with(code, change=("", "")):
    """The code goes into the getter in Car's vtable, before a message to x0."""
    tool("clang"), tool("lld")
    text = SOURCE.read_text()
    assert BODIES in text and change[0] in text
    source = Path("Garage.s")
    bodies = "_accessor: " + FRAME.format("nop") + "_getter: " + FRAME.format(code + SEND)
    source.write_text(text.replace(BODIES, bodies).replace(*change))
    link = [*toolchain.dylib("@rpath/Garage"), "-undefined", "dynamic_lookup"]
    path = toolchain.build(Path("Garage"), [source], link=link)
    output_of("llvm-strip", "-x", path)
    return path


def receiver_after(*arguments):
    (send,) = machoscope.sends(garage_with(*arguments), selector="hash").sends
    return send.receiver and (send.kind.sign + send.receiver.class_name, send.receiver.evidence)


@pytest.mark.parametrize(
    ("code", "expected"),
    [
        ("mov x0, x20", ("-GRCar", "self")),
        ("add x0, x20, #8\nbl _swift_unknownObjectWeakLoadStrong", ("-GRCar", "ivar")),
        (OFFSET + "add x0, x1, x8\nbl _swift_weakLoadStrong", ("-GRCar", "ivar")),
        ("bl _accessor", ("+GRCar", "class-reference")),
        ("bl _accessor\nbl _swift_allocObject", ("-GRCar", "allocation")),
        ("mov x0, x20\nbl _swift_getObjectType", ("+GRCar", "self")),
        (CAST, ("-GRCar", "kind-check")),
        (BRIDGE, ("-NSURL", "return-type")),
        ("ldr x0, [x20, #16]", None),  # an Int
        ("nop", None),  # an argument
    ],
)
def test_a_receiver_in_a_stripped_method(code, expected):
    assert receiver_after(code) == expected


SHARED_ACCESSOR = """
.section __DATA,__objc_classrefs,regular,no_dead_strip
.p2align 3
reference: .quad _OBJC_CLASS_$_NSDate
.zerofill __DATA,__bss,cache,8,3
.text
_shared:
stp x20, x19, [sp, #-32]!
stp x29, x30, [sp, #16]
ldr x0, [x1]
cbnz x0, 1f
mov x19, x1
ldr x0, [x2]
bl _objc_opt_self
bl _swift_getObjCClassMetadata
stlr x0, [x19]
1: ldp x29, x30, [sp, #16]
ldp x20, x19, [sp], #32
ret
_accessor: """
ADDRESSES = "".join(
    f"adrp {register}, {name}@PAGE\nadd {register}, {register}, {name}@PAGEOFF\n"
    for register, name in (("x1", "cache"), ("x2", "reference"))
)


@pytest.mark.parametrize(
    ("change", "expected"),
    [
        (("", ""), ("+NSDate", "class-reference")),
        (("_objc_opt_self", "_objc_opt_new"), None),
        (("ldr x0, [x2]", "ldr x0, [x2, #8]"), None),
        (("stlr x0, [x19]", "stlr x20, [x19]"), None),
    ],
)
def test_the_accessor_that_an_optimized_build_shares_among_classes(change, expected):
    accessor = ("_accessor: ", SHARED_ACCESSOR.replace(*change))
    assert receiver_after(ADDRESSES + "bl _shared", accessor) == expected


def test_only_an_instance_method_has_an_object_for_self():
    assert receiver_after("mov x0, x20", ("12, 1, 0x12", "12, 1, 0x02")) is None


@pytest.mark.parametrize(
    ("mangled", "expected"),
    [
        ("So8NSStringC", "-NSString"),
        ("So8NSStringCSgSg", "-NSString"),
        ("SaySo8NSStringCG", None),  # an array
        ("So8NSStringC_So8NSStringCt", None),  # a tuple
        ("So8NSStringCm", None),  # the class itself
        ("So8NSObject_p", None),  # the protocol
    ],
)
def test_a_field_counts_if_it_is_one_object(mangled, expected):
    found = receiver_after("ldr x0, [x20, #16]", ('"Si"', f'"{mangled}"'))
    assert found == (expected and (expected, "ivar"))


def test_the_isa_is_no_field_whose_offset_is_still_to_be_set():
    assert receiver_after("ldr x0, [x20]", (".quad 8, 16", ".quad 0, 16")) is None


def test_damaged_metadata_ends_in_an_answer():
    path = garage_with("add x0, x20, #8\nbl _swift_unknownObjectWeakLoadStrong")
    prefixes = ("__swift", "__const")
    sections = [s for s in bytes_of(path).macho.sections if s.name.startswith(prefixes)]
    receivers = set()
    for seed in range(150):
        chance = random.Random(seed)
        section = chance.choice(sections)
        offset = section.file_offset + chance.randrange(section.size // 4) * 4
        word = chance.choice((0, -1, -4, 0x7FFFFFF0, chance.randrange(-200, 200)))
        saved("mutant", patched(path, offset, word.to_bytes(4, "little", signed=True)))
        (send,) = machoscope.sends("mutant").sends
        receivers.add(send.receiver and send.receiver.class_name)
    assert receivers == {"GRCar", None}


@pytest.fixture(scope="module")
def sentry():
    binary = corpus.sentry() / "Sentry"
    (image,) = machoscope.load(binary).images
    symbols = defaultdict(list)
    for address, name in re.findall(r"^(\w+) \w _(\$s\S+)", output_of("llvm-nm", binary), re.M):
        symbols[int(address, 16)].append(re.sub(r"\((\S+) in _\w+\)", r"\1", demangle(name)))
    return image, symbols, {each.objc_name: each.name for each in image.swift_types}


@pytest.mark.corpus
def test_real_methods_belong_to_the_class_that_their_symbols_name(sentry):
    image, symbols, swift_names = sentry
    objects = image.swift_objects()
    for address, owners in objects.methods.items():
        of_instances = [name for name in symbols[address] if not name.startswith("static ")]
        for owner in owners:
            assert any(f"{swift_names[owner]}." in name for name in of_instances), owner
    for address, (owner,) in objects.accessors.items():
        assert f"type metadata accessor for {swift_names[owner]}" in symbols[address]
    assert (len(objects.methods) > 100, len(objects.accessors) > 50) == (True, True)


@pytest.mark.corpus
def test_real_fields_have_the_class_that_their_symbols_name(sentry):
    image, symbols, swift_names = sentry
    listing = "\n".join(name for names in symbols.values() for name in names)
    stated = dict(re.findall(r"^direct field offset for (\S+) : (.+)", listing, re.M))
    compared = 0
    for owner, fields in image.swift_objects().fields.items():
        for field, name in fields.items():
            spelled = stated.get(f"{swift_names[owner]}.{field}")
            if spelled and not name.startswith("_$s"):
                assert spelled.rstrip("?") == swift_names.get(name, f"__C.{name}")
                compared += 1
    assert compared > 50


@pytest.mark.corpus
def test_no_send_in_shipped_swift_code_fails():
    sends = machoscope.sends(corpus.sentry(), sender="_$s*").sends
    assert [send for send in sends if send.verdict == "unrecognized" and not send.guarded] == []
    assert sum(send.receiver is not None for send in sends) > len(sends) / 2
