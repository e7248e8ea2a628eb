"""Records what a step wrote to `agent.state` and `invocation_state`, and restores it in a replay.

A replayed step does not run, so those changes would otherwise be lost.
"""

import json
from collections.abc import Mapping
from contextlib import suppress
from typing import Any

from ...outcomes import Json
from ...rules.calls import IDENTITY, identity
from ..entries import Changes, StateChanges

_NOT_THE_APPS = "agent", "model", "messages", "system_prompt", "tool_config"


def state_of(agent: Any) -> Json:
    state: Json = agent.state.get()
    state.pop(IDENTITY, None)
    return state


class StateWatch:
    """Detects a step's changes. Create it before the step runs, with `agent` None for a node."""

    def __init__(self, agent: Any, invocation_state: Mapping[str, Any]) -> None:
        self.agent, self.invocation_state = agent, invocation_state
        self._state = state_of(agent) if agent else {}
        self._plain, self._objects = _split(invocation_state)
        self._tools = self._tool_names()

    def changes(self) -> StateChanges | None:
        state, plain = state_of(self.agent) if self.agent else {}, _split(self.invocation_state)[0]
        if (state, plain) == (self._state, self._plain):
            return None
        return StateChanges(
            agent=_changes(self._state, state), invocation=_changes(self._plain, plain)
        )

    def has_other_changes(self) -> bool:
        """Return whether the step made a change that cannot be stored, such as a new tool."""
        objects = _split(self.invocation_state)[1].items()
        has_new_objects = any(self._objects.get(name) is not value for name, value in objects)
        return has_new_objects or self._tool_names() != self._tools

    def _tool_names(self) -> list[str]:
        return list(self.agent.tool_registry.registry) if self.agent else []


class StateReplay:
    """Applies recorded changes. Parallel steps replay in any order, so the highest `number`
    wins."""

    def __init__(self) -> None:
        self._numbers: dict[tuple[object, str], int] = {}

    def apply(
        self, changes: StateChanges | None, number: int, agent: Any, invocation_state: Json
    ) -> None:
        if not changes:
            return
        for name in [*changes.agent.set, *changes.agent.deleted]:
            if self._is_the_latest(identity(agent), name, number):
                if name in changes.agent.set:
                    agent.state.set(name, changes.agent.set[name])
                else:
                    agent.state.delete(name)
        for name in [*changes.invocation.set, *changes.invocation.deleted]:
            if self._is_the_latest(id(invocation_state), name, number):
                if name in changes.invocation.set:
                    invocation_state[name] = json.loads(json.dumps(changes.invocation.set[name]))
                else:
                    invocation_state.pop(name, None)

    def _is_the_latest(self, owner: object, name: str, number: int) -> bool:
        self._numbers[owner, name] = latest = max(number, self._numbers.get((owner, name), 0))
        return number == latest


def merged(first: StateChanges | None, then: StateChanges | None) -> StateChanges | None:
    def both(first: Changes, then: Changes) -> Changes:
        kept = {name: value for name, value in first.set.items() if name not in then.deleted}
        return Changes(set=kept | then.set, deleted=sorted({*first.deleted, *then.deleted}))

    if not (first and then):
        return first or then
    agent, invocation = both(first.agent, then.agent), both(first.invocation, then.invocation)
    return StateChanges(agent=agent, invocation=invocation)


def _changes(before: Json, after: Json) -> Changes:
    changed = {
        name: new for name, new in after.items() if name not in before or before[name] != new
    }
    return Changes(set=changed, deleted=sorted(before.keys() - after.keys()))


def _split(invocation_state: Mapping[str, Any]) -> tuple[Json, Json]:
    """Return a copy of the app's values that are plain JSON, and its other values."""
    plain, objects = {}, {}
    for name, value in list(invocation_state.items()):
        if name not in _NOT_THE_APPS and not str(name).startswith("event_loop_"):
            objects[name] = value
            with suppress(TypeError, ValueError, RuntimeError):
                if (copy := json.loads(json.dumps(value))) == value and type(copy) is type(value):
                    plain[name] = copy
                    del objects[name]
    return plain, objects
