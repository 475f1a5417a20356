"""Which images a process gets, and in what order the runtime learns of them."""

import struct
from pathlib import Path

import pytest

import machoscope
from support import compiled, implemented, refusal, run, runtime_of, saved, with_commands
from toolchain import dylib

MAIN = "int main(void) { return 0; }"
CORE = "@interface Core : NSObject @end "
BESIDE = ("-rpath", "@executable_path")


def names(program):
    return [image.name for image in program.images]


@pytest.mark.parametrize("host", ["A.app/A", "A.app/libA.dylib"])
def test_a_loaded_library_is_taken_before_a_nested_copy(host):
    core = compiled(
        "A.app/Core", implemented("Core", "- (void)fresh {}"), link=dylib("@rpath/Core")
    )
    compiled(
        "A.app/Nested/Core", implemented("Core", "- (void)stale {}"), link=dylib("@rpath/Core")
    )
    link = [*dylib("@rpath/Kit"), core, "-rpath", "@loader_path/Nested"]
    kit = compiled("A.app/Kit", CORE + implemented("Sub", parent="Core"), link=link)
    kind = dylib("@rpath/libA.dylib") if host.endswith("dylib") else []
    compiled(host, MAIN, link=[*kind, core, kit, "-rpath", "@loader_path"])
    assert runtime_of("A.app").resolve("Sub", "fresh").verdict == "found"
    main, spare = machoscope.load_all("A.app")
    assert (names(main)[1:], spare.images[0].path) == (["Core", "Kit"], "A.app/Nested/Core")
    assert machoscope.check("A.app").findings == []


@pytest.mark.parametrize(
    ("rpath", "verdict"),
    [
        ("/Library/Frameworks", "found"),
        ("@executable_path/../Shared", "found"),
        ("@executable_path/Frameworks", "external"),
        ("/usr/lib/swift", "external"),
    ],
)
def test_a_library_is_missing_only_if_every_place_for_it_was_seen(rpath, verdict):
    core = compiled("outside/Core", implemented("Core"), link=dylib("@rpath/Core"))
    source = CORE + implemented("Sub", "- (void)own {}", "Core") + MAIN
    compiled("A.app/A", source, link=["-weak_library", core, "-rpath", rpath])
    assert runtime_of("A.app").resolve("Sub", "own").verdict == verdict


@pytest.mark.parametrize(
    ("flags", "verdict"), [(["-flat_namespace"], "found"), ([], "unrecognized")]
)
def test_a_flat_bind_takes_the_first_image_that_exports_the_class(flags, verdict):
    source = implemented("Base") + implemented("Kid", parent="Base")
    library = compiled("P/lib", source, link=[*dylib("@rpath/lib"), *flags])
    compiled("P/host", implemented("Base", "- (void)inHost {}") + MAIN, link=[library, *BESIDE])
    for given in ("P", saved("dump.json", run("dump", "P").out)):
        assert runtime_of(given).resolve("Kid", "inHost").verdict == verdict
    assert runtime_of(library).resolve("Kid", "inHost").verdict == "unrecognized"


def use_of(name, flags):
    """A dylib_use_command."""
    return struct.pack("<7I", 0xC, 48, 28, 0x1A741800, 0, 0, flags) + name.encode().ljust(20, b"\0")


@pytest.mark.parametrize(
    ("flags", "at_launch", "winner"), [(0, 1, "App"), (8, 0, "Late"), (9, 0, "Late")]
)
def test_a_delayed_library_comes_after_launch(flags, at_launch, winner):
    category = "@implementation NSObject (%s) - (void)who {} %s @end "
    compiled("P/late", category % ("Late", "+ (void)load {}"), link=dylib("@rpath/late"))
    app = compiled("P/app", category % ("App", "") + MAIN, link=[*BESIDE, "-headerpad", "0x1000"])
    with_commands(app, lambda commands: [*commands, use_of("@rpath/late", flags)])
    rules = [finding.rule for finding in machoscope.check("P").findings]
    assert rules.count("load-method") == at_launch
    assert runtime_of("P").resolve("NSObject", "who").implementation.category == winner
    assert len(runtime_of("P").load_order()) == 1


def test_the_load_of_a_plugin_is_not_part_of_launch():
    compiled("A.app/A", MAIN, link=())
    compiled("A.app/PlugIns/p.bundle/p", implemented("P", "+ (void)load {}"), link=["-bundle"])
    assert machoscope.check("A.app").findings == []


def test_the_first_registered_protocol_is_kept_and_each_adopter_is_held_to_its_own():
    adopter = "@interface {0} : NSObject <Job> @end @implementation {0} {1} @end "
    old = "@protocol Job - (void)one; @end " + adopter.format("Old", "- (void)one {}")
    library = compiled("P/lib", old, link=dylib("@rpath/lib"))
    new = "@protocol Extra @end @protocol Job <Extra> - (void)one; - (void)two; @end "
    compiled("P/app", new + adopter.format("New", "- (void)one {}") + MAIN, link=[library, *BESIDE])
    assert [(f.class_name, f.selector) for f in machoscope.check("P").findings] == [("New", "two")]
    assert runtime_of("P").conforms_to_protocol("New", "Extra") is False
    assert run("show", "P", "Job").out.count("protocol Job") == 2


def test_a_debug_build_is_read_with_the_library_that_holds_its_code():
    link = dylib("@rpath/Shop.debug.dylib")
    library = compiled(
        "Shop.app/Shop.debug.dylib", implemented("Lamp", "- (void)glow {}"), link=link
    )
    stub = compiled("Shop.app/Shop", MAIN, link=[library, *BESIDE])
    ran = run("resolve", stub, "Lamp", "glow")
    assert (ran.code, "debug build" in ran.err) == (0, True)
    assert names(machoscope.load(stub, library)) == ["Shop", "Shop.debug.dylib"]
    library.unlink()
    assert "not given: Shop.debug.dylib" in refusal("resolve", stub, "Lamp", "glow")


@pytest.mark.parametrize("option", ["-o", "--write-baseline"])
def test_check_replaces_nothing_that_it_reads(option):
    core = compiled(
        "sys/usr/lib/libcore.dylib", implemented("Core"), link=dylib("/usr/lib/libcore.dylib")
    )
    app = compiled("A.app/A", MAIN, link=[core])
    read = [core, app, compiled("more.dylib", ""), saved("A.app/Frameworks/K.framework/K", "")]
    read.append(saved("sdk.json", '{"schema_version": 1, "frameworks": []}'))
    for path in read:
        before = Path(path).read_bytes()
        inputs = ["A.app", "--with", "more.dylib", "--sdk", "sdk.json", "--sysroot", "sys"]
        assert "also an input" in refusal("check", *inputs, option, path)
        assert Path(path).read_bytes() == before
