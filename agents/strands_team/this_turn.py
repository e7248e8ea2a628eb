"""What the parts of a wiring may know of the message that they are working on."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from strands.types.agent import Limits

from .order import earlier
from .outcomes import Event, Json
from .roles import Role

KEY = "strands_team"
ASK_AGAIN: Limits = {"structured_output_attempts": 1_000_000}
"""Unless this is set, the SDK asks only once for structured output. `StopReasonCheck` bounds it."""


@dataclass(repr=False)
class ThisTurn:
    message: str
    user: str | None
    roles: Mapping[str, Role]
    reports: Mapping[str, str] = field(default_factory=dict)
    """Each role's latest from an earlier turn."""
    team: Any = None
    """The Agent, Swarm or Graph that was given the message."""
    reply: str = ""
    """What a member of a Swarm has sent to the user."""
    notes: str = ""
    tell: Callable[[Event], None] | None = None
    """Takes an event for whoever reads the stream, if anybody does."""
    given_state: Json = field(default_factory=dict)
    """The `invocation_state` that came with the message."""

    @staticmethod
    def of(invocation_state: Mapping[str, Any] | None) -> "ThisTurn":
        if not isinstance(turn := (invocation_state or {}).get(KEY), ThisTurn):
            raise RuntimeError("This part works only in a wiring that a Conversation runs.")
        return turn

    def state(self) -> Json:
        """An `invocation_state`. Agents that work at once each need their own."""
        return {**self.given_state, "user": self.user, KEY: self}

    @cached_property
    def earlier(self) -> dict[str, set[str]]:
        return earlier(list(self.roles.values()))
