import os
import signal
import stat
import subprocess
import sys

import pytest

from howdah.engine.scratch import Scratch, check_spill_dir
from howdah.errors import OutputError, UsageError


def test_the_directory_is_made_on_first_use_private_and_removed_with_its_content(tmp_path):
    with Scratch(str(tmp_path)) as scratch:
        assert os.listdir(tmp_path) == []
        os.makedirs(f"{scratch.path}/task/runs")
        assert stat.S_IMODE(os.stat(scratch.path).st_mode) == 0o700

    with pytest.raises(OutputError):
        _ = scratch.path
    assert os.listdir(tmp_path) == []


def test_a_forgotten_scratch_is_removed(tmp_path):
    path = Scratch(str(tmp_path)).path

    assert not os.path.exists(path)


def test_a_dead_runs_directory_is_swept_and_a_live_ones_is_not(tmp_path):
    program = "from howdah.engine.scratch import *; s = Scratch(input()); print(s.path, flush=True); input()"
    (tmp_path / "howdah-spill-of-the-user").mkdir()
    with subprocess.Popen([sys.executable, "-c", program], stdin=-1, stdout=-1, text=True) as other:
        print(tmp_path, file=other.stdin, flush=True)
        theirs = other.stdout.readline().strip()
        with Scratch(str(tmp_path)) as first, Scratch(str(tmp_path)) as second:
            assert all(map(os.path.isdir, [first.path, second.path, theirs]))
        other.send_signal(signal.SIGKILL)

    with Scratch(str(tmp_path)) as scratch:
        assert scratch.path != theirs

    assert os.listdir(tmp_path) == ["howdah-spill-of-the-user"]


@pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
def test_a_forked_worker_does_not_remove_its_parents_directory(tmp_path):
    with Scratch(str(tmp_path)) as scratch:
        path = scratch.path
        if not (child := os.fork()):
            scratch.close()
            os._exit(0)
        os.waitpid(child, 0)

        assert os.path.isdir(path)


def test_a_bad_spill_directory_is_refused_with_its_cause(tmp_path):
    (tmp_path / "file").touch()
    check_spill_dir(str(tmp_path))

    with pytest.raises(UsageError, match="does not exist"):
        check_spill_dir(str(tmp_path / "gone"))
    with pytest.raises(UsageError, match="not a directory"):
        check_spill_dir(str(tmp_path / "file"))
    with pytest.raises(OutputError, match="--spill-dir"):
        _ = Scratch(str(tmp_path / "gone")).path
