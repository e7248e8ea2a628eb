"""Counts the tokens of a drafted run's images and documents, which a task file cannot hold."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

from strands_testkit import Request
from strands_testkit.traces.calls import ModelCall

CountsAs = Callable[[str, str, Request], bool]
"""Takes a role, an agent and its request, and returns whether the agent does that role's work."""


@dataclass(frozen=True)
class Attachments:
    """Adds up the attachment tokens in each model call.

    An agent is charged for the attachments of the role whose work it does, for as long as they stay
    in its history.
    """

    given: Mapping[int, Mapping[str | None, int]]
    """For each turn and role, the tokens attached to its message. The role None is the lead."""
    returned: Mapping[str, int]
    """For each tool, the tokens attached to each of its results."""
    counts_as: CountsAs

    def __call__(
        self, calls: Sequence[ModelCall], turn_of: Callable[[ModelCall], int]
    ) -> dict[ModelCall, int]:
        held: dict[ModelCall, int] = {}
        first_agents: dict[int, str] = {}
        for call in calls if self.given or self.returned else ():
            previous, turn = call.previous, turn_of(call)
            is_first = first_agents.setdefault(turn, call.agent) == call.agent
            held[call] = 0
            if previous in held and previous:
                in_results = sum(self.returned.get(use.name, 0) for use in previous.tool_uses)
                held[call] = held[previous] + in_results
            if not previous or turn_of(previous) != turn:
                shown = (
                    tokens
                    for role, tokens in self.given.get(turn, {}).items()
                    if (self.counts_as(role, call.agent, call.setup) if role else is_first)
                )
                held[call] += max(shown, default=0)  # Roles are most often shown the same ones.
        return held
