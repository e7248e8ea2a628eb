"""What a `Conversation` was given."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from typing import Any

from strands import Agent
from strands.multiagent import Swarm
from strands.multiagent.graph import Graph
from strands.types.agent import Limits

from ..cast import Cast, CastWithNoRoles, ModelFor
from ..roles import Role
from ..rules import Guard, Ledger, Rule

Team = Callable[[Any], Agent | Swarm | Graph]
"""Builds a fresh team. It is called for each try at each message."""


@dataclass(frozen=True)
class Setup:
    team: Team
    model_for: ModelFor | None
    roles: Sequence[Role]
    instructions: str
    rules: Sequence[Rule]
    effects: Collection[str]
    effects_given_by_name: Collection[str]
    reply: Callable[[Any], object] | None
    limits: Limits | None
    new_ledger: Callable[[], Ledger]

    def cast(self, guard: Guard) -> Cast:
        kind = Cast if self.roles else CastWithNoRoles
        return kind(self.roles, self.model_for, self.instructions, guard)
