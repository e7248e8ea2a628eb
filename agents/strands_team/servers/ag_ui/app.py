"""The HTTP app. A run sends a message, answers interrupts, or only asks what is waiting."""

from collections.abc import AsyncGenerator
from contextlib import aclosing
from typing import Any
from uuid import uuid4

from ag_ui import core
from pydantic import ValidationError
from starlette.applications import Starlette
from starlette.requests import Request
from starlette.responses import JSONResponse, Response, StreamingResponse
from starlette.routing import Route

from ...conversation.progress import wants_tool_ends
from ...outcomes import AnswerReplaced, Event, NothingWaits, Reply, Waiting
from ..callers import MAX_BODY, UNKNOWN, Caller, checked, user_of
from ..serving import Served, events_of, server_sent, status_in
from .events import RunEvents
from .requests import answers_in, last_message_in, refuse_what_is_not_read

ALREADY_ANSWERED = "Your answer was not used, as that question had already been answered."

Events = AsyncGenerator[Event, None]


def app_around(stream: Served, *, caller: Caller | None = None) -> Starlette:
    """Return an ASGI app that serves a project's `stream` function over AG-UI.

    `caller` identifies the user of each request. See `servers.callers`.
    """
    who = checked(caller)

    async def run(request: Request) -> Response:
        if (user := await user_of(who, request)) is None:
            return JSONResponse({"error": UNKNOWN}, 401, {"WWW-Authenticate": "Bearer"})
        try:
            asked = core.RunAgentInput.model_validate_json(await request.body())
        except ValidationError:
            return JSONResponse({"error": "The body is not AG-UI's RunAgentInput."}, 422)
        lines = server_sent(_run(stream, asked, user))
        return StreamingResponse(lines, media_type="text/event-stream")

    return Starlette(routes=[Route("/", run, methods=["POST"])], max_body_size=MAX_BODY)


async def _run(stream: Served, asked: core.RunAgentInput, user: str) -> AsyncGenerator[Any, None]:
    wants_tool_ends.set(True)
    run = RunEvents(asked)
    yield _plain(run.start())
    try:
        async with aclosing(_events(stream, asked, user)) as events:
            async for event in events:
                for told in run.tell(event):
                    yield _plain(told)
    except Exception as error:
        for told in run.fail(error):
            yield _plain(told)


async def _events(stream: Served, asked: core.RunAgentInput, user: str) -> Events:
    refuse_what_is_not_read(asked)
    if asked.resume:
        events = _resumed(stream, asked, user)
    elif asked.messages:
        sent = last_message_in(asked.messages)
        events = events_of(stream, asked.thread_id, sent.message, user, sent.id)
    else:  # For example, the page has been reloaded.
        yield Event("done", outcome=await _waiting_in(stream, asked.thread_id, user))
        return
    async with aclosing(events):
        async for event in events:
            yield event


async def _resumed(stream: Served, asked: core.RunAgentInput, user: str) -> Events:
    waiting = await _waiting_in(stream, asked.thread_id, user)
    sent = answers_in(asked.resume or (), waiting.interrupts if waiting else (), user)
    # Changing an answer back gives the same resume as before, so try again with a new id.
    for name in (sent.id, f"{sent.id}-{uuid4().hex}"):
        events = events_of(stream, asked.thread_id, sent.message, user, name)
        try:
            async with aclosing(events):
                async for event in events:
                    yield event
        except AnswerReplaced:
            continue
        except NothingWaits:  # A client can do nothing else until a run with its resume finishes.
            if not (outcome := await _outcome_without_it(stream, asked, user)):
                raise
            reply = f"\n{outcome}" if isinstance(outcome, Reply) else ""
            yield Event("text", text=ALREADY_ANSWERED + reply)
            yield Event("done", outcome=outcome)
        return


async def _outcome_without_it(
    stream: Served, asked: core.RunAgentInput, user: str
) -> Reply | Waiting | None:
    """Return the outcome of the page's last message, after someone else has answered."""
    ids = [message.id for message in asked.messages if message.role == "user"]
    status = await status_in(stream, asked.thread_id, user, ids[-1]) if ids else None
    return status.outcome if status and isinstance(status.outcome, Reply | Waiting) else None


async def _waiting_in(stream: Served, thread: str, user: str) -> Waiting | None:
    status = await status_in(stream, thread, user)
    return status.outcome if status and isinstance(status.outcome, Waiting) else None


def _plain(event: core.BaseEvent) -> Any:
    return event.model_dump(mode="json", by_alias=True, exclude_none=True)
