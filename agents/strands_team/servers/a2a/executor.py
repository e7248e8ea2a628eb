"""Runs one task: gives its message to `send`, and puts the outcome in A2A's terms.

A task that waits for a person is `input-required`, and has the interrupts in a data part. The
answer is a data part {"interruptResponse": {"interruptId": ID, "response": "yes"}} for each.
"""

import asyncio
import json
import logging
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field
from typing import Any

from a2a import types
from a2a.server.agent_execution import AgentExecutor, RequestContext
from a2a.server.events import EventQueue
from a2a.server.tasks import TaskUpdater
from a2a.utils import get_data_parts, get_text_parts, new_task
from a2a.utils.errors import ServerError

from ...outcomes import FOR_THE_USER, Json, Message, Waiting
from .bounds import Bounds
from .store import caller_of

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Result:
    """A reply with more than text."""

    text: str
    data: Json | None = None
    metadata: Json = field(default_factory=dict)


ServedSend = Callable[..., Awaitable[str | Result | Waiting]]


class Sending(AgentExecutor):
    def __init__(self, send: ServedSend, bounds: Bounds) -> None:
        self.send, self.bounds = send, bounds

    async def execute(self, context: RequestContext, event_queue: EventQueue) -> None:
        assert context.message
        if not (task := context.current_task):
            await event_queue.enqueue_event(task := new_task(context.message))
        updater = TaskUpdater(event_queue, task.id, task.context_id)

        def saying(text: str, *more: Any) -> types.Message:
            parts = [types.Part(part) for part in (types.TextPart(text=text), *more)]
            return updater.new_agent_message(parts)

        await updater.start_work()
        try:
            async with asyncio.timeout(self.bounds.task_seconds) as deadline:
                reply = await self.send(
                    task.context_id,
                    message_in(context.message),
                    user=caller_of(context.call_context) or None,
                    message_id=context.message.message_id,
                )
        except FOR_THE_USER as error:
            return await updater.reject(saying(str(error)))
        except Exception as error:  # Its text may quote a request, so it stays here.
            log.error("Task %s failed: %r", task.id, error)
            late = f"The task passed its deadline of {self.bounds.task_seconds:g} s."
            why = late if deadline.expired() else "The run failed. The service's log has the cause."
            return await updater.failed(saying(why))
        if isinstance(reply, Waiting):
            asked = [
                {"interruptId": i.id, "name": i.name, "reason": i.reason} for i in reply.interrupts
            ]
            question = saying(str(reply), types.DataPart(data={"interrupts": asked}))
            return await updater.requires_input(question, final=True)
        result = Result(reply) if isinstance(reply, str) else reply
        parts = [types.Part(types.TextPart(text=result.text))]
        if result.data is not None:
            parts.insert(0, types.Part(types.DataPart(data=result.data)))
        await updater.add_artifact(parts, name="result", metadata=result.metadata, last_chunk=True)
        return await updater.complete()

    async def cancel(self, context: RequestContext, event_queue: EventQueue) -> None:
        """The handler then cancels the work itself."""
        assert context.task_id and context.context_id
        await TaskUpdater(event_queue, context.task_id, context.context_id).cancel()


def message_in(message: types.Message) -> Message:
    """Answers to interrupts if it has any. Otherwise its text, with any data as JSON."""
    if any(isinstance(part.root, types.FilePart) for part in message.parts):
        raise ServerError(types.ContentTypeNotSupportedError(message="Send text or data."))
    data: list[Any] = get_data_parts(message.parts)
    if answers := [part for part in data if "interruptResponse" in part]:
        return answers
    texts = [*get_text_parts(message.parts), *(json.dumps(d, ensure_ascii=False) for d in data)]
    if not (text := "\n".join(texts).strip()):
        raise ServerError(types.InvalidParamsError(message="The message is empty."))
    return text
