"""Refuses an agent whose messages would come from anywhere but this conversation."""

from typing import Any
from uuid import uuid4
from weakref import WeakKeyDictionary

from strands import Agent
from strands.multiagent import Swarm

_last_used: WeakKeyDictionary[Any, tuple[object, str | None]] = WeakKeyDictionary()
"""For each agent: the attempt that last used it, and the tracking id of its last message then."""


def check(worker: Any, attempt: object) -> None:
    name = (
        f"The agent {worker.name!r}"
        if isinstance(worker, Agent)
        else f"The {type(worker).__name__}"
    )
    if getattr(worker, "_session_manager", None) or getattr(worker, "session_manager", None):
        raise ValueError(
            f"{name} has its own session manager, and the Conversation also stores its messages. "
            "Remove `session_manager=`, and give the Conversation a `storage=`."
        )
    user, last_id = _last_used.get(worker, (attempt, None))
    if user is not attempt and _still_holds(worker, last_id):
        raise ValueError(
            f"{name} still holds the messages of an earlier run, which may be another user's. "
            "Make a new one each time: inside the team function, or inside the tool that uses it."
        )
    if isinstance(worker, Swarm):
        _last_used[worker] = attempt, None


def note_messages(agent: Any, attempt: object) -> None:
    if agent.messages:
        last = agent.messages[-1]
        _last_used[agent] = (
            attempt,
            last.get("tracking_id") or last.setdefault("tracking_id", str(uuid4())),
        )


def _still_holds(worker: Any, last_id: str | None) -> bool:
    if isinstance(worker, Swarm):
        return bool(worker.shared_context.context)
    return any(message.get("tracking_id") == last_id for message in worker.messages)
