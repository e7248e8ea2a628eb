"""Rejects an agent that is reused with old messages, or that has its own session manager."""

from dataclasses import dataclass
from typing import Any
from uuid import uuid4
from weakref import WeakKeyDictionary

from strands import Agent
from strands.multiagent import Swarm

from ... import sdk
from ...outcomes import Json
from .side_state import state_of


@dataclass
class _Use:
    attempt: object
    first_state: Json
    last_message: str | None = None
    """The tracking id of the agent's last message."""


_uses: WeakKeyDictionary[Any, _Use] = WeakKeyDictionary()


def check(worker: Any, attempt: object) -> None:
    """Raise ValueError if the agent's messages could come from anywhere but this conversation."""
    name = (
        f"The agent {worker.name!r}"
        if isinstance(worker, Agent)
        else f"The {type(worker).__name__}"
    )
    if sdk.has_a_session(worker):
        raise ValueError(
            f"{name} has its own session manager, and the Conversation also stores its messages. "
            "Remove `session_manager=`, and give the Conversation a `storage=`."
        )
    if not isinstance(worker, Agent | Swarm):
        return
    if (use := _uses.get(worker)) and use.attempt is not attempt and _still_holds(worker, use):
        raise ValueError(
            f"{name} still holds the messages or the state of an earlier run, which may be another "
            "user's. Create a new one for each message, inside the team function or inside the "
            "tool that uses it."
        )
    if use:
        use.attempt = attempt
    else:
        _uses[worker] = _Use(attempt, state_of(worker) if isinstance(worker, Agent) else {})


def note_messages(agent: Any) -> None:
    if agent.messages and (use := _uses.get(agent)):
        last = agent.messages[-1]
        if "tracking_id" not in last:
            last["tracking_id"] = str(uuid4())
        use.last_message = last["tracking_id"]


def _still_holds(worker: Any, use: _Use) -> bool:
    if isinstance(worker, Swarm):
        return bool(worker.shared_context.context)
    ids = (message.get("tracking_id") for message in worker.messages)
    holds_messages = use.last_message is not None and use.last_message in ids
    return holds_messages or state_of(worker) != use.first_state
