"""A Swarm as one node of a Graph: the Swarm checks a refund, and code decides what follows.

checks (clerk, risk) --refund--> cashier --> writer
        '--------------question---------------^
"""

import json
from typing import Any

from strands import Agent
from strands.multiagent import GraphBuilder, Status, Swarm
from strands.multiagent.graph import Graph

from strands_scenarios.refunds.desk import Desk, Prompt, Result
from strands_scenarios.refunds.prompts import DESCRIPTIONS, PROMPTS
from strands_scenarios.refunds.rules import TOOLS

from ..swarm.handoffs import stop_after_handoff

CLERK = "For an eligible refund, hand off to risk with your results in `context`."
RISK = "You make the last check, so do not hand off."


class SwarmWithFindings(Swarm):
    """A Swarm whose result includes what each member put in the shared context.

    Without this, a Graph would pass on only each member's final message, which may be just "Handed
    off".
    """

    async def stream_async(self, *args: Any, **kwargs: Any) -> Any:
        async for event in super().stream_async(*args, **kwargs):
            if "result" in event:
                for name, node in event["result"].results.items():
                    shared = self.shared_context.context.get(name, {})
                    unsaid = {k: v for k, v in shared.items() if json.dumps(v) not in str(node)}
                    if unsaid and node.status == Status.COMPLETED:
                        node.result.message["content"].append({"text": json.dumps(unsaid)})
            yield event


def new_agent(desk: Desk, role: str, extra_prompt: str = "") -> Agent:
    return Agent(
        name=role,
        description=DESCRIPTIONS[role],
        model=desk.model_for(role),
        system_prompt=f"{PROMPTS[role]}\n{extra_prompt}".strip(),
        tools=desk.tools(*TOOLS[role]),
        **desk.options(),
    )


def team(desk: Desk) -> Graph:
    members = [new_agent(desk, "clerk", CLERK), new_agent(desk, "risk", RISK)]
    for member in members:
        member.add_hook(stop_after_handoff)
    checks = SwarmWithFindings(
        members,
        max_handoffs=4,
        max_iterations=4,
        node_timeout=desk.seconds,  # By default an agent has 300 s.
        execution_timeout=desk.seconds,
    )

    is_refund = desk.request.topic == "refund"
    builder = GraphBuilder()
    builder.add_node(checks, "checks")
    builder.add_node(new_agent(desk, "cashier"), "cashier")
    builder.add_node(new_agent(desk, "writer"), "writer")
    builder.add_edge("checks", "cashier", condition=lambda state: is_refund)
    builder.add_edge("checks", "writer", condition=lambda state: not is_refund)
    builder.add_edge("cashier", "writer")
    return builder.set_max_node_executions(3).build()


async def run(desk: Desk, prompt: Prompt) -> Result:
    return await desk.send(lambda: team(desk), prompt)
