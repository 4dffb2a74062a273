"""What every process does that exists only to run tasks, on this machine or on a cluster."""

import gc
import os
import threading
import time
import traceback

from howdah.errors import HowdahError, JobError, out_of_memory


def prepare_process() -> None:
    threading.Thread(target=_end_with, args=(os.getppid(),), daemon=True).start()
    # Tasks hold millions of small lists, which the collector would walk again and again for nothing.
    gc.set_threshold(200_000, 50, 50)


def as_reported(error: Exception) -> HowdahError:
    """What the driver is told of a task's failure."""
    if isinstance(error, HowdahError):
        return error
    if isinstance(error, MemoryError):
        return out_of_memory()
    return JobError(f"a worker process failed:\n{''.join(traceback.format_exception(error)).rstrip()}")


def _end_with(parent: int) -> None:
    """A parent that is killed outright cannot end this process, and the user's code may never come back to us."""
    while os.getppid() == parent:
        time.sleep(0.2)
    os._exit(1)
