"""Python's garbage collector, which would take much of a short command's time."""

import atexit
import gc
from functools import cache


@cache
def collect_seldom() -> None:
    gc.set_threshold(20_000)  # The default of 700 collects all through the SDK's long imports.
    atexit.register(gc.freeze)  # Or it goes through all of them once more on the way out.


def collect_at_exit() -> None:
    """For a user's code, which may hold a file that only the last collection would close."""
    atexit.unregister(gc.freeze)
