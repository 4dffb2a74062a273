"""Time one command, watch the memory of all its processes, and fingerprint what it wrote."""

import os
import shutil
import signal
import subprocess
import sys
import threading
import time
import zlib
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from bench.rows import Run

BENCH = Path(__file__).parent
TIME_LIMIT_SECONDS = 900
# A sandbox would move the paths, and the other two would slow down every Python process, ours and the peers'.
_NOT_INHERITED = ("HOWDAH_FS", "PYTHONUNBUFFERED", "PYTHONDONTWRITEBYTECODE")


class RunFailed(Exception):
    pass


class Fingerprint(NamedTuple):
    size: int
    checksum: int


class Measurement:
    """The runs so far of one command on one input."""

    def __init__(self, run: Run, source: Path, work: Path) -> None:
        self.run, self.source, self.work = run, source, work
        self.times: list[float] = []
        self.peak_bytes = 0
        self.fingerprints: dict[bool, Fingerprint] = {}  # By whether the order of lines counts.

    @property
    def seconds(self) -> float:
        return min(self.times)

    def add_run(self, orders: set[bool]) -> None:
        """Run once more, and take the fingerprints in `orders` that are still missing."""
        output = self.work / "out"
        environment = self._environment(self.source)
        try:
            self._untimed(self.run.before, environment)
            seconds, peak = self._execute(self.run.command, environment, watch=not self.times)
            self._untimed(self.run.after, environment)
            for ordered in orders - set(self.fingerprints):
                self.fingerprints[ordered] = fingerprint(output, ordered)
        finally:
            self._clear()
        self.times.append(seconds)
        self.peak_bytes = max(self.peak_bytes, peak)

    def warm_up(self, tiny_input: Path) -> None:
        """Fill the kernel cache. A command that needs another kind of input may fail, having compiled or not."""
        with suppress(RunFailed):
            self._untimed(self.run.command, self._environment(tiny_input))
        self._clear()

    def _environment(self, source: Path) -> dict[str, str]:
        inherited = {name: value for name, value in os.environ.items() if name not in _NOT_INHERITED}
        path = os.pathsep.join([os.path.dirname(sys.executable), os.environ["PATH"]])
        ours = {"IN": source, "OUT": self.work / "out", "BENCH": BENCH, "ROOT": BENCH.parent, "PATH": path}
        tools = self.run.needs() if self.run.needs else {}
        return inherited | {name: str(value) for name, value in ours.items()} | tools

    def _untimed(self, command: str, environment: dict[str, str]) -> None:
        if command:
            self._execute(command, environment, watch=False)

    def _execute(self, command: str, environment: dict[str, str], watch: bool) -> tuple[float, int]:
        self.work.mkdir(exist_ok=True)
        log_path, ended, peaks = self.work / ".log", threading.Event(), [0]
        with log_path.open("wb") as log:
            start = time.perf_counter()
            process = subprocess.Popen(
                ["bash", "-e", "-o", "pipefail", "-c", command],
                cwd=self.work,
                env=environment,
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                start_new_session=True,
            )
        watcher = threading.Thread(target=_watch, args=(process.pid, ended, peaks if watch else None))
        watcher.start()
        try:
            process.wait()
            seconds = time.perf_counter() - start
        finally:
            ended.set()
            watcher.join()
            with suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)
        if process.returncode:
            tail = log_path.read_text(errors="replace").strip()[-1500:]
            raise RunFailed(f"{self.run.label} ended with status {process.returncode}\n$ {command}\n{tail}")
        return seconds, max(peaks)

    def _clear(self) -> None:
        # Deleted pages are never written back, so one run's output does not slow down the next run.
        shutil.rmtree(self.work, ignore_errors=True)


def _watch(root: int, ended: threading.Event, peaks: list[int] | None) -> None:
    """Sample memory into `peaks`, ever less often so as not to slow a long run, and enforce the time limit."""
    start = time.monotonic()
    while (elapsed := time.monotonic() - start) < TIME_LIMIT_SECONDS:
        if ended.wait(TIME_LIMIT_SECONDS if peaks is None else min(0.005 + elapsed / 50, 0.05)):
            return
        if peaks is not None:
            peaks.append(tree_memory(root))
    os.killpg(root, signal.SIGKILL)


def tree_memory(root: int) -> int:
    """The resident bytes of a process and its descendants now, or the peak of one of them if that is more."""
    pending, total, largest = [root], 0, 0
    while pending:
        process = Path("/proc", str(pending.pop()))
        with suppress(OSError):
            fields = dict(line.split(":", 1) for line in (process / "status").read_text().splitlines())
            total += int(fields.get("VmRSS", "0").split()[0])
            largest = max(largest, int(fields.get("VmHWM", "0").split()[0]))
            for thread in (process / "task").iterdir():
                with suppress(OSError):
                    pending += map(int, (thread / "children").read_text().split())
    return max(total, largest) * 1024


def fingerprint(output: Path, ordered: bool) -> Fingerprint:
    """Of a file, or of a directory's visible files joined in path order."""
    if not output.exists():
        raise RunFailed("the command left nothing in $OUT")
    files = [output] if output.is_file() else sorted(path for path in output.rglob("[!._]*") if path.is_file())
    size = checksum = 0
    for path in files:
        with path.open("rb") as file:
            while block := file.read(1 << 20) + file.readline():
                size += len(block)
                if ordered:
                    checksum = zlib.crc32(block, checksum)
                else:
                    checksum += sum(map(zlib.crc32, block.removesuffix(b"\n").split(b"\n")))
    if not size:
        raise RunFailed("the command's result is empty")
    return Fingerprint(size, checksum)
