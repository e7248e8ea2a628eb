"""Saves what agents know at the end of a message, and restores it in the next message's team."""

from collections.abc import Iterator, Sequence
from typing import Any

from strands import Agent, Snapshot, hooks
from strands.multiagent import Swarm
from strands.multiagent.graph import Graph

from .. import sdk
from ..outcomes import Json
from ..rules.calls import IDENTITY
from ..teams import parts_of
from .replay import sharing
from .replay.side_state import state_of
from .storage.record import PastTurn


def snapshot(agent: Agent) -> Json:
    """Return an agent's state and messages, but not its system prompt, so that edits take
    effect."""
    fields: Any = ["state", "conversation_manager_state", "model_state"]
    own = agent.take_snapshot(include=fields).to_dict()
    own["data"]["messages"] = agent.messages  # The SDK would copy them.
    own["data"]["state"].pop(IDENTITY, None)
    return {"own": own, "parts": {name: snapshot(part) for name, part in _with_context(agent)}}


def restore(agent: Agent, saved: Json | None, attempt: object) -> None:
    """Load a `snapshot` into a new agent, and into the sub-agents that keep their context."""
    sharing.check(agent, attempt)
    if not saved:
        return
    data = dict(saved["own"]["data"])
    agent.messages = data.pop("messages")
    data.pop("interrupt_state", None)
    # After a change of conversation manager, the messages are kept and the old one's state is not.
    manager = data.get("conversation_manager_state", {}).get("__name__")
    if manager != agent.conversation_manager.get_state()["__name__"]:
        data.pop("conversation_manager_state", None)
    agent.load_snapshot(Snapshot.from_dict(saved["own"] | {"data": data}))
    sharing.note_messages(agent)
    for name, part in _with_context(agent):
        restore(part, saved["parts"].get(name), attempt)


def as_messages(turns: Sequence[PastTurn]) -> list[Any]:
    said = (pair for turn in turns for pair in (("user", turn.said), ("assistant", turn.reply)))
    return [{"role": role, "content": [{"text": text}]} for role, text in said if text]


def _with_context(agent: Agent) -> Iterator[tuple[str, Agent]]:
    """Yield the sub-agents from `as_tool(preserve_context=True)`."""
    for name, part in parts_of(agent):
        if sdk.keeps_its_context(agent.tool_registry.registry[name]):
            yield name, part


class MemberState:
    """A hook that keeps the `agent.state` of one member of a Swarm or a Graph."""

    def __init__(self, states: dict[str, Json], name: str, *, on_each_visit: bool) -> None:
        self.states, self.name, self.on_each_visit = states, name, on_each_visit
        self._is_restored = False

    def register_hooks(self, registry: Any, **_: Any) -> None:
        registry.add_callback(hooks.BeforeInvocationEvent, self._restore, order=-200)
        registry.add_callback(hooks.AfterInvocationEvent, self._keep, order=200)

    def _restore(self, event: hooks.BeforeInvocationEvent) -> None:
        """Restore the state. A Swarm resets it before each visit, so there it is done each time."""
        if self.on_each_visit or not self._is_restored:
            self._is_restored = True
            for key, value in self.states.get(self.name, {}).items():
                event.agent.state.set(key, value)

    def _keep(self, event: hooks.AfterInvocationEvent) -> None:
        if (state := state_of(event.agent)) or self.name in self.states:
            self.states[self.name] = state


def members_of(team: Swarm | Graph, path: str = "") -> Iterator[tuple[str, str, Any, Any]]:
    """Yield each node that is not itself a team: its path, name, executor and team."""
    for name, part in parts_of(team):
        if isinstance(part, Swarm | Graph):
            yield from members_of(part, f"{path}{name}/")
        else:
            yield f"{path}{name}", name, part, team
