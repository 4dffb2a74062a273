"""The manual's examples run as they are printed, and print what it shows. Its links lead somewhere."""

import os
import re
import subprocess
import sys
from itertools import pairwise
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
RUNNABLE = {"sh": "{}", "python": "python - <<'END_OF_BLOCK'\n{}END_OF_BLOCK\n"}


def blocks_of(page):
    return re.findall(r"(?ms)^```(\w+)\n(.*?)^```$", page.read_text(encoding="utf-8"))


def has_examples(page):
    return any(language in RUNNABLE for language, _ in blocks_of(page))


@pytest.mark.parametrize("page", list(filter(has_examples, PAGES)), ids=lambda page: page.name)
def test_a_pages_examples_print_its_text_blocks(page, tmp_path):
    blocks = blocks_of(page)
    script = "".join(RUNNABLE[language].format(body) for language, body in blocks if language in RUNNABLE)
    shown = "".join(
        body for (before, _), (language, body) in pairwise(blocks) if before in RUNNABLE and language == "text"
    )
    (tmp_path / "examples").symlink_to(ROOT / "examples")
    environment = os.environ | {"PATH": os.path.dirname(sys.executable) + os.pathsep + os.environ["PATH"]}
    environment["TMPDIR"] = str(tmp_path)

    done = subprocess.run(["sh", "-ec", script], cwd=tmp_path, env=environment, stdout=-1, stderr=-2, encoding="utf-8")

    assert (done.returncode, done.stdout.replace(str(tmp_path / "examples"), "...")) == (0, shown)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_a_pages_links_lead_to_files_and_headings(page):
    for name, anchor in re.findall(r"\]\((?!https:)([^)#]*)#?([^)]*)\)", page.read_text(encoding="utf-8")):
        target = page.parent / name if name else page
        assert target.exists(), name
        if anchor:
            headings = re.findall(r"(?m)^#+ (.*)", target.read_text(encoding="utf-8"))
            assert anchor in [re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings]
