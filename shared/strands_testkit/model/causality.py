"""Works out which model calls had to wait for which, from the run's structure and not a clock.

Every asyncio task is a branch of the task that started it. A branch starts at its parent's current
point. Each model call moves the branch one point on, and whatever its parents do next counts as
coming after that call. Tasks that start together are therefore parallel, even if a semaphore or the
network staggers them.

The branch travels as OpenTelemetry baggage, so it follows a call over HTTP into a service of the
same process. Threads share the branch that started them, so their calls count as a sequence, unless
each is given its own with `in_this_thread`.
"""

import asyncio
import contextvars
import itertools
import secrets
import threading
from collections.abc import Callable, Container, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cache, wraps
from typing import Any
from weakref import WeakValueDictionary

from opentelemetry import baggage, context

_KEY = "strands_testkit.branch"
_sent: "WeakValueDictionary[str, Branch]" = WeakValueDictionary()
_roots: list[Callable[[], "Branch"]] = []
_thread = threading.local()


@dataclass(eq=False, slots=True)
class Point:
    """A model call, or a moment at which a branch has waited for several."""

    depth: int
    place: tuple[int, ...] = ()
    after: Sequence["Point"] = field(default=(), repr=False)

    def nearest(self, known: Container["Point"]) -> Iterator["Point"]:
        """Yield the known points that this one waited for with no other known point between."""
        pending, seen = list(self.after), set()
        while pending:
            if (earlier := pending.pop()) not in seen:
                seen.add(earlier)
                if earlier in known:
                    yield earlier
                else:
                    pending += earlier.after


class Branch:
    """One asyncio task's position in the run.

    With `follows_parents`, a task that is left running in the background, such as a worker on a
    queue, counts as working after whatever its parents have done meanwhile.

    With `is_a_thread`, nothing waits for the branch's calls until it is passed to `join`. A thread
    runs while its parent does, so otherwise their order would depend on timing.
    """

    def __init__(
        self,
        parent: "Branch | None" = None,
        *,
        follows_parents: bool = False,
        is_a_thread: bool = False,
    ) -> None:
        self.parent, self.is_a_thread = parent, is_a_thread
        self.has_called = False
        """Whether this branch, or one that it has waited for, has made a model call."""
        self.follows_parents: bool = parent.follows_parents if parent else follows_parents
        self.own_last: list[Point] = []
        self.awaited: list[Point] = [parent.here() if parent else Point(0)]
        self.path: tuple[int, ...] = (*parent.path, next(parent.children)) if parent else ()
        self.children: Iterator[int] = itertools.count()
        self.within: Any = parent.within if parent else None
        """The invocation of the tool or Graph node that is running in this branch."""
        self.on_early_failure: Callable[[str, str], None] | None = (
            parent.on_early_failure if parent else None
        )
        """Called with the name and the error of an agent that fails before any model call."""

    def here(self) -> Point:
        if len(self.awaited) > 1:
            self.awaited = [Point(max(p.depth for p in self.awaited), self.path, self.awaited)]
        return self.awaited[0]

    def join(self, thread: "Branch") -> None:
        """Note that this branch has waited for a thread's branch to end."""
        if thread.has_called:
            self._add(list(thread.awaited))

    def _add(self, points: list[Point]) -> None:
        """Have this branch wait for the points, and its parents too, as far as a thread's start."""
        branch: Branch | None = self
        while branch:
            branch.awaited += points
            branch.has_called = True
            branch = None if branch.is_a_thread else branch.parent

    def __str__(self) -> str:
        """Return an id for the branch, which OpenTelemetry sends in HTTP headers."""
        _sent[name := secrets.token_hex(8)] = self
        return name


def advance(*chains: int) -> list[list[Point]]:
    """Add parallel chains of model calls to the current branch, and return their points.

    Each argument is the length of one chain. The result is empty if the run is not being tracked.
    """
    if (here := current()) is None:
        return []
    branch = here.parent
    while branch and here.follows_parents:
        if branch.own_last:
            here.awaited += [p for p in branch.own_last if p.depth > here.here().depth]
        branch = branch.parent
    start, made = here.here(), []
    for length in chains:
        points = [start]
        for _ in range(length):
            points.append(Point(points[-1].depth + 1, here.path, [points[-1]]))
        made.append(points[1:])
    ends = [points[-1] for points in made if points]
    here.awaited, here.own_last = list(ends) or [start], ends
    here.has_called = True
    if here.parent and not here.is_a_thread:
        here.parent._add(ends)
    return made


@contextmanager
def in_this_thread(branch: Branch) -> Iterator[None]:
    """Give the running thread a branch that was made with `is_a_thread`."""
    outer, _thread.branch = getattr(_thread, "branch", None), branch
    try:
        with _inside(branch):
            yield
    finally:
        _thread.branch = outer


@contextmanager
def _inside(branch: Branch) -> Iterator[None]:
    _patch_asyncio()  # A sync call of an agent starts a new event loop.
    token = context.attach(baggage.set_baggage(_KEY, branch))
    try:
        yield
    finally:
        context.detach(token)


@contextmanager
def tracking() -> Iterator[None]:
    """Follow the tasks that are started inside this block. Needs a running event loop."""
    loop = asyncio.get_running_loop()
    previous = loop.get_task_factory()
    loop.set_task_factory(_fork)  # `_patch_asyncio` does not reach a native loop, such as uvloop.
    try:
        with _inside(Branch()):
            yield
    finally:
        loop.set_task_factory(previous)


@contextmanager
def rooted(root: Callable[[], Branch]) -> Iterator[None]:
    """Track tasks on every event loop inside this block, starting from the branch `root()`."""
    _patch_asyncio()
    _roots.append(root)
    try:
        yield
    finally:
        _roots.remove(root)


@cache
def _patch_asyncio() -> None:
    """Patch `create_task` so that each new task gets a branch.

    A task factory is not enough, because calling an agent starts a new event loop. The patch stays
    in place, and does nothing outside a tracked run.
    """
    create: Any = asyncio.BaseEventLoop.create_task

    @wraps(create)
    def create_task(loop: asyncio.BaseEventLoop, coroutine: Any, **options: Any) -> Any:
        is_a_clean_up = type(coroutine).__name__ == "async_generator_athrow"
        if is_a_clean_up or options.get("context") or loop.get_task_factory() or not current():
            return create(loop, coroutine, **options)
        return _branched().run(create, loop, coroutine, **options)

    asyncio.BaseEventLoop.create_task = create_task  # type: ignore[method-assign,assignment]


def _branched() -> contextvars.Context:
    """Return the context for a new task, with a new branch in it."""
    own = contextvars.copy_context()
    if parent := current():
        own.run(context.attach, baggage.set_baggage(_KEY, Branch(parent)))
    return own


def current() -> Branch | None:
    """Return the running code's branch, or None if the run is not being tracked."""
    value = baggage.get_baggage(_KEY)
    branch = value if value is None or isinstance(value, Branch) else _sent.get(str(value))
    # OpenTelemetry and `copy_context().run` both put the parent's context back in a new thread.
    own = starter = getattr(_thread, "branch", None)
    while starter and starter.is_a_thread:
        if value is (starter := starter.parent):
            return own
    return branch or (_roots[-1]() if _roots else None)


def _fork(loop: asyncio.AbstractEventLoop, coroutine: Any, /, **options: Any) -> asyncio.Task[Any]:
    own = _branched() if options.get("context") is None else contextvars.copy_context()
    return own.run(lambda: asyncio.Task(coroutine, loop=loop, **options))
