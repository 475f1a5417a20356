import sys
from pathlib import Path

import pytest

import machoscope
import toolchain
from support import SAMPLES, bytes_of, compiled, form, refusal, run, runtime_of, tool

TARGETS = {
    f"{arch}{level}-{name}": toolchain.Target(
        arch, link_flags=(flag, "-x"), compile_flags=("-fobjc-arc", level)
    )
    for arch in ("arm64", "x86_64")
    for level, name, flag in (
        ("-O0", "chained", "-fixup_chains"),
        ("-Os", "opcodes", "-no_fixup_chains"),
    )
}
TARGETS["arm64-stubs"] = toolchain.Target(
    compile_flags=("-fobjc-arc", "-Os", "-fstack-protector-all"), link_flags=toolchain.CHAINED
)
WAYS = {
    "implements": {"-sendMessage:": ("found", "-[Message sendMessage:]")},
    "resolves": {
        "-sendMessage:": ("resolved", "-[Message sendMessage:]"),
        "-sendBlock:": ("resolved", "-[Message sendBlock:]"),
        "-other": ("unrecognized", "None"),
    },
    "resolves-class": {
        "+sendMessage:": ("resolved", "+[Message sendMessage:]"),
        "+misplaced:": ("unrecognized", "None"),
    },
    "forwards": {
        "-sendMessage:": ("forwarded", "-[Courier sendMessage:]"),
        "-other": ("unrecognized", "None"),
    },
    "invokes": {
        "-sendMessage:": ("forwarded", "-[Courier sendMessage:]"),
        "-other": ("unrecognized", "None"),
    },
    "fails": {"-sendMessage:": ("unrecognized", "None")},
}
DECIDED = {
    "-[ByPrefix getName]": ("resolved", "-[ByPrefix getName]"),
    "-[ByPrefix getName:]": ("unrecognized", "None"),
    "-[ByPrefixChild getName]": ("resolved", "-[ByPrefixChild getName]"),
    "-[Aliasing alias]": ("resolved", "-[Aliasing real]"),
    "-[ByName work]": ("forwarded", "-[Worker work]"),
    "-[ByName hire]": ("forwarded", "+[Worker hire]"),
    "-[ByName worry]": ("unrecognized", "None"),
    "-[ByName other]": ("unrecognized", "None"),
    "-[ByProtocol work]": ("forwarded", "-[Worker work]"),
    "-[ByProtocol other]": ("unrecognized", "None"),
    "-[Learning any]": ("forwarded", "-[Learning any]"),
    "-[Multicasting work]": ("unrecognized", "None"),
    "-[Formatting work]": ("resolved", "-[Formatting my_work]"),
    "-[Renaming any]": ("forwarded", "-[Worker work]"),
    "-[Swallowing any]": ("forwarded", "-[Swallowing forwardInvocation:]"),
    "-[Refusing any]": ("unrecognized", "None"),
    "-[Building work]": ("forwarded", "-[Worker work]"),
    "-[Holder never]": ("unrecognized", "None"),
}
UNDECIDED = {
    "-[Holder work]": "forwards to whatever `_target` holds",
    "-[WeakProxy work]": "forwards to whatever `_target` holds",
    "-[Flagged work]": "depends on `_on`",
    "-[ByGlobal work]": "whatever the global `chosen` holds",
    "+[ByGlobal work]": "depends on the global `enabled`",
    "-[ByEnvironment work]": "calls `getenv`",
    "-[Catching work]": "may also catch",
    "-[Spinning work]": "instruction budget",
    "-[Recursing work]": "cannot tell",
    "-[SystemCall work]": "system call",
    "-[Timed work]": "processor's state",
}


def built(source, target, *define):
    tool("clang"), tool("lld")
    path = Path("built.bin")
    return toolchain.build(path, [SAMPLES / "src" / source], TARGETS[target], ["-bundle"], define)


def outcome(result):
    return result.verdict, str(result.implementation)


@pytest.mark.parametrize("target", ["committed", *TARGETS])
@pytest.mark.parametrize("way", WAYS)
def test_the_six_builds_of_message(way, target):
    path = SAMPLES / f"message/{way}.bin"
    if target != "committed":
        path = built("message.m", target, way.upper().replace("-", "_"))
    runtime = runtime_of(path, run_hooks=True)
    assert {s: outcome(runtime.resolve("Message", s)) for s in WAYS[way]} == WAYS[way]


@pytest.mark.parametrize("target", ["arm64e", *TARGETS])
def test_what_is_decided_and_what_is_left_alone(target):
    path = SAMPLES / "message/arm64e.bin" if target == "arm64e" else built("hooks.m", target)
    runtime = runtime_of(path, run_hooks=True)
    for message, reason in UNDECIDED.items():
        result = runtime.resolve(message)
        assert result.verdict == "dynamic", message
        assert reason in " ".join(hook.detail or "" for hook in result.hooks)
    assert {message: outcome(runtime.resolve(message)) for message in DECIDED} == DECIDED
    assert (
        runtime.resolve("-[Ping a]").reason
        == "forwarding loop: -[Ping a] -> -[Pong a] -> -[Ping a]"
    )


def test_a_resolved_method_has_the_functions_address():
    runtime = runtime_of(SAMPLES / "message/resolves.bin", run_hooks=True)
    symbols = bytes_of(runtime.program).symbols
    for selector, name in (("sendMessage:", "_deliver"), ("sendBlock:", "block_invoke")):
        code = runtime.resolve("Message", selector).implementation
        assert name in symbols.names_at(code.imp)[0]
        assert code.types == "v@:@"


def test_a_hook_that_is_not_needed_does_not_run():
    assert (
        runtime_of(SAMPLES / "message/implements.bin", run_hooks=True)
        .resolve("Message", "sendMessage:")
        .hooks
        == []
    )


def test_hooks_run_only_when_asked():
    arguments = "resolve", SAMPLES / "message/forwards.bin", "Message", "sendMessage:"
    assert (run(*arguments).code, run(*arguments, "--run-hooks").code) == (3, 0)


def test_other_architectures_stay_dynamic():
    result = runtime_of(form("armv7"), run_hooks=True).resolve("LGRelay", "teach")
    assert (result.verdict, result.hooks[0].detail) == ("dynamic", "armv7 code is not emulated")


def test_a_missing_extra_is_named(monkeypatch):
    for name in [name for name in sys.modules if name.startswith("machoscope.runtime.emulation")]:
        monkeypatch.delitem(sys.modules, name)
    monkeypatch.setitem(sys.modules, "unicorn", None)
    assert "[emulate]" in refusal("resolve", "LGRelay", "teach", "--run-hooks")


def test_what_a_half_run_resolver_added_is_taken_back():
    runtime = runtime_of(SAMPLES / "message/arm64e.bin", run_hooks=True)
    assert [runtime.send("HalfDone", "any").verdict for _ in range(3)] == ["dynamic"] * 3


@pytest.mark.parametrize("arch", ["arm64", "x86_64"])
def test_a_synthesized_hook_has_no_outcome(arch):
    spec = '[[classes]]\nname = "A"\nmethods = ["-forwardingTargetForSelector:"]'
    result = runtime_of(machoscope.synthesize(spec, arch=arch), run_hooks=True).resolve("A", "b")
    assert (result.verdict, "synthesized" in result.hooks[0].detail) == ("dynamic", True)


def test_code_and_constants_of_another_image_are_followed():
    source = 'NSString *const wanted = @"go"; void shared(void) {} int yes(void) { return 1; }'
    library = compiled("lib.dylib", source, link=toolchain.dylib("@rpath/lib.dylib"))
    source = """extern NSString *const wanted; void shared(void); int yes(void);
        @interface A : NSObject @end @implementation A + (BOOL)resolveInstanceMethod:(SEL)s {
            return s == NSSelectorFromString(wanted) && yes()
                && class_addMethod(self, s, shared, 0);
        } @end"""
    client = compiled("client.dylib", source, link=["-dylib", library])
    code = runtime_of(client, library, run_hooks=True).resolve("A", "go").implementation
    assert code.image == "lib.dylib"
