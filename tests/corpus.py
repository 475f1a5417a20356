"""Download the pinned wheels of corpus.toml, once."""

import hashlib
import os
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest

from support import ROOT

PACKAGES = tomllib.loads(Path(__file__).with_name("corpus.toml").read_text())


def wheel(name):
    if not os.environ.get("MACHOSCOPE_TEST_CORPUS"):
        pytest.skip("downloads; set MACHOSCOPE_TEST_CORPUS=1")
    package, folder = PACKAGES[name], ROOT / ".cache" / "corpus" / name
    if not any(folder.glob("*.whl")):
        download = [sys.executable, "-m", "pip", "download", "-qq", "--no-deps", "-d", folder]
        options = ["--only-binary=:all:", *package["pip_options"], package["requirement"]]
        subprocess.run([*download, *options], check=True)
    (path,) = folder.glob("*.whl")
    assert hashlib.sha256(path.read_bytes()).hexdigest() == package["sha256"]
    return path
