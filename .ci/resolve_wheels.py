"""Fail unless machoscope installs from wheels alone, on each system and each supported Python."""

import os
import subprocess
import sys
import tomllib
from itertools import product
from pathlib import Path

PROJECT = Path(__file__).parent.parent / "pyproject.toml"
SYSTEMS = (
    "aarch64-apple-darwin",
    "x86_64-apple-darwin",
    "aarch64-manylinux_2_28",
    "x86_64-manylinux_2_28",
    "x86_64-pc-windows-msvc",
)


def supported_pythons() -> list[str]:
    classifiers = tomllib.loads(PROJECT.read_text(encoding="utf-8"))["project"]["classifiers"]
    return [line.rpartition(" ")[2] for line in classifiers if " :: Python :: 3." in line]


def resolves(system: str, python: str) -> bool:
    """With every extra, which the core is a part of."""
    command = [sys.executable, "-m", "uv", "pip", "compile", "--quiet", str(PROJECT)]
    command += ["--extra", "all", "--only-binary", ":all:", "--no-python-downloads"]
    command += ["--python-platform", system, "--python-version", python]
    environment = os.environ | {"MACOSX_DEPLOYMENT_TARGET": "12.0"}
    done = subprocess.run(command, env=environment, capture_output=True, text=True)
    if done.returncode:
        print(f"{system}, Python {python}:\n{done.stderr}")
    return done.returncode == 0


def main() -> int:
    cases = list(product(SYSTEMS, supported_pythons()))
    resolved = sum(resolves(*case) for case in cases)
    print(f"{resolved} of {len(cases)} installs need no compiler")
    return 0 if resolved == len(cases) > 0 else 1


if __name__ == "__main__":
    sys.exit(main())
