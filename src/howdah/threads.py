"""Run work on several threads so that the first failure, or Ctrl-C, stops them all."""

import threading
from collections.abc import Callable

_SECONDS_TO_STOP = 0.6


class Cancelled(BaseException):
    """Ends work that is no longer wanted. Users' `except Exception` must not catch it."""


def in_threads(count: int, work: Callable[[int], None], stop: threading.Event) -> None:
    """Call `work(0)` on this thread and the rest on others. A failure sets `stop`, which `work` must heed."""
    failures: list[BaseException] = []

    def guarded(number: int) -> None:
        try:
            work(number)
        except BaseException as failure:
            failures.append(failure)
            stop.set()

    others = [threading.Thread(target=guarded, args=(number,), daemon=True) for number in range(1, count)]
    try:
        for thread in others:
            thread.start()
        guarded(0)
        if not any(isinstance(failure, KeyboardInterrupt) for failure in failures):
            for thread in others:
                thread.join()
    except BaseException as failure:
        failures.append(failure)
        stop.set()
    if failures:
        # A thread may be stuck reading a pipe, and an interrupt cannot wait for that.
        for thread in others:
            if thread.is_alive():
                thread.join(_SECONDS_TO_STOP / len(others))
        raise min(failures, key=lambda failure: (isinstance(failure, Cancelled), isinstance(failure, Exception)))
