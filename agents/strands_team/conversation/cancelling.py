"""What a cancel must not cut off."""

import asyncio
import time
from collections.abc import Awaitable, Callable
from contextlib import suppress
from typing import TypeVar

T = TypeVar("T")

GRACE_SECONDS = 30
STOPPED = "The message has been cancelled, or has failed."


async def with_grace(
    work: Awaitable[T], wind_up: Callable[[], Awaitable[object]] | None = None
) -> T:
    """Awaits the work. A cancel first waits for `wind_up`, or else for the work itself. That wait
    ends with the grace, or with a second cancel."""
    task = asyncio.ensure_future(work)
    try:
        await asyncio.wait([task])
    except asyncio.CancelledError:
        ending = asyncio.ensure_future(wind_up()) if wind_up else task
        try:
            await asyncio.wait([ending], timeout=GRACE_SECONDS)
        finally:
            ending.cancel()
            await _stop(task)
        raise
    return task.result()


async def _stop(task: asyncio.Future[T]) -> None:
    while task.cancel():  # On Python 3.11 a Graph can lose a cancel, and go on.
        await asyncio.wait([task], timeout=0.05)
    if not task.cancelled():
        task.exception()  # Or asyncio would log it.


class Brake:
    """Once it is on, no further step of a message starts. Effects that are running may finish."""

    def __init__(self) -> None:
        self.error: Exception | None = None
        self._sender = asyncio.current_task()
        self._earlier_cancels = self._cancels()
        self._running: set[object] = set()
        self._has_given_up = False
        self.was_pulled_early = False
        """The storage or the app's own code stopped the message, and no model did."""

    @property
    def is_on(self) -> bool:
        """A cancel takes a few loop ticks to arrive, but its task counts it at once."""
        return bool(self.error) or self._cancels() > self._earlier_cancels

    def pull(self, error: Exception) -> None:
        self.error, self.was_pulled_early = self.error or error, True

    def raise_if_on(self) -> None:
        if self.is_on:
            raise self.error or RuntimeError(STOPPED)

    async def stop(self) -> None:
        """Start nothing more, and wait for the effects that are running."""
        self.error = self.error or RuntimeError(STOPPED)
        deadline = time.monotonic() + GRACE_SECONDS
        try:
            # An effect may be on another thread's event loop.
            while self._running and time.monotonic() < deadline:
                await asyncio.sleep(0.01)
        finally:
            self._has_given_up = True

    async def uninterrupted(self, effect: Awaitable[T]) -> T:
        """Await an effect, and hold back any cancel until it has ended or the grace is over. A
        Graph cancels all its nodes when one fails, and a cut-off effect has an unknown outcome."""
        self._running.add(task := asyncio.ensure_future(effect))
        try:
            await asyncio.wait([task])
        except asyncio.CancelledError:
            deadline = time.monotonic() + GRACE_SECONDS
            while not (task.done() or self._has_given_up) and time.monotonic() < deadline:
                with suppress(asyncio.CancelledError):
                    await asyncio.wait([task], timeout=0.05)
            await _stop(task)
            raise
        finally:
            self._running.discard(task)
        return task.result()

    def _cancels(self) -> int:
        return self._sender.cancelling() if self._sender else 0
