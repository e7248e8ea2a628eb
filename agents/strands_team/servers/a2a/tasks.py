"""Puts what a message has come to in A2A's terms. Each function returns a changed copy of a task.

A task that waits for a person is `input-required`, and has the interrupts in a data part. The
answer is a data part {"interruptResponse": {"interruptId": ID, "response": "yes"}} for each.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime
from typing import Any

from a2a.types import Artifact, DataPart, Part, Task, TaskState, TaskStatus, TextPart
from a2a.utils import get_data_parts, new_agent_parts_message

from ...conversation.status import State, Status
from ...outcomes import Json, Waiting
from ..serving import tools_by_outcome

RESULT = "result"
"""The id of a task's one artifact."""
UNFINISHED = "The work did not finish. Send the same message again to go on."


@dataclass(frozen=True)
class Result:
    """A reply with more than text."""

    text: str
    data: Json | None = None
    metadata: Json = field(default_factory=dict)


def in_state(
    task: Task, state: TaskState, text: str = "", *, data: Sequence[Json] = (), calls: object = None
) -> Task:
    """`calls` is a reply or an error, whose lists of tools go into the task's metadata."""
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
    """Return the task as its conversation says it now is."""
    match status.state:
        case State.WAITING | State.FINISHED:
            return with_outcome(task, status.outcome)
        case State.RUNNING:
            return in_state(task, TaskState.working)
        case State.UNFINISHED:
            return in_state(task, TaskState.failed, UNFINISHED, calls=status.outcome)
        case State.NOT_FOUND:
            return in_state(task, TaskState.failed, "Its conversation has been deleted.")


def still_waiting(task: Task, why: str) -> Task:
    """Return a waiting task whose answer was not taken."""
    return in_state(task, TaskState.input_required, why, data=_data_in(task))


def interrupt_ids(task: Task) -> list[str]:
    return [one["interruptId"] for data in _data_in(task) for one in data.get("interrupts", ())]


def artifact_of(result: Result) -> Artifact:
    data = [] if result.data is None else [Part(DataPart(data=result.data))]
    parts = [*data, Part(TextPart(text=result.text))]
    return Artifact(artifact_id=RESULT, name=RESULT, parts=parts, metadata=result.metadata or None)


def _data_in(task: Task) -> list[Json]:
    return get_data_parts(task.status.message.parts if task.status.message else [])
