"""The main loop of a worker process: take a task, report progress, answer with its result or its error."""

import gc
import os
import signal
import sys
import threading
import time
import traceback
from contextlib import suppress
from multiprocessing.connection import Connection

from howdah.engine.task import Task
from howdah.errors import HowdahError, JobError, out_of_memory
from howdah.runners.step_pickle import unpack_step

_REPORT_SECONDS = 0.1


def serve(descriptor: int) -> None:
    # Ctrl-C reaches the whole process group. The driver alone answers it, and then ends its workers.
    signal.signal(signal.SIGINT, lambda *_: None)
    os.set_inheritable(descriptor, False)
    threading.Thread(target=_end_with, args=(os.getppid(),), daemon=True).start()
    # Tasks hold millions of small lists, which the collector would walk again and again for nothing.
    gc.set_threshold(200_000, 50, 50)
    with suppress(EOFError, ConnectionError):
        _serve(Connection(descriptor))
    os._exit(0)


def _serve(connection: Connection) -> None:
    packed, step = connection.recv_bytes(), None
    while True:
        function, given, index, memory, directory = connection.recv()
        answer: object
        try:
            step = step or unpack_step(packed)
            answer = function(step, given, Task(index, memory, directory.__str__, _Reporter(connection).advance))
        except HowdahError as error:
            answer = error
        except MemoryError:
            answer = out_of_memory()
        except Exception:
            answer = JobError(f"a worker process failed:\n{traceback.format_exc().rstrip()}")
        with suppress(OSError, ValueError):
            sys.stdout.flush()
        connection.send(answer)


class _Reporter:
    def __init__(self, connection: Connection) -> None:
        self._connection = connection
        self._unreported = 0
        self._due = 0.0

    def advance(self, size: int) -> None:
        self._unreported += size
        if time.monotonic() >= self._due:
            self._connection.send(self._unreported)
            self._unreported, self._due = 0, time.monotonic() + _REPORT_SECONDS


def _end_with(driver: int) -> None:
    """A driver that is killed outright cannot end its workers, and the user's code may never come back to us."""
    while os.getppid() == driver:
        time.sleep(0.2)
    os._exit(1)
