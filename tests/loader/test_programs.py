import json
import shutil
from pathlib import Path

import pytest

import machoscope
from support import APP, SUITE, compiled, refusal, run, runtime_of, saved
from toolchain import OPCODES, Target, dylib

BASE = SUITE / "Frameworks/Base.framework/Base"
PARENT = "@interface Parent : NSObject @end "
CHILD = PARENT + "@interface Child : Parent @end @implementation Child @end int main(){}"


def parent_library(path, install_name, selector="inherited", link=()):
    source = PARENT + f"@implementation Parent - (void){selector} {{}} @end"
    return compiled(path, source, link=[*dylib(install_name), *link])


def test_images_come_in_load_order_and_an_extension_is_its_own_program():
    programs = [[image.name for image in p.images] for p in machoscope.load_all(SUITE)]
    assert programs == [["Suite", "Kit", "Base"], ["Share", "Base"]]
    assert runtime_of(SUITE).resolve("Circle", "share").verdict == "unrecognized"


def test_categories_across_images():
    runtime = runtime_of(SUITE)
    assert str(runtime.resolve("Circle", "draw").implementation) == "-[Shape(Kit) draw]"
    assert str(runtime.resolve("Circle", "describe").implementation) == "-[Shape(App) describe]"


def test_two_classes_of_one_name_stay_two():
    runtime = runtime_of(SUITE)
    verdicts = {
        (cls, selector): runtime.resolve(cls, selector).verdict.lands
        for cls in ("BaseLogger", "KitLogger")
        for selector in ("logBase", "logKit")
    }
    assert [pair for pair, lands in verdicts.items() if lands] == [
        ("BaseLogger", "logBase"),
        ("KitLogger", "logKit"),
    ]
    assert "another is in" in runtime.resolve("Logger", "logBase").notes[0]
    assert runtime.resolve("Logger", "logKit", image="Kit").verdict == "found"


def test_a_missing_weak_superclass_disables_the_class():
    result = runtime_of(SUITE).resolve("Gadget", "spin")
    assert (result.implementation, result.external.class_name) == (None, "Novelty")
    assert "nil" in result.reason


def test_ivars_slide_past_a_superclass_that_grew():
    (circle,) = run("show", SUITE, "Circle", "--image", "Suite", "--json").json["images"][0][
        "classes"
    ]
    assert circle["ivar_slide"] == {"distance": 24, "instance_size": 40, "provisional": False}


def test_a_lone_file_loads_alone_and_says_what_to_add():
    ran = run("resolve", SUITE / "Suite", "Circle", "erase")
    assert (ran.code, "add Base with --with" in ran.out) == (3, True)
    assert run("resolve", SUITE / "Suite", "Circle", "erase", "--with", BASE).code == 0


@pytest.mark.parametrize("prefix", ["@rpath", "@loader_path/../lib", "@executable_path/../lib"])
def test_the_search_path_decides_between_libraries_of_one_name(prefix):
    library = parent_library("root/lib/libp.dylib", f"{prefix}/libp.dylib")
    parent_library("root/bin/libp.dylib", f"{prefix}/libp.dylib", "decoy")
    compiled("root/bin/tool", CHILD, link=[library, "-rpath", "@loader_path/../lib"])
    assert runtime_of("root").resolve("Child", "inherited").verdict == "found"


def test_a_reexported_class_is_found_in_the_sysroot_but_not_listed():
    inner = parent_library("sys/usr/lib/libinner.dylib", "/usr/lib/libinner.dylib")
    link = [*dylib("/usr/lib/libouter.dylib"), "-reexport_library", inner]
    outer = compiled("sys/usr/lib/libouter.dylib", "", link=link)
    app = compiled("app", CHILD, link=[outer, "-syslibroot", "sys", "-no_implicit_dylibs"])
    runtime = runtime_of(app, sysroot="sys")
    assert runtime.program.find_class("Child").superclass.library == "/usr/lib/libouter.dylib"
    assert Path(runtime.resolve("Child", "inherited").implementation.image).name == inner.name
    assert [cls.name for cls in runtime.program.classes] == ["Child"]


def test_a_library_that_an_app_lacks_is_named():
    shutil.copytree(SUITE, "Suite.app")
    shutil.rmtree("Suite.app/Frameworks/Base.framework")
    assert "would not launch" in runtime_of("Suite.app").resolve("Circle", "erase").external.reason


UIKIT = "/System/Library/Frameworks/UIKit.framework/UIKit"
STUBS = {
    3: f"""--- !tapi-tbd-v3
archs: [arm64]
install-name: {UIKIT}
exports: [{{archs: [arm64], re-exports: [/UIKitCore]}}]
--- !tapi-tbd-v3
archs: [arm64]
install-name: /UIKitCore
exports: [{{archs: [arm64], objc-classes: [UIView]}}]
""",
    4: f"""--- !tapi-tbd
tbd-version: 4
install-name: {UIKIT}
reexported-libraries: [{{targets: [arm64-ios], libraries: [/UIKitCore]}}]
--- !tapi-tbd
tbd-version: 4
install-name: /UIKitCore
exports: [{{targets: [arm64-ios], objc-classes: [UIView]}}]
""",
    5: json.dumps(
        {
            "tapi_tbd_version": 5,
            "main_library": {
                "install_names": [{"name": UIKIT}],
                "reexported_libraries": [{"names": ["/UIKitCore"]}],
            },
            "libraries": [
                {
                    "install_names": [{"name": "/UIKitCore"}],
                    "exported_symbols": [{"data": {"objc_class": ["UIView"]}}],
                }
            ],
        }
    ),
}


@pytest.mark.parametrize("version", STUBS)
def test_a_text_stub_tells_which_library_exports_a_class(version):
    stub = saved("UIKit.tbd", STUBS[version])
    assert runtime_of(APP, stub).resolve("LGView", "frame").external.library == "/UIKitCore"
    assert "give it with --with" in refusal("classes", stub)


def test_the_library_to_add_is_the_reexported_one():
    inner = parent_library("libinner.dylib", "@loader_path/libinner.dylib")
    outer = compiled(
        "libouter.dylib", "", link=[*dylib("@rpath/libouter.dylib"), "-reexport_library", inner]
    )
    app = compiled("app", CHILD, link=[outer])
    assert "add libinner.dylib" in run("resolve", app, "Child", "inherited", "--with", outer).out


def test_a_miss_mentions_a_file_that_was_given_but_is_another_program():
    assert (
        "not part of this program"
        in run(
            "resolve",
            SUITE / "Suite",
            "Circle",
            "erase",
            "--with",
            compiled(
                "intel.dylib",
                "@interface Shape : NSObject @end @implementation Shape @end",
                Target("x86_64", link_flags=OPCODES),
            ),
        ).out
    )
