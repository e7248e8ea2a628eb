"""Follows a run into the threads that a user's code starts, which inherit no context variables.

Each thread, or job in a pool, gets its own branch of the run. Its model calls count as parallel to
other work until some code waits for it. The wrappers do nothing outside `following`.
"""

import concurrent.futures as futures
import threading
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field
from functools import cache, wraps
from typing import Any

from strands_testkit.model import causality
from strands_testkit.model.causality import Branch

from .attempt import Attempt

NEVER_JOINED = (
    "A thread made model calls, and no join(), result() or wait() was seen for it. So later calls "
    "were not counted as waiting for those, and depth and seconds may be too low."
)


@dataclass
class _Threads:
    run: Attempt
    unjoined: set[Branch] = field(default_factory=set)
    """The branches that nothing has waited for."""
    in_pool: dict[object, list[Branch]] = field(default_factory=dict)

    def join(self, waiter: Branch, branch: Branch) -> None:
        waiter.join(branch)
        self.unjoined.discard(branch)


_threads: ContextVar[_Threads | None] = ContextVar("threads", default=None)
_carried: list[ContextVar[Any]] = [_threads]


def carry(variable: ContextVar[Any]) -> None:
    """Pass one of our variables on to a run's threads. The user's own behave as they always do."""
    _carried.append(variable)


def current_run() -> Attempt | None:
    return threads.run if (threads := _threads.get()) else None


@contextmanager
def following(run: Attempt) -> Iterator[None]:
    """Make `run` the current run in this block, and in every thread that the block starts."""
    install()
    with _holding(_threads, threads := _Threads(run)):
        yield
    if any(branch.has_called for branch in list(threads.unjoined)):
        run.caveats.append(NEVER_JOINED)


@cache
def install() -> None:
    """Wrap the ways to start and wait for a thread. Call this before user code imports `wait`."""
    for owner, name, wrapper in (
        (threading.Thread, "start", _start),
        (futures.ThreadPoolExecutor, "submit", _submit),
        (futures.ThreadPoolExecutor, "shutdown", _shutdown),
        (futures, "wait", _wait),
        (futures, "as_completed", _as_completed),
    ):
        original = getattr(owner, name)
        setattr(owner, name, wraps(original)(wrapper(original)))


class _Work:
    """The work of one thread or one job in a pool, which starts from the current branch."""

    def __init__(self, threads: _Threads, parent: Branch, pool: object) -> None:
        self._threads, self._parent = threads, parent
        self._branch = Branch(parent, is_a_thread=True)
        self._values = [(variable, variable.get()) for variable in _carried]
        threads.unjoined.add(self._branch)
        if pool:
            threads.in_pool.setdefault(pool, []).append(self._branch)

    def running(self, job: Callable[..., Any]) -> Callable[..., Any]:
        def in_its_branch(*args: Any, **options: Any) -> Any:
            with ExitStack() as stack:
                for variable, value in self._values:
                    stack.enter_context(_holding(variable, value))
                stack.enter_context(causality.in_this_thread(self._branch))
                return job(*args, **options)

        return in_its_branch

    def joining(self, wait: Callable[..., Any], is_done: Callable[[], bool]) -> Callable[..., Any]:
        def wait_and_join(*args: Any, **options: Any) -> Any:
            try:
                return wait(*args, **options)
            finally:
                if is_done():
                    # asyncio reads a result in a callback, which is outside the run.
                    waiter = _threads.get() is self._threads and causality.current()
                    self._threads.join(waiter or self._parent, self._branch)

        return wait_and_join


def _new_work(pool: object = None) -> _Work | None:
    threads = _threads.get()
    return _Work(threads, parent, pool) if threads and (parent := causality.current()) else None


def _start(original: Any) -> Any:
    def start(thread: Any) -> None:
        if work := _new_work():
            thread.run = work.running(thread.run)
            thread.join = work.joining(thread.join, lambda: not thread.is_alive())
        original(thread)

    return start


def _submit(original: Any) -> Any:
    def submit(pool: Any, job: Any, /, *args: Any, **options: Any) -> Any:
        if not (work := _new_work(pool)):
            return original(pool, job, *args, **options)
        with _holding(_threads, None):  # A worker that starts now will also run other code's jobs.
            future = original(pool, work.running(job), *args, **options)
        future.result = work.joining(future.result, future.done)
        future.exception = work.joining(future.exception, future.done)
        return future

    return submit


def _shutdown(original: Any) -> Any:
    def shutdown(pool: Any, wait: bool = True, **options: Any) -> None:
        original(pool, wait, **options)
        if wait and (threads := _threads.get()) and (waiter := causality.current()):
            for branch in threads.in_pool.pop(pool, ()):
                if branch in threads.unjoined:
                    threads.join(waiter, branch)

    return shutdown


def _wait(original: Any) -> Any:
    def wait(*args: Any, **options: Any) -> Any:
        result = original(*args, **options)
        for future in result.done:
            _join(future)
        return result

    return wait


def _as_completed(original: Any) -> Any:
    def as_completed(*args: Any, **options: Any) -> Iterator[Any]:
        for future in original(*args, **options):
            _join(future)
            yield future

    return as_completed


def _join(future: futures.Future[Any]) -> None:
    if not future.cancelled():
        future.exception()  # `_submit` has made this join the job's branch.


@contextmanager
def _holding(variable: ContextVar[Any], value: Any) -> Iterator[None]:
    token = variable.set(value)
    try:
        yield
    finally:
        variable.reset(token)
