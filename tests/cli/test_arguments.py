"""Command lines as people really type them, and streams as cron and pipelines leave them."""

import os
import subprocess
import sys

import pytest

from howdah.cli.main import main


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "a.txt").write_text("a\nb\n\nc\n")
    (tmp_path / "job.py").write_text("import howdah\njob = howdah.Job(lambda _, text: [(text.count('\\n'), 'x')])\n")
    return tmp_path


def in_shell(line):
    return subprocess.run(["sh", "-c", f'"$0" -m howdah {line}', sys.executable], capture_output=True, text=True)


def test_a_dash_as_output_is_standard_output(capfd):
    assert main(["wordcount", "a.txt", "--top", "1", "-o", "-"]) == 0
    assert capfd.readouterr().out == "a\t1\n"


def test_the_delimiter_and_the_separator_have_escapes(capfd):
    assert main(["run", "job.py", "a.txt", "--delimiter", r"c\n", "--separator", r"\0\\t\q"]) == 0
    assert capfd.readouterr().out == "3\0\\t\\qx\n"


def test_help_takes_a_command(capfd):
    with pytest.raises(SystemExit):
        main(["help", "wordcount"])

    assert "--tokenizer" in capfd.readouterr().out


def test_counters_replace_only_earlier_counters(folder, capfd):
    job = (folder / "job.py").read_text()

    assert [main(["wordcount", "a.txt", "--counters", name]) for name in ("c.json", "c.json", "job.py")] == [0, 0, 2]
    assert "something other than counters" in capfd.readouterr().err
    assert (folder / "job.py").read_text() == job


@pytest.mark.parametrize(("output", "counters"), [("out", "out/c.json"), ("out.tsv", "out.tsv")])
def test_counters_in_the_output_are_refused_before_the_work(folder, capfd, output, counters):
    (folder / "out").mkdir()

    assert main(["wordcount", "a.txt", "-o", output, "--counters", counters]) == 2
    assert "is in the job's output" in capfd.readouterr().err


def test_closed_streams_matter_only_if_data_must_pass_through_them(folder):
    assert in_shell("run job.py a.txt -o out --workers 2 <&- >&- 2>&-").returncode == 0
    assert (folder / "out/_SUCCESS").exists()
    for line in "wordcount a.txt >&-", "wordcount - <&-":
        done = in_shell(line)
        assert done.returncode == 1 and done.stderr.startswith("howdah: ")


def test_a_job_that_stops_at_a_broken_standard_error_does_not_claim_success(folder):
    reader, writer = os.pipe()
    os.close(reader)
    command = [sys.executable, "-m", "howdah", "run", "job.py", "a.txt", "-o", "out", "--explain"]
    status = subprocess.call(command, stderr=writer)
    os.close(writer)

    assert (status == 0) == (folder / "out").exists()
