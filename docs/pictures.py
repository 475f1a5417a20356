"""Draw the README's pictures with the real program. It needs the extra `tui`, and Graphviz."""

import asyncio
import os
import re
import subprocess
import sys
from pathlib import Path

from machoscope_cli.browser.app import Browser

from machoscope.features.browse.explorer import explore

DOCS = Path(__file__).resolve().parent
SAMPLE = "app.bin"
# Search for the class, then follow its `data` pointer and select `baseMethods`.
KEYS = ["/", *"LGPerson", "enter", "enter", *["down"] * 4, "enter", *["down"] * 6]


async def browser() -> str:
    app = Browser(explore(SAMPLE))
    async with app.run_test(size=(100, 26)) as pilot:
        for key in KEYS:
            await pilot.press(key)
            await pilot.pause()
        picture = app.export_screenshot(title=f"machoscope browse {SAMPLE}")
    # The exported picture would fetch its font from the web.
    return re.sub(r"\s*@font-face \{.*?\}", "", picture, flags=re.DOTALL)


def graph() -> str:
    command = [sys.executable, "-m", "machoscope_cli", "graph", SAMPLE, "LGStudent", "-s"]
    dot = subprocess.check_output([*command, "+sayHappy"], text=True)
    return subprocess.check_output(["dot", "-Tsvg"], input=dot, text=True)


if __name__ == "__main__":
    os.chdir(DOCS.parent / "samples")
    (DOCS / "browser.svg").write_text(asyncio.run(browser()), encoding="utf-8")
    (DOCS / "graph.svg").write_text(graph(), encoding="utf-8")
