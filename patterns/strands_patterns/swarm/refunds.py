"""Four agents handle the refund, and each decides who is next."""

from strands import Agent
from strands.multiagent import Swarm

from strands_scenarios.refunds.desk import Desk, Prompt, Result
from strands_scenarios.refunds.prompts import DESCRIPTIONS, PROMPTS
from strands_scenarios.refunds.rules import TOOLS

from .handoffs import stop_after_handoff

# The next member never sees this member's tool results or final answer. It gets only the hand-off's
# `message` and `context`.
HAND_OFF = """\
Unless the confirmation has been sent, hand off to whoever is next, with your results, \
order_id and customer_id in `context`. The order is clerk, risk (for an eligible refund), cashier \
(for a refund), writer."""


def member(desk: Desk, role: str) -> Agent:
    return Agent(
        name=role,
        description=DESCRIPTIONS[role],
        model=desk.model_for(role),
        system_prompt=f"{PROMPTS[role]}\n{HAND_OFF}",
        tools=desk.tools(*TOOLS[role]),
        **desk.options(),
    )


def team(desk: Desk) -> Swarm:
    members = [member(desk, role) for role in ("clerk", "risk", "cashier", "writer")]
    for agent in members:
        agent.add_hook(stop_after_handoff)
    return Swarm(
        members,
        entry_point=members[0],
        max_handoffs=8,
        max_iterations=8,
        repetitive_handoff_detection_window=4,  # Off by default.
        repetitive_handoff_min_unique_agents=3,
        node_timeout=desk.seconds,  # By default an agent has 300 s.
        execution_timeout=desk.seconds,
    )


async def run(desk: Desk, prompt: Prompt) -> Result:
    return await desk.send(lambda: team(desk), prompt)
