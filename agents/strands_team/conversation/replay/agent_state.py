"""A replayed tool does not run, so what it wrote to `agent.state` is recorded with its result."""

from typing import Any

from ...outcomes import Json
from ...rules.calls import IDENTITY, identity
from ..entries import ToolCall


def state_of(agent: Any) -> Json:
    state: Json = agent.state.get()
    state.pop(IDENTITY, None)
    return state


def note_changes(step: ToolCall, before: Json, after: Json) -> None:
    step.state_set = {k: v for k, v in after.items() if k not in before or before[k] != v}
    step.state_deleted = sorted(before.keys() - after.keys())


class StateReplay:
    def __init__(self) -> None:
        self._numbers: dict[tuple[str, str], int] = {}

    def apply(self, step: ToolCall, number: int, agent: Any) -> None:
        """Parallel calls are replayed in any order. The one that ended last, by `number`, wins."""
        for name in [*step.state_set, *step.state_deleted]:
            if number > self._numbers.get(key := (identity(agent), name), 0):
                self._numbers[key] = number
                if name in step.state_set:
                    agent.state.set(name, step.state_set[name])
                else:
                    agent.state.delete(name)
