import json
from pathlib import Path

import pytest

from support import APP, SAMPLES, need, refusal, run, runtime_of, saved, tool

UIKIT = """
#import "runtime.h"
@class Elsewhere;
@protocol Drawing
- (void)draw;
@property int depth;
@optional
- (void)blink;
@end
@interface UIView (Geometry) <Drawing>
@property(getter=isHidden) BOOL hidden;
+ (void)animate;
- (void)gone __attribute__((unavailable));
@end
"""


def describe(*arguments):
    tool("clang")
    return run("sdk", *arguments, "-I", SAMPLES / "sdk", "-o", "sdk.json")


@pytest.fixture
def uikit():
    saved("iPhoneOS17.0.sdk/System/Library/Frameworks/UIKit.framework/Headers/UIKit.h", UIKIT)
    assert describe("UIKit", "--sysroot", "iPhoneOS17.0.sdk").code == 0
    return "sdk.json"


def test_a_search_continues_through_declared_classes(uikit):
    runtime = runtime_of(APP, sdks=[uikit])
    declared = ["isHidden", "setHidden:", "+animate", "draw", "setDepth:", "lg_log", "init"]
    absent = ["hidden", "animate", "blink", "gone"]
    assert [s for s in declared + absent if runtime.resolve("LGView", s).verdict.lands] == declared
    miss = runtime.resolve("LGView", "blink")
    assert miss.verdict == "unrecognized"
    assert any("omit private methods" in text for text in miss.assumptions)


def test_the_config_names_the_file(uikit):
    saved("machoscope.toml", f'sdk = "{uikit}"')
    assert "declared by UIKit" in run("resolve", APP, "LGView", "isHidden").out


def test_a_class_whose_superclass_is_undeclared_is_no_root():
    ran = describe(saved("Kit/a.h", "@interface UIView : UIResponder - (void)a; @end"))
    assert (ran.code, "UIResponder" in ran.err) == (3, True)
    assert (
        runtime_of(APP, sdks=["sdk.json"]).resolve("LGView", "b").external.class_name
        == "UIResponder"
    )


def test_a_failure_leaves_the_old_file():
    saved("sdk.json", "old")
    ran = describe(saved("a.h", "#import <Lost/Lost.h>"))
    assert (ran.code, "Lost/Lost.h" in ran.err, Path("sdk.json").read_text()) == (2, True, "old")


def test_a_stored_file_of_version_1_opens_and_a_newer_one_is_refused():
    stored = {
        "format": "machoscope-sdk",
        "schema_version": 1,
        "frameworks": [
            {"name": "UIKit", "classes": [{"name": "UIView", "instance_methods": ["a"]}]}
        ],
    }
    assert (
        run("resolve", APP, "LGView", "a", "--sdk", saved("v1.json", json.dumps(stored))).code == 0
    )
    newer = saved("v9.json", json.dumps(stored | {"schema_version": 9}))
    assert "upgrade machoscope" in refusal("resolve", APP, "LGView", "a", "--sdk", newer)


def test_gnustep_headers():
    need(Path("/usr/include/GNUstep/Foundation").exists(), "libgnustep-base-dev")
    runtime_headers = need(next(Path("/usr/lib/gcc").glob("*/*/include/objc"), None), "gobjc")
    tool("clang")
    includes = ["-I", "/usr/include/GNUstep", "-I", runtime_headers.parent]
    assert run("sdk", "Foundation", *includes, "-o", "gnustep.json").code == 0
    runtime = runtime_of(APP, sdks=["gnustep.json"])
    assert (
        str(runtime.resolve("NSMutableArray", "lastObject").implementation)
        == "-[NSArray lastObject]"
    )
    assert runtime.resolve("NSArray", "addObject:").verdict == "unrecognized"


def test_one_declared_forwarding_method_is_enough_for_doubt():
    header = '#import "runtime.h"\n@interface Undo : NSObject - (void)forwardInvocation:(id)i; @end'
    assert describe(saved("a.h", header)).code == 0
    assert runtime_of(APP, sdks=["sdk.json"]).resolve("Undo", "anything").verdict == "dynamic"
