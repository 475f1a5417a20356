import json
import os
import struct
import subprocess
from dataclasses import dataclass
from pathlib import Path

import pytest
from click.testing import CliRunner
from machoscope_cli.main import cli

import machoscope
import toolchain
from machoscope.loading.mapped import space_of

ROOT = Path(__file__).parent.parent
SAMPLES = ROOT / "samples"
APP = SAMPLES / "app.bin"
TYPES = SAMPLES / "types.bin"
SUITE = SAMPLES / "Suite.app"
FORMS_64 = ["opcodes", "chained2", "chained6", "arm64e", "arm64e-ios", "arm64e-threaded", "x86_64"]
FORMS_64 += ["dylib", "bundle", "stripped", "self-bind", "fat"]
FORMS_32 = ["armv7", "arm64_32", "arm64_32-chained", "i386"]
OLD_FORMS = ["relocations", "legacy"]
ALL_FORMS = FORMS_64 + FORMS_32 + OLD_FORMS


def form(name):
    return SAMPLES / "forms" / f"{name}.bin"


def need(available, what):
    """Users may lack a compiler; CI must not."""
    if not available:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(f"needs {what}")
    return available


def tool(name):
    return need(toolchain.find_tool(name), name)


def output_of(name, *arguments):
    command = [tool(name), *map(str, arguments)]
    return subprocess.run(command, check=True, capture_output=True, text=True).stdout


def compiled(path, source, target=toolchain.Target(), link=("-dylib",), suffix=".m"):  # noqa: B008
    tool("clang"), tool("lld")
    path = Path(path)
    path.parent.mkdir(parents=True, exist_ok=True)
    source_path = path.with_suffix(suffix)
    source_path.write_text('#import "runtime.h"\n' + source)
    return toolchain.build(path, [source_path], target, link)


def assembled(path, text, target=toolchain.Target()):  # noqa: B008
    """An object file."""
    tool("clang")
    source = saved(Path(path).with_suffix(".s"), f"{text}\n.subsections_via_symbols\n")
    return toolchain.compile_object(source, Path(path), target)


def runtime_of(*paths, run_hooks=False, **options):
    return machoscope.Runtime(machoscope.load(*paths, **options), run_hooks=run_hooks)


def bytes_of(source):
    """The address space of the first image of a program, or of the file at a path."""
    program = source if isinstance(source, machoscope.Program) else machoscope.load(source)
    return space_of(program, program.images[0])


def patched(path, offset, replacement):
    data = bytearray(Path(path).read_bytes())
    data[offset : offset + len(replacement)] = replacement
    return bytes(data)


def with_commands(path, change):
    """Rewrite a 64-bit file's load commands, which `change` gets and gives as a list of bytes."""
    data = Path(path).read_bytes()
    count, size = struct.unpack_from("<II", data, 16)
    commands, offset = [], 32
    while len(commands) < count:
        commands.append(data[offset : offset + struct.unpack_from("<I", data, offset + 4)[0]])
        offset += len(commands[-1])
    changed = change(commands)
    joined = b"".join(changed)
    front = data[:16] + struct.pack("<II", len(changed), len(joined)) + data[24:32]
    return saved(path, front + joined.ljust(size, b"\0") + data[32 + max(size, len(joined)) :])


def implemented(name, body="", parent="NSObject"):
    """The source of one class."""
    return f"@interface {name} : {parent} @end @implementation {name} {body} @end\n"


def saved(name, content):
    path = Path(name)
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    return path


@dataclass
class Ran:
    code: int
    out: str
    err: str

    @property
    def json(self):
        return json.loads(self.out)


def run(*arguments, stdin=None):
    result = CliRunner().invoke(cli, list(map(str, arguments)), stdin, catch_exceptions=False)
    return Ran(result.exit_code, result.stdout, result.stderr)


def refusal(*arguments):
    """The message of a run that has to end as bad input."""
    ran = run(*arguments)
    assert (ran.code, ran.out) == (2, "")
    return ran.err
