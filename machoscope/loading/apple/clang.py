"""Have clang parse headers."""

import os
import re
import shutil
import subprocess
from collections.abc import Iterator, Sequence
from pathlib import Path
from subprocess import PIPE

from machoscope.base.cleanup import cleaning_up
from machoscope.base.errors import InputError, RequestError
from machoscope.base.files import reporting_os_errors
from machoscope.base.scratch import using_temporary_folder

_NAMES = ("clang", *(f"clang-{release}" for release in range(30, 13, -1)))
_ERROR = re.compile(r"^(.*?)(fatal )?error: (.*)$", re.MULTILINE)
_UNIMPLEMENTED = re.compile(r"^probe:(\d+):\d+: warning: .*?method '([^']+)'", re.MULTILINE)
_MAKE_WORD = re.compile(r"(?:\\ |[^ \r\n])+")
_MAKE_ESCAPE = re.compile(r"\\(?=[ #])|\$(?=\$)")
_CHECK_ONLY = "-x objective-c -fsyntax-only -fblocks -fobjc-runtime=macosx -ferror-limit=0"
_PLAIN_MESSAGES = "-fno-caret-diagnostics -fno-color-diagnostics -Wno-everything"
_WARN_OF_UNIMPLEMENTED = (
    "-Wprotocol",
    "-Wobjc-property-implementation",
    "-Xclang",
    "-disable-objc-default-synthesize-properties",
)


class Headers:
    """Headers to parse. A source is one, a folder, a framework, or a system framework's name."""

    def __init__(
        self, clang: str, sources: Sequence[str], flags: Sequence[str], scratch: Path
    ) -> None:
        search = [flag for source in sources for flag in _search_flags(Path(source), scratch)]
        # With blocks on, GNUstep's headers want this one, which GCC's runtime does not ship.
        with using_temporary_folder():
            (scratch / "objc").mkdir()
            (scratch / "objc" / "blocks_runtime.h").touch()
        search += ["-idirafter", str(scratch)]
        self._command = [clang, *_CHECK_ONLY.split(), *_PLAIN_MESSAGES.split(), *search, *flags]
        self._imports = "".join(f"#import {h}\n" for s in sources for h in _iter_imports(s))
        self._make_rule = scratch / "read.d"

    def parse(self) -> tuple[bytes, list[str]]:
        """The syntax tree as JSON, and the errors that clang recovered from."""
        listing = ["-MD", "-MF", str(self._make_rule)]
        ran = _run([*self._command, *listing, "-Xclang", "-ast-dump=json", "-"], self._imports)
        errors = list(_ERROR.finditer(ran.stderr.decode(errors="replace")))
        fatal = [error[0] for error in errors if error[2]]
        if fatal or not ran.stdout:
            cause = next(iter(fatal or [error[0] for error in errors]), f"exit {ran.returncode}")
            if "not found" in cause:
                cause += "; say where headers are with --sysroot, -F or -I"
            raise RequestError(f"clang could not read the headers: {cause}")
        return ran.stdout, [error[0] for error in errors]

    def files_read(self) -> list[str]:
        """Every header that `parse` read, however it was reached."""
        if not self._make_rule.exists():
            return []
        words = _MAKE_WORD.findall(os.fsdecode(self._make_rule.read_bytes()))
        return [_MAKE_ESCAPE.sub("", word) for word in words]

    def required_selectors(self, protocols: list[str]) -> set[tuple[str, str]]:
        """(protocol, selector) of each required method.

        The tree omits @optional, so an empty class adopts each protocol, and clang objects.
        """
        probes = "".join(
            f"@interface _Probe{n} <{name}> @end @implementation _Probe{n} @end\n"
            for n, name in enumerate(protocols)
        )
        unit = f'{self._imports}#line 1 "probe"\n{probes}'
        ran = _run([*self._command, *_WARN_OF_UNIMPLEMENTED, "-"], unit)
        warnings = _UNIMPLEMENTED.findall(ran.stderr.decode(errors="replace"))
        return {(protocols[int(line) - 1], selector) for line, selector in warnings}


def find_clang(given: str | None) -> str:
    """The path of the given compiler, or of a clang on PATH. Raises RequestError if none."""
    found = next(filter(None, map(shutil.which, [given] if given else _NAMES)), None)
    if found is None:
        raise RequestError(f"{given or 'clang'} was not found; install it, or give --clang PATH")
    return found


def xcode_sdk_path(name: str) -> str:
    """Ask `xcrun` where an SDK such as `iphoneos` lies. Raises RequestError."""
    if shutil.which("xcrun") is None:
        raise RequestError("--xcode-sdk needs Xcode; elsewhere, give a copied SDK with --sysroot")
    asked = _run(["xcrun", "--sdk", name, "--show-sdk-path"])
    if asked.returncode:
        raise RequestError(f"xcrun knows no SDK {name}; `xcodebuild -showsdks` lists them")
    return asked.stdout.decode().strip()


def _run(command: list[str], text: str = "") -> subprocess.CompletedProcess[bytes]:
    with (
        reporting_os_errors(command[0]),
        subprocess.Popen(command, stdin=PIPE, stdout=PIPE, stderr=PIPE) as process,
        cleaning_up(process.kill),
    ):
        printed, complaints = process.communicate(os.fsencode(text))
    return subprocess.CompletedProcess(command, process.returncode, printed, complaints)


def _search_flags(source: Path, scratch: Path) -> list[str]:
    if source.suffix == ".framework":
        if not (scratch / source.stem).is_symlink():  # packaging may have dropped its own link
            (scratch / source.stem).symlink_to(source.absolute() / "Versions/A/Headers")
        return ["-F", str(source.parent)]
    return ["-I", str(source), "-I", str(source.parent)] if source.is_dir() else []


def _iter_imports(source: str) -> Iterator[str]:
    path = Path(source)
    if path.is_file():
        yield f'"{path.absolute()}"'
    elif path.is_dir():
        headers = sorted(path.rglob("*.h"), key=lambda header: (header.stem != path.stem, header))
        # Packaging may have turned a versioned framework's links into copies.
        headers = [header for header in headers if header.parent == path / "Headers"] or headers
        if not headers:
            raise InputError(source, "no header in it")
        yield from (f'"{header.absolute()}"' for header in headers)
    elif source.isidentifier():
        yield f"<{source}/{source}.h>"
    else:
        raise InputError(source, "no such header, folder or framework")
