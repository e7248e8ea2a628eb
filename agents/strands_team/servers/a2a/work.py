"""Runs one message as an A2A task, and sends updates to listeners. It outlives its caller."""

import asyncio
from collections.abc import AsyncIterator, Callable
from contextlib import aclosing
from typing import Any

from a2a.types import Task, TaskState

from ...conversation.cancelling import has_timed_out
from ...conversation.progress import wants_tool_ends
from ...conversation.status import State, Status
from ...outcomes import FOR_THE_USER, Event, Message, Refused, Waiting
from ..serving import FAILED, Served, events_of, public_message_of, status_in
from . import tasks
from .task_ids import Origin
from .tasks import Update

PROGRESS = "progress"
"""The key of an event in the metadata of a status update."""


class RunningTask:
    """One running task.

    If this message answers a waiting task, `waiting` is that task as it was. `store` is called with
    the finished task, and returns it as it was stored.
    """

    def __init__(
        self,
        served: Served,
        sent: Origin,
        message: Message,
        task: Task,
        waiting: Task | None,
        seconds: float,
        store: Callable[[Task], Task],
    ) -> None:
        self.served, self.sent, self.task, self.seconds = served, sent, task, seconds
        self._waiting = waiting
        self._listeners: list[asyncio.Queue[Update | None]] = []
        self._pieces: list[str] = []
        """The text since the last `start` or `tool` event."""
        self._deadline: asyncio.Timeout | None = None
        self._is_cancelled = False
        self.running = asyncio.create_task(self._run(message, store))

    def cancel(self) -> None:
        self._is_cancelled = True
        if self._deadline and not self._deadline.expired():
            self._deadline.reschedule(0)

    async def ended(self) -> Task:
        await asyncio.wait([self.running])
        return self.task

    async def updates(self) -> AsyncIterator[Update]:
        """Yield the task as it is, and then each change until it ends or waits."""
        if self.running.done():
            yield self.task
            return
        queue: asyncio.Queue[Update | None] = asyncio.Queue()
        self._listeners.append(queue)
        queue.put_nowait(self.task)
        if self._pieces:
            queue.put_nowait(self._piece("".join(self._pieces), append=False))
        try:
            while update := await queue.get():
                yield update
        finally:
            self._listeners.remove(queue)

    async def _run(self, message: Message, store: Callable[[Task], Task]) -> None:
        wants_tool_ends.set(True)
        ending = None
        try:
            ending = await self._final_result(message)
        finally:  # Whatever has happened, the task must not stay "working".
            self.task = store(ending or tasks.in_state(self.task, TaskState.failed, FAILED))
            for update in [*tasks.last_updates(self.task), None] if self._listeners else ():
                self._tell(update)

    async def _final_result(self, message: Message) -> Task:
        sent, deadline = self.sent, asyncio.timeout(0 if self._is_cancelled else self.seconds)
        has_timed_out.set(lambda: deadline.expired() and not self._is_cancelled)
        events = events_of(self.served, sent.context_id, message, sent.caller, sent.message_id)
        try:
            async with deadline, aclosing(events):
                self._deadline = deadline
                async for event in events:
                    self._note(event)
            return self._with_outcome(event.outcome)
        except Exception as error:
            failure = error
        finally:
            self._deadline = None
        return await (self._cut_off() if deadline.expired() else self._with_error(failure))

    def _with_outcome(self, outcome: Any) -> Task:
        if self._waiting and isinstance(outcome, Waiting) and not outcome.is_taken:
            return tasks.still_waiting(self._waiting, str(outcome))
        return tasks.with_outcome(self.task, outcome)

    async def _with_error(self, error: Exception) -> Task:
        why, is_for_the_user = public_message_of(error), isinstance(error, FOR_THE_USER)
        if self._waiting and is_for_the_user and not isinstance(error, Refused):
            return tasks.still_waiting(self._waiting, why)
        if self._waiting and (status := await self._status()) and status.state == State.WAITING:
            # The answer was never stored.
            return tasks.still_waiting(tasks.following(self._waiting, status), why)
        state = TaskState.rejected if is_for_the_user else TaskState.failed
        return tasks.in_state(self.task, state, why, calls=error)

    async def _cut_off(self) -> Task:
        """Return the task after a deadline or a cancellation.

        A side effect may have gone through meanwhile, so this asks the conversation.
        """
        status = await self._status()
        if status and status.state in (State.FINISHED, State.WAITING):
            return tasks.following(self.task, status)
        calls = status and status.outcome
        if self._is_cancelled:
            return tasks.in_state(self.task, TaskState.canceled, calls=calls)
        late = f"The task passed its deadline of {self.seconds:g} s."
        return tasks.in_state(self.task, TaskState.failed, late, calls=calls)

    async def _status(self) -> Status | None:
        """Return the conversation's status. If the storage is down, a waiting task keeps
        waiting."""
        first = tasks.origin(self.task, self.sent.caller)
        try:
            return await status_in(self.served, first.context_id, first.caller, first.message_id)
        except Exception:
            return Status(State.WAITING, tasks.waiting_in(self._waiting)) if self._waiting else None

    def _note(self, event: Event) -> None:
        if event.kind == "text":
            if self._listeners:
                self._tell(self._piece(event.text, append=bool(self._pieces)))
            self._pieces.append(event.text)
        elif event.kind != "done":
            if event.kind in ("start", "tool"):  # It was a remark, so the next piece replaces it.
                self._pieces = []
            if self._listeners:
                names = "kind", "agent", "tool", "call", "status"
                progress = {name: getattr(event, name) for name in names}
                self._tell(
                    tasks.status_update(self.task, final=False, metadata={PROGRESS: progress})
                )

    def _piece(self, text: str, *, append: bool) -> Update:
        artifact = tasks.artifact_of(tasks.Result(text))
        return tasks.artifact_update(self.task, artifact, append=append, last_chunk=False)

    def _tell(self, update: Update | None) -> None:
        for queue in self._listeners:
            queue.put_nowait(update)
