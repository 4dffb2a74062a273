"""The manual's pages on Streaming and the tutorials run as they are printed, and print what they show."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]


@pytest.mark.parametrize("page", ["streaming.md", "tutorials.md"])
def test_the_shell_blocks_print_the_text_blocks(page, tmp_path):
    blocks = re.findall(r"^```(\w+)\n(.*?)^```$", (ROOT / "docs" / page).read_text(), re.MULTILINE | re.DOTALL)
    script, shown = ("".join(body for language, body in blocks if language == wanted) for wanted in ("sh", "text"))
    path = os.path.dirname(sys.executable) + os.pathsep + os.environ["PATH"]
    environment = os.environ | {"PATH": path, "TMPDIR": str(tmp_path)}

    done = subprocess.run(["sh", "-ec", script], cwd=ROOT, env=environment, capture_output=True, text=True)

    assert (done.returncode, done.stderr) == (0, "")
    assert done.stdout == shown != ""
