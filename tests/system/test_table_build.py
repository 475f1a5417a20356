"""The tables of system classes match their sources, and say what Apple's documentation says."""

import os
import shutil
import subprocess
import sys
import zlib
from collections import namedtuple
from functools import cache

import pytest

from machoscope.loading.apple import table as reader
from support import ROOT, need

TABLES = ROOT / "machoscope" / "loading" / "apple" / "tables"
BOTH = pytest.mark.parametrize("platform", ["ios", "macos"])

Block = namedtuple("Block", "superclass framework introduced protocols members")
Member = namedtuple("Member", "types introduced flags framework elements")


@cache
def table(platform):
    blocks, members = {}, None
    for line in (TABLES / f"{platform}.txt").read_text(encoding="utf-8").splitlines()[1:]:
        name, *fields = line.split("\t")
        fields += [""] * (5 - len(fields))
        if name[0] in "@<":
            members = {}
            blocks[name] = Block(*fields[:3], fields[3].split(","), members)
        else:
            members[name] = Member(*fields)
    return blocks


def member(platform, owner, selector):
    return table(platform)[owner].members[selector]


@pytest.mark.corpus
def test_the_tables_are_what_the_pinned_packages_give():
    if not os.environ.get("MACHOSCOPE_TEST_CORPUS"):
        pytest.skip("downloads; set MACHOSCOPE_TEST_CORPUS=1")
    need(shutil.which("npm"), "npm")
    command = [sys.executable, ROOT / "tables" / "build.py", "--check"]
    ran = subprocess.run(command, capture_output=True, text=True)
    need("cannot download" not in ran.stderr, f"the pinned packages: {ran.stderr}")
    assert (ran.returncode, ran.stderr) == (0, "")


@BOTH
def test_the_layout(platform):
    data = (TABLES / f"{platform}.txt").read_bytes()
    assert data.startswith(f"# machoscope-system-table 1 {platform} 26.2\n@".encode())
    assert data.endswith(b"\n") and b"\r" not in data and b"\t\n" not in data
    assert len(zlib.compress(data)) < 950_000
    blocks = table(platform)
    assert list(blocks) == sorted(blocks, key=lambda name: (name[0] == "<", name))
    for block in blocks.values():
        assert list(block.members) == sorted(block.members)
        assert not block.superclass or "@" + block.superclass in blocks
        assert all("<" + name in blocks for name in block.protocols if name)


@BOTH
def test_a_variadic_method_keeps_its_argument(platform):
    found = member(platform, "@NSString", "+stringWithFormat:")
    assert (found.types, found.flags) == ('@"instancetype"@:@"NSString"', "v")


@BOTH
def test_bool_is_b(platform):
    assert member(platform, "@NSString", "-hasPrefix:").types == 'B@:@"NSString"'


@BOTH
def test_types_have_no_offsets_and_guess_no_class(platform):
    assert member(platform, "@NSArray", "-objectAtIndex:").types == "@@:Q"
    assert member(platform, "@CALayer", "-bounds").types == "{CGRect}@:"
    assert member(platform, "@NSURLSession", "-dataTaskWithURL:completionHandler:").types == (
        '@"NSURLSessionDataTask"@:@"NSURL"@?<v@?@"NSData"@"NSURLResponse"@"NSError">'
    )


@BOTH
def test_protocols_have_the_names_of_the_runtime(platform):
    assert {"<NSObject", "<MLComputeDeviceProtocol"} <= table(platform).keys()
    assert "<NSObjectProtocol" not in table(platform)
    assert "NSObject" in table(platform)["@NSObject"].protocols


@BOTH
def test_selectors_with_one_javascript_name_are_both_there(platform):
    for selector in ("-setVertexBuffer:offset:atIndex:", "-setVertexBufferOffset:atIndex:"):
        assert member(platform, "<MTLRenderCommandEncoder", selector).flags == ""
    for selector in ("-close", "-close:"):
        assert member("macos", "@NSDrawer", selector).flags == ""


def test_a_method_does_not_turn_into_a_subclass_property():
    assert member("macos", "@NSView", "-autoscroll:").types == 'B@:@"NSEvent"'
    assert "-isAutoscroll" not in table("macos")["@NSView"].members
    assert "-isAutoscroll" in table("macos")["@NSMatrix"].members


def test_protocols_that_categories_adopt():
    assert "NSItemProviderReading" in table("ios")["@NSString"].protocols
    assert "NSPasteboardWriting" in table("macos")["@NSString"].protocols


@BOTH
def test_protocol_methods_are_optional_or_required(platform):
    assert member(platform, "<NSCoding", "-initWithCoder:").flags == ""
    assert member(platform, "<NSCacheDelegate", "-cache:willEvictObject:").flags == "o"


@BOTH
def test_the_roots_have_their_unavailable_members(platform):
    for root in ("@NSObject", "@NSProxy"):
        assert member(platform, root, "-allowsWeakReference").flags == ""


@BOTH
def test_informal_protocols_are_told_from_real_categories(platform):
    assert member(platform, "@NSObject", "-fileManager:willProcessPath:").flags == "p"
    for selector in ("-valueForKey:", "-awakeFromNib", "-init"):
        assert member(platform, "@NSObject", selector).flags == ""


def test_categories_name_their_framework():
    assert member("ios", "@NSObject", "-accessibilityLabel")[2:4] == ("", "UIKit")
    assert member("macos", "@NSObject", "-className")[2:4] == ("", "Foundation")
    assert member("macos", "@NSString", "-sizeWithAttributes:").framework == "AppKit"


def test_only_initializers_return_instancetype():
    found = member(
        "ios", "<UIViewControllerContextTransitioning", "-initialFrameForViewController:"
    )
    assert found.types == '{CGRect}@:@"UIViewController"'


def test_versions():
    assert table("ios")["@UIScene"][:3] == ("UIResponder", "UIKit", "13.0")
    assert table("ios")["@UIEvent"][:3] == ("NSObject", "UIKit", "2.0")
    assert member("ios", "@UIView", "-safeAreaInsets").introduced == "11.0"
    assert member("macos", "@NSView", "-safeAreaInsets").introduced == "11.0"


def test_nothing_of_nativescript_is_there():
    assert "+atob:" not in table("ios")["@NSString"].members
    assert b"tns_" not in (TABLES / "ios.txt").read_bytes()


@BOTH
@pytest.mark.parametrize("searches", [0, 1000], ids=["by the index", "by a search"])
def test_a_selector_is_found_in_each_block_that_lists_it(monkeypatch, platform, searches):
    monkeypatch.setattr(reader, "_SEARCHES_WORTH_AN_INDEX", searches)
    blocks, read = table(platform), reader.Table((TABLES / f"{platform}.txt").read_bytes())
    listed = [signed for block in blocks.values() for signed in block.members]
    for signed in (*listed[::4000], listed[-1], "-count", "-coun", "-", "+count:"):
        expected = [(key[1:], key[0] == "@") for key in blocks if signed in blocks[key].members]
        assert list(read.declarers(signed)) == expected
