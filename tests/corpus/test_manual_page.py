"""The examples in docs/corpora.md run as they are printed, and print what the page shows."""

import os
import re
import subprocess
import sys
from pathlib import Path

PAGE = Path(__file__).parents[2] / "docs/corpora.md"


def test_the_examples_print_the_text_blocks(tmp_path):
    blocks = re.findall(r"(?ms)^```(\w+)\n(.*?)^```$", PAGE.read_text(encoding="utf-8"))
    commands = {"sh": ["sh", "-ec"], "python": [sys.executable, "-c"]}
    environment = os.environ | {"PATH": os.path.dirname(sys.executable) + os.pathsep + os.environ["PATH"]}

    printed = [
        subprocess.check_output([*commands[language], body], cwd=tmp_path, env=environment, text=True)
        for language, body in blocks
        if language in commands
    ]

    assert list(filter(None, printed)) == [body for language, body in blocks if language == "text"] != []
