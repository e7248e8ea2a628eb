"""Four specialists, each of whom decides who is next."""

from strands.multiagent import Swarm

from strands_scenarios.refunds.desk import Desk, Prompt, Result

from .handoffs import stop_after_handoff

# Tool results and final answers do not cross a hand-off. Only `message` and `context` do.
BRIEF = """\
Unless the confirmation has been sent, hand off to whoever is next, with your results, \
order_id and customer_id in `context`. The order is clerk, risk (for an eligible refund), cashier \
(for a refund), writer."""


def team(desk: Desk) -> Swarm:
    members = [desk.agent(role, brief=BRIEF) for role in ("clerk", "risk", "cashier", "writer")]
    for member in members:
        member.add_hook(stop_after_handoff)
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
