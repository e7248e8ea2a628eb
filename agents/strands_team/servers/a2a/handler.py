"""Handles A2A's methods, and reads each task's state from its conversation.

The handler in a2a-sdk trusts its own task store. That goes out of date when another worker, or an
approver with a different task, continues the conversation.
"""

import asyncio
from collections.abc import AsyncGenerator
from functools import partial
from typing import Any, NoReturn

from a2a import types
from a2a.server.context import ServerCallContext
from a2a.server.request_handlers import RequestHandler
from a2a.types import Task, TaskState
from a2a.utils.errors import ServerError
from a2a.utils.task import apply_history_length

from ...approval import CANCEL, answers
from ...conversation.status import State, Status
from ...outcomes import FOR_THE_USER, Message
from ..serving import Served, outcome_of, public_message_of, status_in
from . import tasks
from .bounds import Bounds
from .messages import invalid, message_in
from .store import SqliteTasks
from .task_ids import Origin, context_for, origin_of
from .tasks import Update
from .work import RunningTask

BUSY = -32000
NOT_TAKEN = {"is_taken": False}
POLL_SECONDS = 0.25
_MAY_BE_RETRIED = TaskState.failed, TaskState.rejected, TaskState.canceled

Context = ServerCallContext | None


class Handler(RequestHandler):
    def __init__(self, served: Served, bounds: Bounds, store: SqliteTasks) -> None:
        self.served, self.bounds, self.store = served, bounds, store
        self.at_work: dict[str, RunningTask] = {}
        """The tasks that this process is running, by task id."""

    async def on_message_send(
        self, params: types.MessageSendParams, context: Context = None
    ) -> Task:
        caller, options = _caller(context), params.configuration
        task = await self._take(params.message, caller)
        if not options or options.blocking is not False:
            task = await self._ended(task, caller)
        return apply_history_length(task, options.history_length if options else None)

    async def on_message_send_stream(
        self, params: types.MessageSendParams, context: Context = None
    ) -> AsyncGenerator[Update]:
        task = await self._take(params.message, caller := _caller(context))
        async for update in self._updates(task, caller):
            yield update

    async def on_resubscribe_to_task(
        self, params: types.TaskIdParams, context: Context = None
    ) -> AsyncGenerator[Update]:
        task = await self._find(params.id, caller := _caller(context))
        async for update in self._updates(task, caller):
            yield update

    async def on_get_task(self, params: types.TaskQueryParams, context: Context = None) -> Task:
        task = await self._find(params.id, _caller(context))
        return apply_history_length(task, params.history_length)

    async def on_cancel_task(self, params: types.TaskIdParams, context: Context = None) -> Task:
        task = await self._find(params.id, caller := _caller(context))
        if work := self.at_work.get(task.id):
            work.cancel()
            task = await work.ended()
        if task.status.state == TaskState.input_required:
            task = await self._give_up(task, caller)
        if task.status.state == TaskState.working:
            raise _not_cancelable("Another worker is running this task.")
        if task.status.state != TaskState.canceled:
            raise _not_cancelable(f"The task is already {task.status.state.value}.")
        return task

    async def _no_push(self, params: Any, context: Context = None) -> NoReturn:
        raise ServerError(types.PushNotificationNotSupportedError())

    on_set_task_push_notification_config = on_get_task_push_notification_config = _no_push
    on_list_task_push_notification_config = on_delete_task_push_notification_config = _no_push

    async def stop(self) -> None:
        """Cancel the running tasks, and wait briefly for their final states to be stored."""
        for work in self.at_work.values():
            work.cancel()
        if self.at_work:
            await asyncio.wait([work.running for work in self.at_work.values()], timeout=2)

    async def drain(self) -> None:
        """Wait for the work in progress, and for its results to be stored."""
        while self.at_work:
            await asyncio.wait([work.running for work in self.at_work.values()])

    async def _take(self, message: types.Message, caller: str) -> Task:
        """Start work on the message, or return the task that already has it."""
        said = message_in(message)
        named = await self._find(message.task_id, caller) if message.task_id else None
        if named and message.context_id and message.context_id != named.context_id:
            raise invalid(
                "That taskId belongs to another context. Give its own contextId, or none."
            )
        context_id = named.context_id if named else message.context_id
        sent = Origin(
            caller, context_id or context_for(caller, message.message_id), message.message_id
        )
        if earlier := await self._task_begun_by(message, sent, in_any_context=not context_id):
            return earlier
        if named:
            return await self._take_for(named, message, said, sent)
        return self._start(message, said, sent, None)

    async def _task_begun_by(
        self, message: types.Message, sent: Origin, *, in_any_context: bool
    ) -> Task | None:
        """Return the task of a message that has arrived before, unless it should be retried."""
        if not (task := self.store.started_by(sent, in_any_context=in_any_context)):
            return None
        same_id = [one for one in task.history or () if one.message_id == sent.message_id]
        if same_id and same_id[0].parts != message.parts:
            raise invalid(
                "That messageId was already used for another message. Give this one a new id."
            )
        task = await self._followed(task, sent.caller)
        return None if task.status.state in _MAY_BE_RETRIED else task

    async def _take_for(
        self, task: Task, message: types.Message, said: Message, sent: Origin
    ) -> Task:
        """Handle a message that names an existing task."""
        if work := self.at_work.get(task.id):  # It may have started since it was looked up.
            task = work.task
        if task.status.state == TaskState.input_required:
            return self._start(message, said, sent, task)
        if task.status.state in _MAY_BE_RETRIED and not isinstance(said, str):
            return self._start(message, said, sent, None)  # An ended task can't be reopened.
        if await self._is_a_resend(task, sent):
            return task
        raise invalid(f"That task is {task.status.state.value}, and is not waiting for an answer.")

    def _start(
        self, message: types.Message, said: Message, sent: Origin, waiting: Task | None
    ) -> Task:
        if len(self.at_work) >= self.bounds.tasks_at_once:
            busy = "The service is busy. Try again."
            raise ServerError(types.JSONRPCError(code=BUSY, message=busy, data=NOT_TAKEN))
        task = tasks.in_state(waiting or _bare(sent.new_task_id(), sent), TaskState.working)
        question = [waiting.status.message] if waiting and waiting.status.message else []
        own = message.model_copy(update={"task_id": task.id, "context_id": task.context_id})
        task.history = [*(task.history or ()), *question, own]
        self.store.save(task, sent.caller)
        store, seconds = partial(self._store_the_end, sent.caller), self.bounds.task_seconds
        self.at_work[task.id] = RunningTask(self.served, sent, said, task, waiting, seconds, store)
        return task

    def _store_the_end(self, caller: str, task: Task) -> Task:
        del self.at_work[task.id]
        return self.store.save_or_fail(task, caller)

    async def _is_a_resend(self, task: Task, sent: Origin) -> bool:
        if any(message.message_id == sent.message_id for message in task.history or ()):
            return True
        status = await self._status(sent)  # Another worker may have taken it.
        if task.status.state == TaskState.working:
            return bool(status and status.state == State.RUNNING)
        return bool(status and status.state == State.FINISHED)

    async def _find(self, task_id: str, caller: str) -> Task:
        if stored := self.store.get(task_id, caller):
            return await self._followed(stored, caller)
        origin = origin_of(task_id, caller)  # Another worker's, or from before a restart.
        if origin and (status := await self._status(origin)) and status.state != State.NOT_FOUND:
            return tasks.following(_bare(task_id, origin), status)
        raise ServerError(types.TaskNotFoundError())

    async def _followed(self, task: Task, caller: str) -> Task:
        """Refresh a stored task that is waiting, as someone may have answered at another worker."""
        if task.status.state != TaskState.input_required:
            return task
        status = await self._status(tasks.origin(task, caller))
        return tasks.following(task, status) if status else task

    async def _status(self, origin: Origin) -> Status | None:
        try:
            return await status_in(self.served, origin.context_id, origin.caller, origin.message_id)
        except Exception as error:
            raise ServerError(types.InternalError(message=public_message_of(error))) from error

    async def _ended(self, task: Task, caller: str) -> Task:
        """Wait until the task ends or needs an answer. Poll another worker's, up to a limit."""
        for _ in range(int(self.bounds.task_seconds / POLL_SECONDS) + 1):
            if task.status.state != TaskState.working:
                break
            if work := self.at_work.get(task.id):
                return await work.ended()
            await asyncio.sleep(POLL_SECONDS)
            task = await self._find(task.id, caller)
        return task

    async def _updates(self, task: Task, caller: str) -> AsyncGenerator[Update]:
        if work := self.at_work.get(task.id):
            async for update in work.updates():
                yield update
            return
        yield task
        if task.status.state == TaskState.working:  # At another worker.
            for update in tasks.last_updates(await self._ended(task, caller)):
                yield update

    async def _give_up(self, task: Task, caller: str) -> Task:
        """Cancel a waiting task in its conversation too, which would otherwise go on waiting."""
        said = answers({one.id: CANCEL for one in tasks.waiting_in(task).interrupts})
        try:
            reply = await outcome_of(self.served, task.context_id, said, caller, None)
        except FOR_THE_USER as error:  # As when someone has just answered.
            raise _not_cancelable(str(error)) from error
        except Exception as error:
            raise ServerError(types.InternalError(message=public_message_of(error))) from error
        cancelled = tasks.in_state(task, TaskState.canceled, str(reply), calls=reply)
        return self.store.save_or_fail(cancelled, caller)


def _bare(task_id: str, origin: Origin) -> Task:
    status = types.TaskStatus(state=TaskState.submitted)
    return Task(id=task_id, context_id=origin.context_id, status=status)


def _caller(context: Context) -> str:
    return context.user.user_name if context else ""


def _not_cancelable(why: str) -> ServerError:
    return ServerError(types.TaskNotCancelableError(message=why))
