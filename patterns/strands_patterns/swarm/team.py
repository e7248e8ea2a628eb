"""The roles hand the work to one another. Whoever finishes it answers the user."""

import math
from collections.abc import Sequence
from typing import Any

from strands import Agent
from strands.multiagent import Swarm

from strands_team import (
    Cast,
    Conversation,
    HandOffOrReply,
    ModelFor,
    Role,
    Rule,
    Send,
    in_order,
    reply_to_user,
)

MAX_HANDOFFS = 30  # Beyond one for each role.

# Tool results and final answers do not cross a hand-off. Only `message` and `context` do.
MEMBER = """\
Do only your own part of the user's request. If a colleague's part is left, hand off with your \
report in `context`, and don't say whether that part is done. Otherwise call reply_to_user."""


def member(agent: Cast, role: str) -> Agent:
    return agent(role, MEMBER, to_user=True, tools=[reply_to_user], hooks=[HandOffOrReply()])


def build(
    roles: Sequence[Role],
    model_for: ModelFor,
    *,
    instructions: str = "",
    rules: Sequence[Rule] = (),
    **options: Any,
) -> Send:
    """Gives `send`. The options are those of `Conversation`."""

    def team(agent: Cast) -> Swarm:
        return Swarm(
            [member(agent, role.name) for role in in_order(roles)],  # The first takes each message.
            max_handoffs=len(roles) + MAX_HANDOFFS,
            max_iterations=len(roles) + MAX_HANDOFFS,
            node_timeout=math.inf,  # By default 300 s. Put your deadline around `send`.
            execution_timeout=math.inf,
        )

    conversation = Conversation(
        team, roles, model_for, instructions=instructions, rules=rules, **options
    )
    return conversation.send
