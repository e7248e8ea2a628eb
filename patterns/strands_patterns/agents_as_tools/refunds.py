"""An orchestrator asks four specialists in turn. Each knows only what it is passed."""

from strands_scenarios.refunds.desk import EVERY_STEP, LIMITS, Desk, Prompt, Result


async def run(desk: Desk, prompt: Prompt) -> Result:
    # The steps come one after another, so as_tool() fits. It also passes a specialist's interrupt
    # up, and keeps the interrupted specialist in the orchestrator's session.
    specialists = [
        desk.agent(role).as_tool(name=f"ask_{role}")
        for role in ("clerk", "risk", "cashier", "writer")
    ]
    orchestrator = desk.agent(
        "orchestrator", tools=specialists, responsible_for=EVERY_STEP, session=desk.session()
    )
    return desk.checked(await orchestrator.invoke_async(prompt, limits=LIMITS))
