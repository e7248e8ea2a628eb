"""An orchestrator keeps the conversation, and gives each piece of work to a fresh specialist."""

import asyncio
from collections.abc import Awaitable, Callable, Sequence
from typing import Any

from strands import Agent, ToolContext, tool
from strands.agent import AgentResult
from strands.models.model import Model

from strands_scenarios.task import Role

ModelFor = Callable[[str], Model]

AT_ONCE, MAX_TURNS = 8, 50
MAX_ASKS = 5  # For structured output. Unless this is set, the SDK asks only once.
LEAD = """\
You answer the user with the help of specialists. A specialist knows only its brief, so put in it \
every value that it needs. For several like items, ask once for each, all in one turn."""
REPORT = "Do only what you are asked. End with a short report that has every value you found."


def specialist(role: Role, model_for: ModelFor, brief: str, **more: Any) -> Agent:
    return Agent(
        name=role.name,
        description=role.description,
        model=model_for(role.name),
        system_prompt=f"{role.prompt}\n{brief}",
        tools=role.tools,
        **{"callback_handler": None, "context_manager": False, **role.options, **more},
    )


def build(roles: Sequence[Role], model_for: ModelFor) -> Callable[[Any], Awaitable[Any]]:
    """Gives `send`. It takes a message, and gives the reply or a result with `interrupts`.
    To go on from those, send it a list of interrupt responses."""
    slots = asyncio.Semaphore(AT_ONCE)
    waiting: dict[str, tuple[Agent, AgentResult]] = {}
    failures: dict[tuple[str, str], str] = {}

    async def work(agent: Agent, prompt: Any) -> tuple[Agent, AgentResult]:
        async with slots:
            return agent, await agent.invoke_async(
                prompt, limits={"turns": MAX_TURNS, "structured_output_attempts": MAX_ASKS}
            )

    def as_tool(role: Role) -> Any:
        # Not Agent.as_tool(), which refuses a second call while the first is running.
        @tool(name=f"ask_{role.name}", description=role.description, context=True)
        async def ask(brief: str, tool_context: ToolContext) -> str:
            failures[role.name, brief] = f"The {role.name} failed."
            # After an interrupt the SDK calls this tool again, from the top.
            key = tool_context.tool_use["toolUseId"]
            agent, result = waiting.get(key) or await work(
                specialist(role, model_for, REPORT), brief
            )
            while result.interrupts:
                waiting[key] = agent, result
                answers = {i.id: tool_context.interrupt(i.id, i.reason) for i in result.interrupts}
                replies = [{"interruptId": i, "response": said} for i, said in answers.items()]
                agent, result = await work(agent, [{"interruptResponse": r} for r in replies])
                del waiting[key]
            if result.stop_reason.startswith("limit"):
                raise RuntimeError(f"The {role.name} stopped early: {result.stop_reason}")
            del failures[role.name, brief]
            return str(result).strip()

        return ask

    orchestrator = Agent(
        name="orchestrator",
        model=model_for("orchestrator"),
        system_prompt=LEAD,
        tools=[as_tool(role) for role in roles],
        context_manager=False,  # By default it forgets all but its last 40 messages.
        callback_handler=None,
    )

    async def send(message: Any) -> Any:
        if isinstance(message, str):
            failures.clear()
        result = await orchestrator.invoke_async(message, limits={"turns": MAX_TURNS})
        if result.interrupts:
            return result
        # A specialist's failure is only a tool result, and the orchestrator can still answer.
        if failures or result.stop_reason != "end_turn":
            raise RuntimeError(
                next(iter(failures.values()), f"It stopped early: {result.stop_reason}")
            )
        return str(result).strip()

    return send
