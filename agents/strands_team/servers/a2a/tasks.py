"""Converts a message's outcome to an A2A task. Tasks are copied, and never changed in place.

A task that needs approval is `input-required`, and has the interrupts in a data part. The
answer is a data part {"interruptResponse": {"interruptId": ID, "response": "yes"}} for each.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime
from typing import Any

from a2a import types
from a2a.types import Artifact, DataPart, Part, Task, TaskState, TaskStatus, TextPart
from a2a.utils import get_data_parts, new_agent_parts_message
from strands.interrupt import Interrupt

from ...conversation.status import State, Status
from ...outcomes import Json, Waiting
from ..serving import tools_by_outcome
from .task_ids import Origin, origin_of

RESULT = "result"
"""The id of a task's one artifact."""
UNFINISHED = "The work failed. To continue it, send the same message again."

Update = Task | types.TaskStatusUpdateEvent | types.TaskArtifactUpdateEvent


@dataclass(frozen=True)
class Result:
    """A reply that can have structured data and metadata as well as text."""

    text: str
    data: Json | None = None
    metadata: Json = field(default_factory=dict)


def in_state(
    task: Task, state: TaskState, text: str = "", *, data: Sequence[Json] = (), calls: object = None
) -> Task:
    """Return a copy of the task in a new state.

    `calls` is a reply or an error, whose lists of tools go into the task's metadata.
    """
    status = TaskStatus(state=state, timestamp=datetime.now(UTC).isoformat())
    if text:
        parts = [Part(TextPart(text=text)), *(Part(DataPart(data=one)) for one in data)]
        status.message = new_agent_parts_message(parts, task.context_id, task.id)
    metadata = tools_by_outcome(calls) or None
    return task.model_copy(update={"status": status, "artifacts": None, "metadata": metadata})


def with_outcome(task: Task, outcome: Any) -> Task:
    if isinstance(outcome, Waiting):
        asked = [
            {"interruptId": one.id, "name": one.name, "reason": one.reason}
            for one in outcome.interrupts
        ]
        state = TaskState.input_required if outcome.is_taken else TaskState.rejected
        return in_state(task, state, str(outcome), data=[{"interrupts": asked}])
    if getattr(outcome, "is_cancelled", False):
        return in_state(task, TaskState.canceled, str(outcome), calls=outcome)
    result = outcome if isinstance(outcome, Result) else Result(str(outcome))
    task = in_state(task, TaskState.completed, calls=outcome)
    task.artifacts = [artifact_of(result)]
    return task


def following(task: Task, status: Status) -> Task:
    """Return a copy of the task, updated from its conversation's status."""
    match status.state:
        case State.WAITING | State.FINISHED:
            return with_outcome(task, status.outcome)
        case State.STARTING | State.RUNNING:
            return in_state(task, TaskState.working)
        case State.FAILED:
            return in_state(task, TaskState.failed, UNFINISHED, calls=status.outcome)
        case State.REFUSED:
            return in_state(task, TaskState.rejected, str(status.outcome), calls=status.outcome)
        case State.CANCELLED:
            return in_state(task, TaskState.canceled, calls=status.outcome)
        case State.NOT_FOUND:
            return in_state(task, TaskState.failed, "Its conversation has been deleted.")


def still_waiting(task: Task, why: str) -> Task:
    """Return a copy of a waiting task, with the reason why an answer was not accepted."""
    return in_state(task, TaskState.input_required, why, data=_data_in(task))


def waiting_in(task: Task) -> Waiting:
    asked = [one for data in _data_in(task) for one in data.get("interrupts", ())]
    return Waiting([Interrupt(one["interruptId"], one["name"], one.get("reason")) for one in asked])


def origin(task: Task, caller: str) -> Origin:
    """Return the message that began a task. An earlier release's ids don't encode it."""
    first = task.history[0].message_id if task.history else ""
    return origin_of(task.id, caller) or Origin(caller, task.context_id, first)


def last_updates(task: Task) -> list[Update]:
    """Return a task's final events, in which the whole reply replaces its streamed pieces.

    Otherwise Strands' A2AAgent would put each piece on its own line.
    """
    whole = [artifact_update(task, a, append=False, last_chunk=True) for a in task.artifacts or ()]
    return [*whole, status_update(task, final=True, metadata=task.metadata)]


def artifact_update(task: Task, artifact: Artifact, **fields: Any) -> Update:
    return types.TaskArtifactUpdateEvent(
        task_id=task.id, context_id=task.context_id, artifact=artifact, **fields
    )


def status_update(task: Task, **fields: Any) -> Update:
    return types.TaskStatusUpdateEvent(
        task_id=task.id, context_id=task.context_id, status=task.status, **fields
    )


def artifact_of(result: Result) -> Artifact:
    data = [] if result.data is None else [Part(DataPart(data=result.data))]
    parts = [*data, Part(TextPart(text=result.text))]
    return Artifact(artifact_id=RESULT, name=RESULT, parts=parts, metadata=result.metadata or None)


def _data_in(task: Task) -> list[Json]:
    return get_data_parts(task.status.message.parts if task.status.message else [])
