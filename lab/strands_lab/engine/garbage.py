"""Tunes Python's garbage collector, which would otherwise take much of a short command's time."""

import atexit
import gc
from functools import cache


@cache
def collect_seldom() -> None:
    gc.set_threshold(20_000)  # The default of 700 collects all through the SDK's long imports.
    atexit.register(gc.freeze)  # Skip the last collection, at exit.


def collect_at_exit() -> None:
    """Restore the collection at exit. A user's code may hold a file that only that would close."""
    atexit.unregister(gc.freeze)
