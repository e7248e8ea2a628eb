"""What a cancel must not cut off."""

import asyncio
from collections.abc import Awaitable, Callable
from typing import TypeVar

T = TypeVar("T")

GRACE_SECONDS = 30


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
