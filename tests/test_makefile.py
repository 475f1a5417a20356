import shutil
import subprocess
import sys
from pathlib import Path

from support import ROOT, need, saved


def test_an_old_python_is_refused_before_anything_is_made():
    shutil.copy(ROOT / "Makefile", ".")
    saved("pyproject.toml", "")
    pretends = "import sys; sys.version_info = (3, 9, 6); exec(sys.argv[2])"
    old = saved("old", f'#!/bin/sh\nexec "{sys.executable}" -c "{pretends}" "$@"\n')
    old.chmod(0o755)
    make = [need(shutil.which("make"), "make"), "demo", "PYTHON=./old"]
    done = subprocess.run(make, capture_output=True, text=True)
    assert "needs Python 3.11 or later, and ./old is 3.9." in done.stderr
    assert (done.returncode, Path(".venv").exists()) == (2, False)
