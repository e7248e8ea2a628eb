"""An orchestrator keeps the conversation, and gives each piece of work to a fresh specialist."""

import asyncio
from collections.abc import Sequence
from typing import Any

from strands import Agent, ToolContext, tool
from strands.agent import AgentResult
from strands.hooks import AfterInvocationEvent

from strands_scenarios.rules import Guard, Ledger, Rule
from strands_scenarios.task import Role
from strands_scenarios.teamwork import (
    AT_ONCE,
    Message,
    ModelFor,
    Outcome,
    Send,
    check_finished,
    in_order,
    limits,
    one_at_a_time,
    prompt_of,
    specialist,
    tool_names,
)

LEAD = """\
You answer the user with the help of specialists. A specialist knows only its brief, so put in it \
each value and finding that it needs. For several like items, ask once for each, all in one turn."""


def build(
    roles: Sequence[Role],
    model_for: ModelFor,
    *,
    instructions: str = "",
    rules: Sequence[Rule] = (),
    ledger: Ledger | None = None,
) -> Send:
    """Gives `send`. It takes a message, and gives the reply or a result with `interrupts`.
    To go on from those, send it a list of interrupt responses."""
    guard = Guard(rules, roles, ledger)
    roles = in_order(guard.roles)
    names, slots = tool_names(roles), asyncio.Semaphore(AT_ONCE)
    waiting: dict[str, tuple[Agent, AgentResult]] = {}

    async def work(agent: Agent, prompt: Any) -> tuple[Agent, AgentResult]:
        async with slots:
            return agent, await agent.invoke_async(prompt, limits=limits())

    def as_tool(role: Role) -> Any:
        # Not Agent.as_tool(), which refuses a second call while the first is running.
        @tool(name=names[role.name], description=role.description, context=True)
        async def ask(brief: str, tool_context: ToolContext) -> str:
            # After an interrupt the SDK calls this tool again, from the top.
            key = tool_context.tool_use["toolUseId"]
            agent, result = waiting.get(key) or await work(specialist(role, model_for), brief)
            while result.interrupts:
                waiting[key] = agent, result
                answers = {i.id: tool_context.interrupt(i.id, i.reason) for i in result.interrupts}
                replies = [{"interruptId": i, "response": said} for i, said in answers.items()]
                del waiting[key]
                agent, result = await work(agent, [{"interruptResponse": r} for r in replies])
            if result.stop_reason.startswith("limit"):
                raise RuntimeError(f"The {role.name} stopped early: {result.stop_reason}")
            return str(result).strip()

        return ask

    orchestrator = Agent(
        name="orchestrator",
        model=model_for("orchestrator"),
        system_prompt=prompt_of(instructions, LEAD),
        tools=[as_tool(role) for role in roles],
        context_manager=False,  # By default it forgets all but its last 40 messages.
        callback_handler=None,
    )
    orchestrator.add_hook(guard.hold, AfterInvocationEvent)

    @one_at_a_time
    @guard.around
    async def send(message: Message) -> Outcome:
        result = await orchestrator.invoke_async(message, limits=limits(1 + len(roles) // 10))
        if result.interrupts:
            return result
        check_finished(orchestrator, result)
        return str(result).strip()

    return send
