"""One agent does the work of all the roles, and keeps the whole conversation."""

from collections.abc import Sequence
from typing import Any

from strands import Agent

from strands_team import Cast, Conversation, ModelFor, Role, Rule, Send, in_order

TURNS_FOR_A_ROLE = 50


def build(
    roles: Sequence[Role],
    model_for: ModelFor,
    *,
    instructions: str = "",
    rules: Sequence[Rule] = (),
    **options: Any,
) -> Send:
    """Gives `send`. The options are those of `Conversation`."""

    def team(agent: Cast) -> Agent:
        assistant = agent.merged("assistant", [role.name for role in in_order(roles)])
        return agent(assistant, to_user=True, turns=TURNS_FOR_A_ROLE * len(roles))

    conversation = Conversation(
        team, roles, model_for, instructions=instructions, rules=rules, **options
    )
    return conversation.send
