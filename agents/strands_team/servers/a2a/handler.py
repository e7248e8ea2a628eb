"""Decides whether a message starts work: once for each message id, and only when there is room."""

import asyncio
from collections.abc import AsyncGenerator
from contextlib import aclosing
from typing import Any

from a2a.server.context import ServerCallContext
from a2a.server.events import Event, InMemoryQueueManager
from a2a.server.request_handlers import DefaultRequestHandler
from a2a.types import (
    InvalidParamsError,
    JSONRPCError,
    Message,
    MessageSendParams,
    Task,
    TaskIdParams,
    TaskState,
)
from a2a.utils.errors import ServerError

from ..serving import Served
from .bounds import Bounds
from .executor import Sending, message_in
from .store import SqliteTasks, caller_of, is_finished

BUSY = -32000


class Queues(InMemoryQueueManager):
    """The stock one holds its lock until a queue has been read to the end. If the reader has
    died, as it does when a task cannot be saved, every caller then waits for ever."""

    async def close(self, task_id: str) -> None:
        if queue := self._task_queue.pop(task_id, None):
            try:
                await asyncio.wait_for(queue.close(), 5)
            except TimeoutError:
                await queue.close(immediate=True)


class Handler(DefaultRequestHandler):
    def __init__(self, send: Served, bounds: Bounds, store: SqliteTasks) -> None:
        self.sending = Sending(send, bounds)
        super().__init__(self.sending, store, Queues())
        store.on_lost = self._abandon
        self.bounds, self.store = bounds, store
        self.at_work: dict[tuple[str, str], asyncio.Task[None] | None] = {}

    async def on_message_send(
        self, params: MessageSendParams, context: ServerCallContext | None = None
    ) -> Message | Task:
        wait = not params.configuration or params.configuration.blocking is not False
        earlier = await self._admit(params.message, context, wait=wait)
        return earlier or await super().on_message_send(params, context)

    async def on_message_send_stream(
        self, params: MessageSendParams, context: ServerCallContext | None = None
    ) -> AsyncGenerator[Event]:
        if earlier := await self._admit(params.message, context, wait=True):
            yield earlier
            return
        async with aclosing(super().on_message_send_stream(params, context)) as events:
            async for event in events:
                yield event

    async def on_cancel_task(
        self, params: TaskIdParams, context: ServerCallContext | None = None
    ) -> Task | None:
        task = await self.store.get(params.id, context)
        if task and task.status.state == TaskState.input_required:
            await self.sending.give_up(task, caller_of(context))
        cancelled: Task | None = await super().on_cancel_task(params, context)
        return cancelled

    def _abandon(self, task_id: str) -> None:
        """Nothing reads a lost task's events any more, so its work would never end."""

        async def abandon() -> None:
            if queue := await self._queue_manager.get(task_id):
                await queue.close(immediate=True)
            if work := self._running_agents.get(task_id):
                work.cancel()

        self._track_background_task(asyncio.create_task(abandon()))

    async def stop(self) -> None:
        """Cancel the work in progress, and wait a moment for what it leaves."""
        for work in filter(None, self.at_work.values()):
            work.cancel()
        if self._background_tasks:
            await asyncio.wait(self._background_tasks, timeout=2)

    async def drain(self) -> None:
        """Wait for the work in progress, and for its results to be stored."""
        while self.at_work or self._background_tasks:
            await asyncio.sleep(0.02)

    async def _admit(
        self, message: Message, context: ServerCallContext | None, *, wait: bool
    ) -> Task | None:
        """Reserve room for the message, or give the task that it has started before."""
        key = caller_of(context), message.message_id
        if not key[1].strip():
            raise ServerError(InvalidParamsError(message="Give each message its own messageId."))
        async with asyncio.timeout(self.bounds.task_seconds + 5):
            while (task := self.store.started_by(key[1], context)) or key in self.at_work:
                if task and task.history and task.history[0].parts != message.parts:
                    problem = "That messageId was used for another message. Give this one its own."
                    raise ServerError(InvalidParamsError(message=problem))
                if task and (is_finished(task) or not wait):
                    return task
                await asyncio.sleep(0.02)
        if message.task_id and (task := await self.store.get(message.task_id, context)):
            if any(earlier.message_id == key[1] for earlier in task.history or ()):
                return task
            if task.status.state != TaskState.input_required:
                problem = "That task does not wait for an answer. Send this with no taskId."
                raise ServerError(InvalidParamsError(message=problem))
        message_in(message)
        if len(self.at_work) >= self.bounds.tasks_at_once:
            raise ServerError(JSONRPCError(code=BUSY, message="The service is busy. Try again."))
        self.at_work[key] = None
        return None

    async def _setup_message_execution(
        self, params: MessageSendParams, context: ServerCallContext | None = None
    ) -> Any:
        # The room is held for as long as the work runs, even if its caller has gone.
        key = caller_of(context), params.message.message_id
        try:
            started = await super()._setup_message_execution(params, context)
        except BaseException:
            del self.at_work[key]
            raise
        self.at_work[key] = work = started[-1]
        work.add_done_callback(lambda _: self.at_work.pop(key))
        return started
