"""Converts a conversation's events to AG-UI's. Each running agent is an AG-UI step."""

import json
from collections.abc import Iterator
from typing import Any
from uuid import uuid4

from ag_ui import core
from strands.interrupt import Interrupt

from ...approval import call_in
from ...outcomes import Event, Waiting
from ..serving import public_message_of, tools_by_outcome

APPROVAL = {
    "type": "object",
    "properties": {
        "approved": {"type": "boolean"},
        "editedArgs": {"type": "object", "description": "Replaces all the arguments."},
        "reason": {"type": "string", "description": "Why it is not approved."},
    },
    "required": ["approved"],
    "additionalProperties": False,
}
STILL_WAITING = (
    "This thread is waiting for an answer to an interrupt. Answer that first, in `resume`. "
    "To list the open interrupts, send a run with no messages."
)

Events = Iterator[core.BaseEvent]


class RunEvents:
    def __init__(self, asked: core.RunAgentInput) -> None:
        self._ids: dict[str, Any] = {"thread_id": asked.thread_id, "run_id": asked.run_id}
        self._open_text: str | None = None
        """The id of the text message that is being written."""
        self._at_work: list[str] = []
        self._open_calls: dict[str, None] = {}

    def start(self) -> core.BaseEvent:
        return core.RunStartedEvent(**self._ids)

    def tell(self, event: Event) -> Events:
        match event.kind:
            case "start":
                yield from self._start_a_step(event.agent)
            case "end":
                yield from self._end_a_step(event.agent)
            case "tool":
                yield from self._start_a_call(event.call or uuid4().hex, event.tool)
            case "tool_end":
                yield from self._end_a_call(event.call, event.status)
            case "text":
                yield from self._text(event.text)
            case "done":
                yield from self._finish(event.outcome)

    def fail(self, error: Exception) -> Events:
        yield from self._end_all("unknown")
        yield core.RunErrorEvent(
            message=public_message_of(error), metadata=tools_by_outcome(error) or None
        )

    def _start_a_step(self, agent: str) -> Events:
        yield from self._end_the_text()  # Any text so far was a remark, and not the reply.
        if agent not in self._at_work:  # Two steps cannot have one name at once.
            yield core.StepStartedEvent(step_name=agent)
        self._at_work.append(agent)

    def _end_a_step(self, agent: str) -> Events:
        if agent in self._at_work:
            self._at_work.remove(agent)
            if agent not in self._at_work:
                yield core.StepFinishedEvent(step_name=agent)

    def _start_a_call(self, call: str, tool: str) -> Events:
        """Announce a tool call by name only. Its arguments and result stay on the server."""
        yield from self._end_the_text()
        self._open_calls[call] = None
        yield core.ToolCallStartEvent(tool_call_id=call, tool_call_name=tool)
        yield core.ToolCallArgsEvent(tool_call_id=call, delta="{}")
        yield core.ToolCallEndEvent(tool_call_id=call)

    def _end_a_call(self, call: str, status: str) -> Events:
        if call in self._open_calls:
            del self._open_calls[call]
            content = json.dumps({"status": status})
            yield core.ToolCallResultEvent(
                message_id=uuid4().hex, tool_call_id=call, content=content, role="tool"
            )

    def _text(self, piece: str) -> Events:
        if not self._open_text:
            self._open_text = uuid4().hex
            yield core.TextMessageStartEvent(message_id=self._open_text, role="assistant")
        yield core.TextMessageContentEvent(message_id=self._open_text, delta=piece)

    def _end_the_text(self) -> Events:
        if self._open_text:
            yield core.TextMessageEndEvent(message_id=self._open_text)
        self._open_text = None

    def _end_all(self, status: str) -> Events:
        """End all open text, calls and steps. A UI shows a call as running until it has a
        result."""
        yield from self._end_the_text()
        for call in list(self._open_calls):
            yield from self._end_a_call(call, status)
        for agent in list(self._at_work):
            yield from self._end_a_step(agent)

    def _finish(self, outcome: object) -> Events:
        if not isinstance(outcome, Waiting):
            yield from self._end_all("unknown")
            yield core.RunFinishedEvent(**self._ids, result=tools_by_outcome(outcome) or None)
            return
        asked = core.RunFinishedInterruptOutcome(interrupts=[*map(_interrupt, outcome.interrupts)])
        if not outcome.is_taken:  # The protocol requires an error here.
            open_ = asked.model_dump(mode="json", by_alias=True, exclude_none=True)["interrupts"]
            yield core.RunErrorEvent(message=STILL_WAITING, metadata={"interrupts": open_})
            return
        yield from self._end_all("paused")
        if outcome.note:
            yield from self._text(outcome.note)
            yield from self._end_the_text()
        yield core.RunFinishedEvent(**self._ids, outcome=asked)


def _interrupt(asked: Interrupt) -> core.Interrupt:
    call = call_in(asked)
    return core.Interrupt(
        id=asked.id,
        reason="confirmation" if call else "input_required",
        message=f"Allow {call}?" if call else str(asked.reason or asked.name),
        response_schema=APPROVAL if call else {"type": "string"},
        metadata={"asked": asked.reason},
    )
