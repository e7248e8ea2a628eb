"""Helpers that the three servers share. Each server wraps an app's `stream` or `send`."""

import asyncio
import inspect
import json
import logging
from collections.abc import AsyncGenerator, AsyncIterator, Callable
from contextlib import aclosing
from typing import Any

from ..conversation.status import Status, StatusRequest
from ..outcomes import CALLS_SO_FAR, FOR_THE_USER, LISTS, Calls, Event, Waiting

Served = Callable[..., Any]
"""An app's `stream` or `send`. It is called with (conversation, message, user=, message_id=)."""

FAILED = "The run failed. The service's log has the cause."
HEARTBEAT_SECONDS = 15
STATUS_SECONDS = 5


async def events_of(
    served: Served, conversation: str, message: Any, user: str, message_id: str | None
) -> AsyncGenerator[Event, None]:
    """Send a message, and yield its events, whether `served` is a `stream` or a `send`."""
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


async def outcome_of(
    served: Served, conversation: str, message: Any, user: str, message_id: str | None
) -> Any:
    events = [event async for event in events_of(served, conversation, message, user, message_id)]
    return events[-1].outcome


async def status_in(
    served: Served, conversation: str, user: str, message_id: str | None = None
) -> Status | None:
    """Ask for a message's status. Return None if there is no `Conversation` behind `served`."""
    try:
        async with asyncio.timeout(STATUS_SECONDS):
            outcome = await outcome_of(served, conversation, StatusRequest(), user, message_id)
    except FOR_THE_USER:
        return None
    return outcome if isinstance(outcome, Status) else None


def tools_by_outcome(ending: object) -> dict[str, list[str]]:
    """Return `made`, `not_made` and `unknown` by tool name, for a reply or an error.

    Arguments and results stay on the server. If the lists are not known they are left out, since
    empty ones would say that nothing happened.
    """
    calls = getattr(ending, CALLS_SO_FAR, ending)
    if not isinstance(calls, Calls) or isinstance(calls, Waiting):
        return {}
    return {name: [call.tool for call in getattr(calls, name)] for name in LISTS}


def public_message_of(error: Exception) -> str:
    """Return an error's text if it is safe to show the caller, or else log it and return FAILED.

    The text of an unexpected error may quote a model request.
    """
    if isinstance(error, FOR_THE_USER):
        return str(error)
    logging.getLogger(__name__).error("The run failed.", exc_info=error)
    return FAILED


async def server_sent(
    items: AsyncGenerator[Any, None], loop: asyncio.AbstractEventLoop | None = None
) -> AsyncIterator[str]:
    """Yield each item as a server-sent event, and a comment when idle to keep the connection open.

    The items are produced on `loop`, which may be another thread's. That work is cancelled if the
    caller disconnects.
    """
    here = asyncio.get_running_loop()
    lines: asyncio.Queue[str | None] = asyncio.Queue()

    async def make() -> None:
        async with aclosing(items):
            async for item in items:
                line = f"data: {json.dumps(item, default=str)}\n\n"
                here.call_soon_threadsafe(lines.put_nowait, line)

    making = asyncio.wrap_future(asyncio.run_coroutine_threadsafe(make(), loop or here))
    making.add_done_callback(lambda _: lines.put_nowait(None))
    try:
        while line := await _next_line(lines):
            yield line
        making.result()
    finally:
        making.cancel()


async def _next_line(lines: asyncio.Queue[str | None]) -> str | None:
    try:
        async with asyncio.timeout(HEARTBEAT_SECONDS):
            return await lines.get()
    except TimeoutError:
        return ": working\n\n"
