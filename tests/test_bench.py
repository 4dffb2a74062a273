"""The benchmark's own checks can fail."""

import subprocess
import sys
from pathlib import Path

import pytest

PROGRAM = """if True:
    import pathlib, sys
    from bench.rows import Group, Row, Run, Target
    from bench.table import Table
    ours, theirs, output, work = sys.argv[1:]
    row = Row("job", "three-lines.txt", ours, Target(Run("peer", theirs), must=1000, output=output))
    sys.exit(not Table(Group("title", [row]), pathlib.Path(work), 1).print())"""
COPY = 'cat "$IN" > "$OUT"'


@pytest.mark.parametrize(
    ("peer", "output", "status", "verdict"),
    [
        ('mkdir "$OUT"; split -l 1 "$IN" "$OUT/part-"; echo x > "$OUT/_SUCCESS"', "same", 0, "missed"),
        ('sort -r "$IN" > "$OUT"', "reordered", 0, "missed"),
        ('sort -r "$IN" > "$OUT"', "same", 1, "output differs"),
        ('tr a b < "$IN" > "$OUT"', "reordered", 1, "output differs"),
        (f"false; {COPY}", "same", 1, "failed"),
        (': > "$OUT"', "same", 1, "failed"),
    ],
)
def test_a_row_counts_only_if_its_commands_succeed_and_agree(tmp_path, monkeypatch, peer, output, status, verdict):
    monkeypatch.setenv("HOWDAH_BENCH_DATA", str(tmp_path))
    (tmp_path / "three-lines.txt").write_text("a\nb\nc\n")
    command = [sys.executable, "-c", PROGRAM, COPY, peer, output, tmp_path / "work"]

    done = subprocess.run(command, cwd=Path(__file__).parents[1], capture_output=True, text=True)

    assert done.returncode == status, done.stderr
    assert done.stdout.endswith(f"| **{verdict}** |\n")
