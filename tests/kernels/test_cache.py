"""No state of the cache directory breaks a run, and nothing doubtful in it is ever loaded."""

import os
import subprocess
import sys

import pytest

from howdah.errors import UsageError
from howdah.kernels import cache, targets


@pytest.fixture(scope="module")
def library():
    return cache.find_library()


@pytest.fixture
def compiled(library, tmp_path, monkeypatch):
    """The CPU of each compilation that the cache asks for. The real compiler is tested below."""
    asked = []
    monkeypatch.setattr(cache, "_compile", lambda cpu: asked.append(cpu) or library)
    monkeypatch.setenv("HOWDAH_CACHE", str(tmp_path / "cache"))
    monkeypatch.setenv("TMPDIR", str(tmp_path))
    return asked


def test_kernels_are_compiled_once_into_a_private_directory(library, compiled, tmp_path):
    assert cache.find_library() == cache.find_library() == library
    assert len(compiled) == 1
    assert [path.stat().st_mode & 0o077 for path in (tmp_path / "cache", *(tmp_path / "cache").iterdir())] == [0, 0]


@pytest.mark.parametrize(
    "damage", [lambda data: b"", lambda data: data[:-1], lambda data: data[:99] + b"?" + data[100:]]
)
def test_a_damaged_library_is_replaced(library, compiled, tmp_path, damage):
    cache.find_library()
    (path,) = (tmp_path / "cache").iterdir()
    path.write_bytes(damage(path.read_bytes()))

    assert cache.find_library() == cache.find_library() == library
    assert len(compiled) == 2


def test_another_directory_serves_when_the_cache_cannot_be_written(library, compiled, tmp_path):
    (tmp_path / "cache").write_text("a file is in the way")

    assert cache.find_library() == cache.find_library() == library
    assert len(compiled) == 1


def test_a_run_goes_ahead_when_nothing_can_be_written(library, compiled, monkeypatch):
    monkeypatch.setenv("HOWDAH_CACHE", "/dev/null/cache")
    monkeypatch.setenv("TMPDIR", "/dev/null")

    assert cache.find_library() == library


def test_code_is_not_taken_from_a_directory_that_others_can_write_to(compiled, tmp_path):
    cache.find_library()
    (tmp_path / "cache").chmod(0o777)

    cache.find_library()

    assert len(compiled) == 2


def test_a_library_for_another_cpu_is_never_loaded_even_under_this_ones_name(compiled, tmp_path, monkeypatch):
    monkeypatch.setattr(cache, "usable_cpus", lambda: ["x86-64-v4"])
    cache.find_library()
    (path,) = (tmp_path / "cache").iterdir()
    path.with_name(path.name.replace("x86-64-v4", "haswell")).write_bytes(path.read_bytes())
    monkeypatch.setattr(cache, "usable_cpus", lambda: ["haswell"])

    cache.find_library()

    assert compiled == ["x86-64-v4", "haswell"]


def test_a_level_that_the_processor_lacks_is_refused(monkeypatch):
    monkeypatch.setattr(targets, "_processor_flags", lambda: {"sse2"})
    monkeypatch.setenv("HOWDAH_CPU", "haswell")

    with pytest.raises(UsageError, match="runs only"):
        targets.usable_cpus()


def test_two_first_runs_at_once_both_say_that_they_compile_and_both_count(tmp_path):
    (tmp_path / "in.txt").write_text("a b a\n")
    (tmp_path / "numba.py").write_text("raise SystemExit('the user has a file of this name')")
    command = [sys.executable, "-m", "howdah", "wordcount", "in.txt"]
    environment = os.environ | {"HOWDAH_CACHE": str(tmp_path / "cache"), "NUMBA_BOUNDSCHECK": "1"}
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True, "cwd": tmp_path, "env": environment}

    runs = [subprocess.Popen(command, **pipes) for _ in range(2)]
    outputs = [run.communicate() for run in runs]

    assert [(printed, "compiling" in said) for printed, said in outputs] == [("a\t2\nb\t1\n", True)] * 2
    assert subprocess.Popen(command, **pipes).communicate() == ("a\t2\nb\t1\n", "")


def test_a_count_imports_no_compiler():
    script = (
        "import sys, howdah; howdah.wordcount(lines=['a']); "
        "print(*{'numba', 'numpy', 'llvmlite', 'regex', 'rich'} & set(sys.modules))"
    )
    needed = "llvmlite" if targets.usable_cpus()[0] == targets.PORTABLE else ""

    assert subprocess.check_output([sys.executable, "-c", script], text=True).strip() == needed
