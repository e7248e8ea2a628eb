"""What the three servers share. Each takes an app's `stream`, or else its `send`."""

import asyncio
import inspect
import json
import logging
from collections.abc import AsyncGenerator, AsyncIterator, Callable
from contextlib import aclosing
from typing import Any

from ..outcomes import FOR_THE_USER, Event

Served = Callable[..., Any]
"""Is called with (conversation, message, user=, message_id=)."""

FAILED = "The run failed. The service's log has the cause."
HEARTBEAT_SECONDS = 15


async def events_of(
    served: Served, conversation: str, message: Any, user: str, message_id: str | None
) -> AsyncGenerator[Event, None]:
    work = served(conversation, message, user=user or None, message_id=message_id)
    if inspect.isawaitable(work):
        outcome = await work
        if isinstance(outcome, str):
            yield Event("text", text=outcome)
        yield Event("done", outcome=outcome)
        return
    async with aclosing(work):
        async for event in work:
            yield event


def words_for(error: Exception) -> str:
    """What the caller may be told. Any other error's text may quote a request."""
    if isinstance(error, FOR_THE_USER):
        return str(error)
    logging.getLogger(__name__).error("The run failed.", exc_info=error)
    return FAILED


async def server_sent(items: AsyncGenerator[Any, None]) -> AsyncIterator[str]:
    """Each item as JSON. While there is none, a comment keeps the connection from timing out."""
    coming = asyncio.ensure_future(anext(items, None))
    try:
        while True:
            await asyncio.wait([coming], timeout=HEARTBEAT_SECONDS)
            if not coming.done():
                yield ": working\n\n"
            elif (item := coming.result()) is None:
                return
            else:
                coming = asyncio.ensure_future(anext(items, None))
                yield f"data: {json.dumps(item, default=str)}\n\n"
    finally:
        coming.cancel()
