"""AG-UI, for a front end. Extra: `ag-ui`.

A thread is a conversation. Only the UI's last message is read, as the server has the rest.
"""

from collections.abc import AsyncGenerator, Iterator
from contextlib import aclosing
from typing import Any
from uuid import uuid4

from ag_ui import core
from pydantic import ValidationError
from starlette.applications import Starlette
from starlette.requests import Request
from starlette.responses import JSONResponse, Response, StreamingResponse
from starlette.routing import Route
from strands.interrupt import Interrupt

from ..approval import answers, call_in
from ..outcomes import BadMessage, Event, Message, Waiting
from .callers import MAX_BODY, UNKNOWN, Caller, checked, user_of
from .serving import Served, events_of, server_sent, words_for

APPROVAL = {
    "type": "object",
    "properties": {"approved": {"type": "boolean"}, "arguments": {"type": "object"}},
    "required": ["approved"],
    "additionalProperties": False,
}


def app_around(stream: Served, *, caller: Caller | None = None) -> Starlette:
    """For uvicorn. `stream` is that of a project's app.py, and `caller` is as in `callers`."""
    who = checked(caller)

    async def run(request: Request) -> Response:
        if (user := await user_of(who, request)) is None:
            return JSONResponse({"error": UNKNOWN}, 401, {"WWW-Authenticate": "Bearer"})
        try:
            asked = core.RunAgentInput.model_validate_json(await request.body())
        except ValidationError:
            return JSONResponse({"error": "The body is not AG-UI's RunAgentInput."}, 422)
        return StreamingResponse(
            server_sent(_run(stream, asked, user)), media_type="text/event-stream"
        )

    return Starlette(routes=[Route("/", run, methods=["POST"])], max_body_size=MAX_BODY)


async def _run(stream: Served, asked: core.RunAgentInput, user: str) -> AsyncGenerator[Any, None]:
    run = _Run(asked)
    yield _plain(core.RunStartedEvent(**run.ids))
    try:
        events = events_of(stream, asked.thread_id, _message_in(asked), user, asked.run_id)
        async with aclosing(events):
            async for event in events:
                for told in run.tell(event):
                    yield _plain(told)
    except Exception as error:
        yield _plain(core.RunErrorEvent(message=words_for(error)))


def _plain(event: core.BaseEvent) -> Any:
    return event.model_dump(mode="json", by_alias=True, exclude_none=True)


class _Run:
    """Puts our events in AG-UI's terms. An agent at work is a step."""

    def __init__(self, asked: core.RunAgentInput) -> None:
        self.ids: dict[str, Any] = {"thread_id": asked.thread_id, "run_id": asked.run_id}
        self.open_text: str | None = None
        """The id of the text message that is being written."""
        self.texts = 0
        self.at_work: list[str] = []

    def tell(self, event: Event) -> Iterator[core.BaseEvent]:
        if event.kind in ("start", "tool"):  # Any text so far was a remark, and not the reply.
            yield from self._end_the_text()
        if event.kind == "start":
            if event.agent not in self.at_work:  # Two steps cannot have one name at once.
                yield core.StepStartedEvent(step_name=event.agent)
            self.at_work.append(event.agent)
        elif event.kind == "end" and event.agent in self.at_work:
            self.at_work.remove(event.agent)
            if event.agent not in self.at_work:
                yield core.StepFinishedEvent(step_name=event.agent)
        elif event.kind == "tool":
            call = uuid4().hex
            yield core.ToolCallStartEvent(tool_call_id=call, tool_call_name=event.tool)
            yield core.ToolCallEndEvent(tool_call_id=call)
        elif event.kind == "text":
            yield from self._text(event.text)
        elif event.kind == "done":
            yield from self._finish(event.outcome)

    def _text(self, piece: str) -> Iterator[core.BaseEvent]:
        if not self.open_text:
            self.texts += 1
            self.open_text = f"reply-{self.ids['run_id']}-{self.texts}"
            yield core.TextMessageStartEvent(message_id=self.open_text, role="assistant")
        yield core.TextMessageContentEvent(message_id=self.open_text, delta=piece)

    def _end_the_text(self) -> Iterator[core.BaseEvent]:
        if self.open_text:
            yield core.TextMessageEndEvent(message_id=self.open_text)
        self.open_text = None

    def _finish(self, outcome: Any) -> Iterator[core.BaseEvent]:
        more: dict[str, Any] = {}
        if isinstance(outcome, Waiting):
            if not outcome.is_taken:
                raise BadMessage("This thread waits for a person. Answer that first, in `resume`.")
            yield from self._text(outcome.note) if outcome.note else ()
            asked = list(map(_interrupt, outcome.interrupts))
            more["outcome"] = core.RunFinishedInterruptOutcome(interrupts=asked)
        yield from self._end_the_text()
        for agent in dict.fromkeys(self.at_work):
            yield core.StepFinishedEvent(step_name=agent)
        yield core.RunFinishedEvent(**self.ids, **more)


def _interrupt(asked: Interrupt) -> core.Interrupt:
    call = call_in(asked)
    return core.Interrupt(
        id=asked.id,
        reason="confirmation" if call else "input_required",
        message=f"Allow {call}?" if call else str(asked.reason or asked.name),
        response_schema=APPROVAL if call else {"type": "string"},
        metadata={"asked": asked.reason},
    )


def _message_in(asked: core.RunAgentInput) -> Message:
    if asked.resume:
        return answers({entry.interrupt_id: _response(entry) for entry in asked.resume})
    if not asked.messages or not isinstance(last := asked.messages[-1], core.UserMessage):
        raise BadMessage("The last message must be the user's.")
    if isinstance(last.content, str):
        return last.content
    texts = [part.text for part in last.content if part.type == "text"]
    if len(texts) < len(last.content):
        raise BadMessage("Send only text.")
    return "\n".join(texts)


def _response(entry: core.ResumeEntry) -> Any:
    return "no" if entry.status == "cancelled" or entry.payload is None else entry.payload
