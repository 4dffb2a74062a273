"""A job behaves in worker processes as it does in the caller's."""

import importlib
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

from howdah import Job, JobError
from howdah.runners.step_pickle import pack_step


def total(key, values):
    yield key, sum(values)


@pytest.mark.parametrize("seed", ["", "random"])
def test_workers_agree_on_the_hash_of_a_string(monkeypatch, seed):
    monkeypatch.setenv("PYTHONHASHSEED", seed)
    job = Job(lambda _, line: [(key, 1) for key in line], total, partitioner=lambda key, parts: hash(key) % parts)

    result = job.run(lines=["abcdefghijkl"] * 20, workers=2, reducers=4, split_size=30)

    assert sorted(result) == [(key, 20) for key in "abcdefghijkl"]


def test_workers_see_the_scripts_arguments(monkeypatch):
    monkeypatch.setattr(sys, "argv", ["grep.py", "needle"])

    assert list(Job(lambda *_: [(sys.argv[1], 1)]).run(lines=["a"], workers=2)) == [("needle", 1)]


def test_a_breakpoint_in_a_worker_names_the_way_to_debug(monkeypatch):
    monkeypatch.delenv("PYTHONBREAKPOINT", raising=False)

    with pytest.raises(JobError, match="--workers 1"):
        Job(lambda *_: breakpoint()).run(lines=["a"], workers=2)


def test_what_a_worker_printed_outlives_it(capfd, monkeypatch):
    monkeypatch.delenv("PYTHONUNBUFFERED", raising=False)

    def mapper(offset, line):
        import os

        print("last words")
        os._exit(3)

    with pytest.raises(JobError):
        Job(mapper).run(lines=["a"], workers=2)

    assert "last words" in capfd.readouterr().out


def test_threads_that_pack_at_once_all_send_the_users_module_by_value(tmp_path, monkeypatch):
    (tmp_path / "users_own.py").write_text("def mapper(offset, line):\n    yield 'the body', 1\n")
    monkeypatch.syspath_prepend(tmp_path)
    mapper = importlib.import_module("users_own").mapper
    interval = sys.getswitchinterval()
    sys.setswitchinterval(1e-5)
    try:
        with ThreadPoolExecutor(4) as pool:
            packed = list(pool.map(pack_step, [mapper] * 60))
    finally:
        sys.setswitchinterval(interval)
        del sys.modules["users_own"]

    assert all(b"the body" in each for each in packed)
