"""Runs one message in a task, and tells whoever listens. It goes on if its caller leaves."""

import asyncio
from collections.abc import AsyncIterator, Callable
from contextlib import aclosing, suppress
from typing import Any

from a2a import types
from a2a.types import Task, TaskState

from ...conversation.progress import wants_tool_ends
from ...conversation.status import State
from ...outcomes import FOR_THE_USER, Event, Message, Refused, Waiting
from ..serving import FAILED, Served, events_of, status_in, words_for
from . import tasks
from .task_ids import Origin

PROGRESS = "progress"
"""The key of an event in the metadata of a status update."""

Update = Task | types.TaskStatusUpdateEvent | types.TaskArtifactUpdateEvent


class Work:
    """`waiting` is the task as it was, if this message answers it. `store` is given the task as it
    ends, and returns it as it was stored."""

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
            ending = await self._ending(message)
        finally:  # Whatever has happened, the task must not stay at work.
            self.task = store(ending or tasks.in_state(self.task, TaskState.failed, FAILED))
            if self._listeners:
                self._tell_the_end()

    async def _ending(self, message: Message) -> Task:
        sent, deadline = self.sent, asyncio.timeout(0 if self._is_cancelled else self.seconds)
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
        return await self._cut_off() if deadline.expired() else self._with_error(failure)

    def _with_outcome(self, outcome: Any) -> Task:
        if self._waiting and isinstance(outcome, Waiting) and not outcome.is_taken:
            return tasks.still_waiting(self._waiting, str(outcome))
        return tasks.with_outcome(self.task, outcome)

    def _with_error(self, error: Exception) -> Task:
        is_for_the_user = isinstance(error, FOR_THE_USER)
        if self._waiting and is_for_the_user and not isinstance(error, Refused):
            return tasks.still_waiting(self._waiting, str(error))
        state = TaskState.rejected if is_for_the_user else TaskState.failed
        return tasks.in_state(self.task, state, words_for(error), calls=error)

    async def _cut_off(self) -> Task:
        """An effect may have gone through meanwhile, and only the conversation knows."""
        status, sent = None, self.sent
        with suppress(Exception):  # The task then has no lists.
            status = await status_in(self.served, sent.context_id, sent.caller, sent.message_id)
        if status and status.state in (State.FINISHED, State.WAITING):
            return tasks.following(self.task, status)
        calls = status and status.outcome
        if self._is_cancelled:
            return tasks.in_state(self.task, TaskState.canceled, calls=calls)
        late = f"The task passed its deadline of {self.seconds:g} s."
        return tasks.in_state(self.task, TaskState.failed, late, calls=calls)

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
                self._tell(self._status(final=False, metadata={PROGRESS: progress}))

    def _tell_the_end(self) -> None:
        """The whole reply replaces its pieces. Strands' A2AAgent would put each on a line."""
        for artifact in self.task.artifacts or ():
            self._tell(self._artifact(artifact, append=False, last_chunk=True))
        self._tell(self._status(final=True, metadata=self.task.metadata))
        self._tell(None)

    def _piece(self, text: str, *, append: bool) -> Update:
        artifact = tasks.artifact_of(tasks.Result(text))
        return self._artifact(artifact, append=append, last_chunk=False)

    def _artifact(self, artifact: types.Artifact, **fields: Any) -> Update:
        return types.TaskArtifactUpdateEvent(
            task_id=self.task.id, context_id=self.task.context_id, artifact=artifact, **fields
        )

    def _status(self, **fields: Any) -> Update:
        return types.TaskStatusUpdateEvent(
            task_id=self.task.id, context_id=self.task.context_id, status=self.task.status, **fields
        )

    def _tell(self, update: Update | None) -> None:
        for queue in self._listeners:
            queue.put_nowait(update)
