"""The arguments that a `Conversation` was created with."""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from strands import Agent
from strands.models.model import Model
from strands.multiagent import Swarm
from strands.multiagent.graph import Graph
from strands.types.agent import Limits

from ..roles import ModelFor, Role
from ..rules import Ledger, Rule

Team = Callable[[ModelFor], Agent | Swarm | Graph]
"""A function that builds a new team. It is called for every attempt at a message."""


@dataclass(frozen=True)
class Setup:
    team: Team
    model_for: ModelFor
    roles: Sequence[Role]
    rules: Sequence[Rule]
    effects: Collection[str]
    effects_given_by_name: Collection[str]
    sub_agents: Collection[str]
    checkers: Mapping[str, str]
    reply: Callable[[Any], object] | None
    limits: Limits | None
    new_ledger: Callable[[], Ledger]


def no_model(name: str) -> Model:
    raise ValueError(
        f"The team function called model_for({name!r}), but the Conversation was given no "
        "`model_for=`. Pass a function from an agent's name to its model."
    )
