"""Which libraries a program loads, and in what order, by dyld's rules."""

import struct
from pathlib import Path

import pytest

import machoscope
from support import compiled, runtime_of, saved
from toolchain import dylib

LC_LOAD_DYLIB, LC_LOAD_UPWARD_DYLIB = 0xC, 0x80000023
DYLIB_COMMAND_SIZE = 24


def class_with_load(name):
    return f"@interface {name} : NSObject @end @implementation {name} + (void)load {{}} @end\n"


def library(path, class_name, *link, install_name=None):
    name = dylib(install_name or f"@loader_path/{Path(path).name}")
    return compiled(path, class_with_load(class_name), link=[*name, *link])


def executable(path, *link):
    return compiled(path, class_with_load("App") + "int main() {}", link=link)


def make_upward(path, install_name):
    """Turn a link into an upward one, which lld cannot write."""
    data = bytearray(path.read_bytes())
    command = data.index(install_name.encode() + b"\0") - DYLIB_COMMAND_SIZE
    assert struct.unpack_from("<I", data, command) == (LC_LOAD_DYLIB,)
    struct.pack_into("<I", data, command, LC_LOAD_UPWARD_DYLIB)
    path.write_bytes(data)


def class_names(images):
    """Each image here has one class, which tells it from another file of the same name."""
    return [cls.name for image in images for cls in image.classes]


def load_calls(*paths):
    return [str(call) for call in runtime_of(*paths).load_order()]


def linked_class(program, loader, install_name):
    """The class of the library that `install_name` leads to from the image called `loader`."""
    (image,) = (image for image in program.images if image.name == loader)
    (name,) = class_names([program.libraries[image][install_name]])
    return name


@pytest.fixture
def tree():
    """App links A then B; A links A1 then A2; A1 links Deep; B links B1."""
    a1 = library("root/a1.dylib", "A1", library("root/deep.dylib", "Deep"))
    a = library("root/a.dylib", "A", a1, library("root/a2.dylib", "A2"))
    b = library("root/b.dylib", "B", library("root/b1.dylib", "B1"))
    executable("root/app", a, b)
    return "root"


def test_an_images_own_libraries_load_first_and_then_those_of_each_in_turn(tree):
    images = machoscope.load(tree).images
    assert class_names(images) == ["App", "A", "B", "A1", "A2", "Deep", "B1"]


def test_load_methods_run_from_the_bottom_up_in_link_order(tree):
    order = ["Deep", "A1", "A2", "A", "B1", "B", "App"]
    assert load_calls(tree) == [f"+[{name} load]" for name in order]


def test_a_shared_library_loads_once_where_it_is_first_needed():
    shared = library("root/shared.dylib", "Shared")
    a = library("root/a.dylib", "A", shared)
    b = library("root/b.dylib", "B", library("root/b1.dylib", "B1"), shared)
    executable("root/app", a, b)
    assert class_names(machoscope.load("root").images) == ["App", "A", "B", "Shared", "B1"]


LEAF = "@rpath/leaf.dylib"


def leaf_with_decoy(folder, decoy_folder):
    """Two libraries of one install name.

    Where no rpath leads to a library, the one nearest to its loader is taken. So the decoy goes
    beside the loader, and only an rpath can choose the other.
    """
    library(f"{decoy_folder}/leaf.dylib", "Decoy", install_name=LEAF)
    return library(f"{folder}/leaf.dylib", "Wanted", install_name=LEAF)


def app_with_plugin(*link):
    leaf = leaf_with_decoy("Host.app/Frameworks", "Host.app/PlugIns")
    compiled("Host.app/PlugIns/plugin", "", link=["-bundle", leaf])
    executable("Host.app/Host", *link)
    return machoscope.load("Host.app")


def test_without_an_rpath_the_decoy_is_taken():
    assert linked_class(app_with_plugin(), "plugin", LEAF) == "Decoy"


@pytest.mark.parametrize("anchor", ["@executable_path", "@loader_path"])
def test_a_plugin_inherits_the_rpaths_of_the_executable(anchor):
    program = app_with_plugin("-rpath", f"{anchor}/Frameworks")
    assert [image.name for image in program.batches[0]] == ["Host"]
    assert linked_class(program, "plugin", LEAF) == "Wanted"


def test_a_library_inherits_the_rpaths_of_every_image_that_led_to_it():
    """`@loader_path` in an rpath means the folder of the image that holds the rpath."""
    leaf = leaf_with_decoy("root/outer/private", "root/inner")
    inner = library("root/inner/inner.dylib", "Inner", leaf)
    middle = library(
        "root/inner/middle.dylib",
        "Middle",
        inner,
        install_name="@loader_path/../inner/middle.dylib",
    )
    outer = library(
        "root/outer/outer.dylib",
        "Outer",
        middle,
        *("-rpath", "@loader_path/private"),
        install_name="@executable_path/outer/outer.dylib",
    )
    executable("root/app", outer)
    assert linked_class(machoscope.load("root"), "inner.dylib", LEAF) == "Wanted"


def test_a_librarys_own_rpaths_come_before_inherited_ones():
    leaf = leaf_with_decoy("root/private", "root")
    kit = library("root/kit.dylib", "Kit", leaf, "-rpath", "@loader_path/private")
    executable("root/app", kit, "-rpath", "@executable_path")
    assert linked_class(machoscope.load("root"), "kit.dylib", LEAF) == "Wanted"


def test_a_library_does_not_inherit_the_rpaths_of_a_sibling():
    leaf = leaf_with_decoy("root/Frameworks", "root")
    sibling = library("root/sibling.dylib", "Sibling", "-rpath", "@loader_path")
    kit = library("root/kit.dylib", "Kit", leaf)
    executable("root/app", sibling, kit, "-rpath", "@executable_path/Frameworks")
    assert linked_class(machoscope.load("root"), "kit.dylib", LEAF) == "Wanted"


def test_an_upward_link_does_not_put_its_target_first():
    """Core and Kit link each other, and the app reaches Core first."""
    kit = library("root/kit.dylib", "Kit", library("root/core.dylib", "Core"))
    core = library("root/core.dylib", "Core", kit)
    executable("root/app", core, kit)
    make_upward(core, "@loader_path/kit.dylib")
    assert load_calls("root") == ["+[Core load]", "+[Kit load]", "+[App load]"]
    assert machoscope.load("root").diagnostics == []


def test_a_library_that_is_only_linked_upward_is_loaded_and_initialized_last():
    core = library("root/core.dylib", "Core", library("root/kit.dylib", "Kit"))
    executable("root/app", core)
    assert load_calls("root") == ["+[Kit load]", "+[Core load]", "+[App load]"]
    make_upward(core, "@loader_path/kit.dylib")
    assert class_names(machoscope.load("root").batches[0]) == ["App", "Core", "Kit"]
    assert load_calls("root") == ["+[Core load]", "+[App load]", "+[Kit load]"]


# The name of the second outside folder starts with the sysroot's own.
PLACES = pytest.mark.parametrize(
    ("folder", "is_inside"), [("sys/opt", True), ("outside", False), ("sys-old", False)]
)


@pytest.fixture
def sysroot():
    Path("sys/usr/lib").mkdir(parents=True)
    return Path("sys")


def system_classes(app, sysroot):
    return class_names(machoscope.load(app, sysroot=sysroot).system_images)


@PLACES
def test_dots_in_an_install_name_are_followed_only_inside_the_sysroot(sysroot, folder, is_inside):
    name = f"/usr/lib/../../../{folder}/libx.dylib"
    app = executable("app", library(f"{folder}/libx.dylib", "X", install_name=name))
    assert system_classes(app, sysroot) == (["X"] if is_inside else [])


@PLACES
def test_a_link_to_a_file_is_followed_only_inside_the_sysroot(sysroot, folder, is_inside):
    real = library(f"{folder}/libx.dylib", "X", install_name="/usr/lib/libx.dylib")
    (sysroot / "usr/lib/libx.dylib").symlink_to(real.resolve())
    assert system_classes(executable("app", real), sysroot) == (["X"] if is_inside else [])


@PLACES
def test_a_link_to_a_folder_is_followed_only_inside_the_sysroot(sysroot, folder, is_inside):
    real = library(f"{folder}/libx.dylib", "X", install_name="/usr/lib/more/libx.dylib")
    (sysroot / "usr/lib/more").symlink_to(f"../../../{folder}")
    assert system_classes(executable("app", real), sysroot) == (["X"] if is_inside else [])


@PLACES
def test_a_link_to_a_text_stub_is_followed_only_inside_the_sysroot(sysroot, folder, is_inside):
    name = "/usr/lib/libx.dylib"
    stub = saved(f"{folder}/libx.tbd", f"--- !tapi-tbd\ntbd-version: 4\ninstall-name: {name}\n")
    (sysroot / "usr/lib/libx.tbd").symlink_to(stub.resolve())
    app = executable("app", library("build/libx.dylib", "X", install_name=name))
    stubs = machoscope.load(app, sysroot=sysroot).stubs
    assert [one.install_name for one in stubs] == ([name] if is_inside else [])
