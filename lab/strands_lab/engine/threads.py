"""Follows a run into the threads that a user's code starts, which inherit no context variables.

Each thread gets its own branch of the run, so calls in parallel threads count as parallel. The
wrappers are installed once, and do nothing outside `following`.
"""

import threading
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from contextvars import ContextVar
from functools import cache, wraps
from typing import Any

from strands_testkit.model import causality

from .attempt import Attempt

Job = Callable[..., Any]

_run: ContextVar[Attempt | None] = ContextVar("run", default=None)
current_run = _run.get


@contextmanager
def following(run: Attempt | None) -> Iterator[None]:
    """Make `run` the current run in this block, and in every thread that the block starts."""
    _install()
    token = _run.set(run)
    try:
        yield
    finally:
        _run.reset(token)


@cache
def _install() -> None:
    start_a_thread: Any = threading.Thread.start
    submit_a_job: Any = ThreadPoolExecutor.submit

    @wraps(start_a_thread)
    def start(thread: Any) -> None:
        if (run := _run.get()) and (parent := causality.current()):
            thread.run = _in_a_branch(thread.run, run, parent)
            thread.join = _waiting(thread.join, parent)
        start_a_thread(thread)

    @wraps(submit_a_job)
    def submit(pool: Any, job: Job, /, *args: Any, **options: Any) -> Any:
        if not ((run := _run.get()) and (parent := causality.current())):
            return submit_a_job(pool, job, *args, **options)
        job = _in_a_branch(job, run, parent)
        with following(None):  # A worker that starts now will also run other code's jobs.
            future = submit_a_job(pool, job, *args, **options)
        future.result = _waiting(future.result, parent)
        return future

    threading.Thread.start = start  # type: ignore[method-assign]
    ThreadPoolExecutor.submit = submit  # type: ignore[method-assign,assignment]


def _in_a_branch(job: Job, run: Attempt, parent: causality.Branch) -> Job:
    branch = parent.for_a_thread()

    def in_the_branch(*args: Any, **options: Any) -> Any:
        with following(run), causality.in_this_thread(branch):
            return job(*args, **options)

    return in_the_branch


def _waiting(wait: Job, parent: causality.Branch) -> Job:
    def waiting(*args: Any, **options: Any) -> Any:
        try:
            return wait(*args, **options)
        finally:
            parent.move_on()

    return waiting
