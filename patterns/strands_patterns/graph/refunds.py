"""Four agents handle the refund, with conditions that skip the steps a request does not need.

an eligible refund:    clerk -> risk -> cashier -> writer
an ineligible refund:  clerk ---------> cashier -> writer
a question:            clerk --------------------> writer
"""

from strands import Agent
from strands.multiagent import GraphBuilder
from strands.multiagent.graph import Graph, GraphState

from strands_scenarios.reading import objects_in
from strands_scenarios.refunds.desk import Desk, Prompt, Result
from strands_scenarios.refunds.prompts import PROMPTS
from strands_scenarios.refunds.rules import TOOLS


def is_ineligible(state: GraphState) -> bool:
    """Return whether the clerk reported the order as ineligible. If unclear, risk still runs."""
    checks = (report.get("eligibility") for report in objects_in(str(state.results.get("clerk"))))
    return any(isinstance(check, dict) and check.get("eligible") is False for check in checks)


def node(desk: Desk, role: str) -> Agent:
    return Agent(
        name=role,
        model=desk.model_for(role),
        system_prompt=PROMPTS[role],
        tools=desk.tools(*TOOLS[role]),
        **desk.options(),
    )


def team(desk: Desk) -> Graph:
    # Take this from the form, so that the customer's message cannot change the route.
    is_refund = desk.request.topic == "refund"

    def needs_risk(state: GraphState) -> bool:
        return is_refund and not is_ineligible(state)

    def can_decide(state: GraphState) -> bool:
        return is_refund and ("risk" in state.results or not needs_risk(state))

    def can_write(state: GraphState) -> bool:
        return "cashier" in state.results or not is_refund

    builder = GraphBuilder()
    for role in ("clerk", "risk", "cashier", "writer"):
        builder.add_node(node(desk, role), role)
    builder.add_edge("clerk", "risk", condition=needs_risk)
    # A node sees only its direct parents, so the clerk has an edge to each later node.
    builder.add_edge("clerk", "cashier", condition=can_decide)
    builder.add_edge("risk", "cashier")
    builder.add_edge("clerk", "writer", condition=can_write)
    builder.add_edge("cashier", "writer")
    return builder.set_max_node_executions(4).build()


async def run(desk: Desk, prompt: Prompt) -> Result:
    return await desk.send(lambda: team(desk), prompt)
