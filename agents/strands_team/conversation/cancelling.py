"""Stops a message without cutting off a side effect or a write that is under way."""

import asyncio
import time
from collections.abc import Awaitable, Callable
from contextlib import suppress
from contextvars import ContextVar
from typing import TypeVar

T = TypeVar("T")

GRACE_SECONDS = 30
STOPPED = "The message has been cancelled, or has failed."

has_timed_out: ContextVar[Callable[[], bool]] = ContextVar("has_timed_out", default=lambda: False)
"""A server's deadline cancels a message too. The server sets this, so that it counts as failed."""


async def with_grace(
    work: Awaitable[T], wind_up: Callable[[], Awaitable[object]] | None = None
) -> T:
    """Await `work`. If this is cancelled, first wait for `wind_up`, or else for `work` itself.

    That wait ends after GRACE_SECONDS, or at a second cancellation.
    """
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
        task.exception()  # Retrieve it, or asyncio would log it.


class StopSignal:
    """Once this is on, no further step of the message starts. Running side effects may finish."""

    def __init__(self) -> None:
        self.error: Exception | None = None
        self._sender = asyncio.current_task()
        self._earlier_cancels = self._cancels()
        self._running: set[object] = set()
        self._has_given_up = False
        self.was_triggered = False
        """True if the storage or the app's own code stopped the message, and not a model."""

    @property
    def is_on(self) -> bool:
        """Return whether the message has failed or been cancelled.

        A CancelledError takes a few turns of the event loop to arrive, so this reads the task's
        count of cancellations, which changes at once.
        """
        return bool(self.error) or self._cancels() > self._earlier_cancels

    def trigger(self, error: Exception) -> None:
        """Stop the message, which then fails with this error."""
        self.error, self.was_triggered = self.error or error, True

    def raise_if_on(self) -> None:
        if self.is_on:
            raise self.error or RuntimeError(STOPPED)

    async def stop(self) -> None:
        """Start nothing more, and wait for the side effects that are running."""
        self.error = self.error or RuntimeError(STOPPED)
        deadline = time.monotonic() + GRACE_SECONDS
        try:
            # An effect may be on another thread's event loop.
            while self._running and time.monotonic() < deadline:
                await asyncio.sleep(0.01)
        finally:
            self._has_given_up = True

    async def uninterrupted(self, effect: Awaitable[T]) -> T:
        """Await a side effect, and delay any cancellation until it ends or GRACE_SECONDS pass.

        A Graph cancels all its nodes when one fails, and a side effect that is cut off has an
        unknown outcome.
        """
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
