"""A job that is killed, interrupted or raced leaves its output whole or absent, and the same command then succeeds.

HOWDAH_TEST_KILLS is the number of random moments, over all three kinds of job; the full trial is 200.
"""

import os
import random
import signal
import time
from contextlib import suppress

import pytest
from faults.rig import EARLIER, KINDS, files_in, names_in, needs_linux, put, wait_until

pytestmark = needs_linux

KILLS = int(os.environ.get("HOWDAH_TEST_KILLS", 18))
SPILLING = ("--memory", "1M")


def is_under_way(rig):
    return any(name.startswith(".") for name in names_in(rig.root))


@pytest.mark.timeout(3600)
def test_kill_9_at_a_random_moment_does_no_harm(any_rig):
    rig, chance = any_rig, random.Random(any_rig.kind)
    # Most of a small job is start-up, so moments are counted from the claim on the output.
    process = rig.start(*SPILLING)
    wait_until(lambda: is_under_way(rig) or process.poll() is not None, "the job is under way")
    began = time.monotonic()
    assert rig.finish(process)[0] == 0
    duration, hits = time.monotonic() - began, 0

    for trial in range(-(-KILLS // len(KINDS))):
        rig.root.store.delete(rig.output.path, recursive=True)
        overwrites = trial % 2 == 1
        options = [*SPILLING, "--overwrite"] if overwrites else SPILLING
        if overwrites:
            put(rig.output, EARLIER)
        process = rig.start(*options)
        wait_until(lambda process=process: is_under_way(rig) or process.poll() is not None, "the job is under way")
        # The first trials strike at once, so that some hit however the machine's speed changes.
        time.sleep(chance.uniform(0, duration) if trial > 1 else 0)
        helpers = [pid for pid in rig.processes() if pid != process.pid]
        victim = chance.choice(helpers) if helpers and trial % 3 == 2 else process.pid
        if process.poll() is None:
            with suppress(ProcessLookupError):
                os.kill(victim, signal.SIGKILL)
        status, printed = rig.finish(process)
        hits += status != 0

        rig.assert_no_harm()
        files = files_in(rig.output)
        if status == 0 or (victim != process.pid and rig.kind == "python"):  # Its workers are replaced.
            assert status == 0 and rig.is_right(files), printed
        assert files is None or rig.is_right(files) or (overwrites and files == EARLIER)
        # A kill just after the commit leaves an output that only --overwrite replaces.
        rig.assert_succeeds(*options, *(["--overwrite"] if rig.is_right(files) else []))

    assert hits


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM], ids=["Ctrl-C", "SIGTERM"])
@pytest.mark.parametrize("state", ["starting its tasks", "waiting for input", "busy"])
def test_a_signal_is_answered_within_a_second_and_leaves_nothing(rig, number, state):
    def seconds_to_answer(process):
        began = time.monotonic()
        # A terminal sends Ctrl-C to the whole group; `kill` sends SIGTERM to the driver alone.
        (os.killpg if number == signal.SIGINT else os.kill)(process.pid, number)
        assert rig.finish(process)[0] == -number
        return time.monotonic() - began

    def attempt():
        if state == "waiting for input":
            with rig.held("--overwrite") as process:
                return seconds_to_answer(process)
        process = rig.start("--overwrite", *SPILLING, inputs=[rig.input] * 500)
        if state == "busy":
            wait_until(lambda: len(list(rig.spill.glob("*/*"))) > 2, "the job spills")
        else:
            wait_until(lambda: len(rig.processes()) > 1 or any(rig.spill.glob("*/*")), "the job starts a task")
            time.sleep(0.02)  # A worker's interpreter is now importing.
        return seconds_to_answer(process)

    put(rig.output, EARLIER)

    # A loaded machine may be slow once. A job that does not listen is slow every time.
    assert any(attempt() < 1 for _ in range(5))
    assert files_in(rig.output) == EARLIER
    rig.assert_tidy()


def test_a_second_job_is_refused_and_the_live_one_is_unharmed(any_rig):
    rig = any_rig

    with rig.held(*SPILLING) as first:
        status, printed = rig.run("--overwrite", *SPILLING)
        assert status > 0
        assert "another job is writing" in printed

    assert rig.finish(first)[0] == 0
    assert rig.is_right(files_in(rig.output))
    rig.assert_tidy()


def test_of_jobs_started_together_exactly_one_wins(any_rig):
    rig = any_rig

    outcomes = [rig.finish(process) for process in [rig.start() for _ in range(3)]]

    assert [status for status, _ in outcomes].count(0) == 1, outcomes
    assert rig.is_right(files_in(rig.output))
    rig.assert_tidy()


def test_a_run_leaves_the_spill_files_of_a_live_one_alone_and_they_are_private(rig):
    with rig.held(*SPILLING, at_end=True) as first:
        wait_until(lambda: len(list(rig.spill.glob("*/*"))) > 1, "the job has files in its spill directory")
        directories = set(rig.spill.iterdir())

        status, printed = rig.run(*SPILLING, output=rig.home / "other")

        assert status == 0, printed
        assert {directory.stat().st_mode & 0o777 for directory in directories} == {0o700}
    assert rig.finish(first)[0] == 0
    assert rig.is_right(files_in(rig.output))
