import os
import signal

from hypothesis import HealthCheck, settings

# Tests that change HOME must still find the compiled kernels.
_user_cache = os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache")
os.environ.setdefault("HOWDAH_CACHE", os.path.join(_user_cache, "howdah", "kernels"))
# A shell that has entered a sandbox must not send the tests' paths there.
os.environ.pop("HOWDAH_FS", None)
# A shell's background job ignores Ctrl-C, and so would every command that the tests start.
signal.signal(signal.SIGINT, signal.default_int_handler)

settings.register_profile(
    "seeded", derandomize=True, database=None, deadline=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")


def pytest_sessionstart():
    """Compile now, so that no test sees the notice or waits for it."""
    from howdah.kernels import native

    native.load()
