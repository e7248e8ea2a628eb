"""Counts the images and documents of a drafted run, which a task file has no place for."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

from strands_testkit import Request
from strands_testkit.traces.calls import ModelCall

CountsAs = Callable[[str, str, Request], bool]
"""Takes a role, an agent and its request, and says whether the agent does that role's work."""


@dataclass(frozen=True)
class Attachments:
    """An agent pays for what the role whose work it does was shown, for as long as it keeps it."""

    given: Mapping[int, Mapping[str | None, int]]
    """By turn and role, the tokens that came with its message. None is the lead."""
    returned: Mapping[str, int]
    """By tool, the tokens in each of its results."""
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
