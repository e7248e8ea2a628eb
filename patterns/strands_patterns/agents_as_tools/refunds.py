"""An orchestrator asks four specialists in turn. Each knows only what it is passed."""

from strands import Agent

from strands_scenarios.refunds.desk import Desk, Prompt, Result


def team(desk: Desk) -> Agent:
    # The steps come one after another, so as_tool() fits. It also passes a specialist's interrupt
    # up, and keeps the interrupted specialist in the orchestrator's state.
    specialists = [
        desk.agent(role).as_tool(name=f"ask_{role}")
        for role in ("clerk", "risk", "cashier", "writer")
    ]
    return desk.agent("orchestrator", tools=specialists)


async def run(desk: Desk, prompt: Prompt) -> Result:
    return await desk.send(lambda: team(desk), prompt)
