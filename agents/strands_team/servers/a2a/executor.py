"""Runs one task: gives its message to `send`, and puts the outcome in A2A's terms.

A task that waits for a person is `input-required`, and has the interrupts in a data part. The
answer is a data part {"interruptResponse": {"interruptId": ID, "response": "yes"}} for each.
"""

import asyncio
import json
from contextlib import aclosing, suppress
from dataclasses import dataclass, field
from typing import Any

from a2a import types
from a2a.server.agent_execution import AgentExecutor, RequestContext
from a2a.server.events import EventQueue
from a2a.server.tasks import TaskUpdater
from a2a.utils import get_data_parts, get_text_parts, new_task
from a2a.utils.errors import ServerError

from ...approval import CANCEL, answers
from ...outcomes import FOR_THE_USER, MAX_CHARACTERS, Event, Json, Message, NothingWaits, Waiting
from ..serving import Served, events_of, words_for
from .bounds import Bounds
from .store import caller_of

PROGRESS = "progress"
"""The key of an event in the metadata of a status update."""


@dataclass(frozen=True)
class Result:
    """A reply with more than text."""

    text: str
    data: Json | None = None
    metadata: Json = field(default_factory=dict)


class Sending(AgentExecutor):
    def __init__(self, served: Served, bounds: Bounds) -> None:
        self.served, self.bounds = served, bounds

    async def execute(self, context: RequestContext, event_queue: EventQueue) -> None:
        assert context.message and context.call_context
        if not (task := context.current_task):
            await event_queue.enqueue_event(task := new_task(context.message))
        is_streamed = context.call_context.state.get("method") == "message/stream"
        telling = _Telling(TaskUpdater(event_queue, task.id, task.context_id), is_streamed)
        message, user = message_in(context.message), caller_of(context.call_context)
        events = events_of(self.served, task.context_id, message, user, context.message.message_id)
        await telling.updater.start_work()
        try:
            async with asyncio.timeout(self.bounds.task_seconds) as deadline, aclosing(events):
                async for event in events:
                    await telling.tell(event)
        except FOR_THE_USER as error:
            await telling.updater.reject(telling.saying(str(error)))
        except Exception as error:
            late = f"The task passed its deadline of {self.bounds.task_seconds:g} s."
            why = late if deadline.expired() else words_for(error)
            await telling.updater.failed(telling.saying(why))

    async def cancel(self, context: RequestContext, event_queue: EventQueue) -> None:
        """The handler then cancels the work itself."""
        assert context.task_id and context.context_id
        await TaskUpdater(event_queue, context.task_id, context.context_id).cancel()

    async def give_up(self, task: types.Task, user: str) -> None:
        """Or the conversation would go on waiting for a task that is cancelled."""
        for data in get_data_parts(task.status.message.parts if task.status.message else []):
            said = answers({asked["interruptId"]: CANCEL for asked in data.get("interrupts", ())})
            with suppress(NothingWaits):  # It has been answered in another task.
                async for _ in events_of(self.served, task.context_id, said, user, None):
                    pass


class _Telling:
    """Only a caller who streams gets progress and pieces, as each is a write of the task."""

    def __init__(self, updater: TaskUpdater, is_streamed: bool) -> None:
        self.updater, self.is_streamed, self.has_text = updater, is_streamed, False

    def saying(self, text: str, *more: Any) -> types.Message:
        parts = [types.Part(part) for part in (types.TextPart(text=text), *more)]
        return self.updater.new_agent_message(parts)

    async def tell(self, event: Event) -> None:
        if event.kind == "done":
            await self._finish(event.outcome)
        elif self.is_streamed and event.kind == "text":
            await self._add([types.TextPart(text=event.text)], last_chunk=False)
        elif self.is_streamed:
            # Any text so far was a remark, so the next piece replaces the artifact.
            self.has_text &= event.kind == "end"
            progress = {"kind": event.kind, "agent": event.agent, "tool": event.tool}
            await self.updater.update_status(types.TaskState.working, metadata={PROGRESS: progress})

    async def _add(self, parts: list[Any], **more: Any) -> None:
        await self.updater.add_artifact(
            list(map(types.Part, parts)), "result", "result", append=self.has_text, **more
        )
        self.has_text = True

    async def _finish(self, reply: str | Result | Waiting) -> None:
        if isinstance(reply, Waiting):
            asked = [
                {"interruptId": i.id, "name": i.name, "reason": i.reason} for i in reply.interrupts
            ]
            question = self.saying(str(reply), types.DataPart(data={"interrupts": asked}))
            return await self.updater.requires_input(question, final=True)
        result = Result(reply) if isinstance(reply, str) else reply
        data = [] if result.data is None else [types.DataPart(data=result.data)]
        text = types.TextPart(text="" if self.has_text else result.text)
        await self._add([*data, text], metadata=result.metadata, last_chunk=True)
        return await self.updater.complete()


def message_in(message: types.Message) -> Message:
    """Answers to interrupts if it has any. Otherwise its text, with any data as JSON."""
    if any(isinstance(part.root, types.FilePart) for part in message.parts):
        raise ServerError(types.ContentTypeNotSupportedError(message="Send text or data."))
    data: list[Any] = get_data_parts(message.parts)
    if given := [part for part in data if "interruptResponse" in part]:
        return given
    texts = [*get_text_parts(message.parts), *(json.dumps(d, ensure_ascii=False) for d in data)]
    if not (text := "\n".join(texts).strip()):
        raise ServerError(types.InvalidParamsError(message="The message is empty."))
    if len(text) > MAX_CHARACTERS:  # Here, so that no task keeps it.
        too_long = f"A message has {MAX_CHARACTERS:,} characters at most."
        raise ServerError(types.InvalidParamsError(message=too_long))
    return text
