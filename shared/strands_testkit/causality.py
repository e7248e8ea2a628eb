"""Which model calls had to wait for which, from the run's structure and with no clock.

Every asyncio task is a branch of the task that started it. A branch starts at its parent's depth,
each model call takes it one deeper, and its parents are at least as deep from then on. Tasks that
start together are therefore parallel, however a semaphore or the network staggers them.

The branch travels as OpenTelemetry baggage, so it follows a call over HTTP into a service of the
same process. Threads share the branch that started them, so their calls count as a sequence.
"""

import asyncio
import contextvars
import itertools
import secrets
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any
from weakref import WeakValueDictionary

from opentelemetry import baggage, context

_KEY = "strands_testkit.branch"
_sent: "WeakValueDictionary[str, _Branch]" = WeakValueDictionary()


class _Branch:
    def __init__(self, parent: "_Branch | None" = None) -> None:
        self.parent = parent
        self.depth: int = parent.depth if parent else 0
        self.path: tuple[int, ...] = (*parent.path, next(parent.children)) if parent else ()
        self.children: Iterator[int] = itertools.count()

    def __str__(self) -> str:
        """The form in which it crosses HTTP."""
        _sent[name := secrets.token_hex(8)] = self
        return name


def advance(calls: int = 1) -> tuple[int, tuple[int, ...]] | None:
    """Count calls on the current branch. Gives its depth and place, or None outside `tracking`."""
    here = branch = _current()
    if here is None:
        return None
    depth = here.depth + calls
    while branch:
        branch.depth = max(branch.depth, depth)
        branch = branch.parent
    return depth, here.path


@contextmanager
def tracking() -> Iterator[None]:
    """Follow the tasks that are started inside this block. Needs a running event loop."""
    loop = asyncio.get_running_loop()
    previous = loop.get_task_factory()
    loop.set_task_factory(_fork)
    token = context.attach(baggage.set_baggage(_KEY, _Branch()))
    try:
        yield
    finally:
        context.detach(token)
        loop.set_task_factory(previous)


def _current() -> _Branch | None:
    value = baggage.get_baggage(_KEY)
    return value if isinstance(value, _Branch) else _sent.get(str(value))


def _fork(loop: asyncio.AbstractEventLoop, coroutine: Any, /, **options: Any) -> asyncio.Task[Any]:
    if options.get("context") is None and (parent := _current()):
        options["context"] = contextvars.copy_context()
        options["context"].run(context.attach, baggage.set_baggage(_KEY, _Branch(parent)))
    return asyncio.Task(coroutine, loop=loop, **options)
