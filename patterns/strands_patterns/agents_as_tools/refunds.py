"""A lead agent calls four sub-agents in turn. Each knows only what the lead passes to it."""

from strands import Agent

from strands_scenarios.refunds.desk import Desk, Prompt, Result
from strands_scenarios.refunds.prompts import DESCRIPTIONS, PROMPTS
from strands_scenarios.refunds.rules import TOOLS


def specialist(desk: Desk, role: str) -> Agent:
    return Agent(
        name=role,
        description=DESCRIPTIONS[role],
        model=desk.model_for(role),
        system_prompt=PROMPTS[role],
        tools=desk.tools(*TOOLS[role]),
        **desk.options(),
    )


def team(desk: Desk) -> Agent:
    # as_tool() is enough here, because no sub-agent is called twice at once.
    specialists = [
        specialist(desk, role).as_tool(name=f"ask_{role}")
        for role in ("clerk", "risk", "cashier", "writer")
    ]
    return Agent(
        name="orchestrator",
        model=desk.model_for("orchestrator"),
        system_prompt=PROMPTS["orchestrator"],
        tools=[*specialists],
        **desk.options(),
    )


async def run(desk: Desk, prompt: Prompt) -> Result:
    return await desk.send(lambda: team(desk), prompt)
