"""A project's `send` as an A2A service. A context is a conversation.

A task that waits for a person is `input-required`, and has the interrupts in a data part. Answer
with a data part {"interruptResponse": {"interruptId": ID, "response": "yes"}} for each, in the same
context. Tasks are kept in memory, so after a restart give the context's id and no task's.

Tested with HTTP requests to the app. It checks nobody: put it behind your own authentication.
"""

import logging
from collections.abc import Awaitable, Callable
from typing import Any

from a2a import types
from a2a.server.agent_execution import AgentExecutor, RequestContext
from a2a.server.apps import A2AStarletteApplication
from a2a.server.events import EventQueue
from a2a.server.request_handlers import DefaultRequestHandler
from a2a.server.tasks import InMemoryTaskStore, TaskUpdater
from a2a.utils import get_data_parts, new_task
from a2a.utils.errors import ServerError
from starlette.applications import Starlette

from strands_scenarios.conversations import FOR_THE_USER, words_of

Send = Callable[[str, Any], Awaitable[Any]]
MOST_TASKS = 1000


class Sending(AgentExecutor):
    def __init__(self, send: Send) -> None:
        self.send = send

    async def execute(self, context: RequestContext, event_queue: EventQueue) -> None:
        assert context.message
        if not (task := context.current_task):
            await event_queue.enqueue_event(task := new_task(context.message))
        updater = TaskUpdater(event_queue, task.id, task.context_id)

        def saying(text: str, *more: Any) -> types.Message:
            return updater.new_agent_message(
                [types.Part(p) for p in (types.TextPart(text=text), *more)]
            )

        message = get_data_parts(context.message.parts) or context.get_user_input()
        try:
            reply = await self.send(task.context_id, message)
        except FOR_THE_USER as error:
            return await updater.reject(saying(words_of(error)))
        except Exception:  # Its text may quote a request, so it stays here.
            logging.getLogger(__name__).exception("The run failed.")
            return await updater.failed(saying("The run failed."))
        if isinstance(reply, str):
            await updater.add_artifact([types.Part(types.TextPart(text=reply))])
            return await updater.complete()
        asked = [
            {"interruptId": i.id, "name": i.name, "reason": i.reason} for i in reply.interrupts
        ]
        return await updater.requires_input(
            saying(str(reply), types.DataPart(data={"interrupts": asked})), final=True
        )

    async def cancel(self, context: RequestContext, event_queue: EventQueue) -> None:
        raise ServerError(types.UnsupportedOperationError())


class LatestTasks(InMemoryTaskStore):
    async def save(self, task: types.Task, context: Any = None) -> None:
        await super().save(task, context)
        if len(self.tasks) > MOST_TASKS:
            await self.delete(next(iter(self.tasks)))


def app_around(send: Send, name: str, description: str, url: str) -> Starlette:
    """Serve it with uvicorn. `url` is where callers reach it."""
    card = types.AgentCard(
        name=name,
        description=description,
        url=url,
        version="1",
        capabilities=types.AgentCapabilities(streaming=True),
        default_input_modes=["text"],
        default_output_modes=["text"],
        skills=[types.AgentSkill(id=name, name=name, description=description, tags=[])],
    )
    return A2AStarletteApplication(
        card, DefaultRequestHandler(Sending(send), LatestTasks())
    ).build()
