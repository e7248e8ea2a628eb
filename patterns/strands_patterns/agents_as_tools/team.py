"""An orchestrator keeps the conversation, and gives each piece of work to a fresh specialist."""

import asyncio
from collections.abc import Sequence

from strands import Agent, ToolContext, tool
from strands.hooks import AfterInvocationEvent
from strands.storage import Storage
from strands.types.tools import AgentTool

from strands_scenarios.messages import (
    Json,
    Message,
    Outcome,
    Paused,
    Send,
    as_send,
    relay,
    restore,
    session,
    snapshot,
)
from strands_scenarios.rules import Guard, Ledger, Rule
from strands_scenarios.task import Role
from strands_scenarios.teamwork import (
    AT_ONCE,
    ModelFor,
    check_finished,
    in_order,
    limits,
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
    storage: Storage | None = None,
) -> Send:
    """Gives `send`. It takes a message, and gives the reply or a result with `interrupts`.
    To go on from those, send it a list of interrupt responses. With `storage`, a team that is
    built later goes on with the same conversation."""
    guard = Guard(rules, roles, ledger)
    roles = in_order(guard.roles)
    names, slots = tool_names(roles), asyncio.Semaphore(AT_ONCE)

    def as_tool(role: Role) -> AgentTool:
        async def work(message: Message, saved: Json | None) -> str | Paused:
            restore(agent := specialist(role, model_for), saved)
            async with slots:
                result = await agent.invoke_async(message, limits=limits())
            if result.interrupts:
                return Paused(result.interrupts, snapshot(agent))
            if result.stop_reason.startswith("limit"):
                raise RuntimeError(f"The {role.name} stopped early: {result.stop_reason}")
            return str(result).strip()

        # Not Agent.as_tool(), which refuses a second call while the first is running.
        @tool(name=names[role.name], description=role.description, context=True)
        async def ask(brief: str, tool_context: ToolContext) -> str:
            return await relay(tool_context, brief, work)

        return ask

    orchestrator = Agent(
        name="orchestrator",
        model=model_for("orchestrator"),
        system_prompt=prompt_of(instructions, LEAD),
        tools=[as_tool(role) for role in roles],
        context_manager=False,  # By default it forgets all but its last 40 messages.
        session_manager=session(storage),
        callback_handler=None,
    )
    orchestrator.add_hook(guard.hold, AfterInvocationEvent)

    async def answer(message: Message, notes: Json) -> Outcome:
        result = await orchestrator.invoke_async(message, limits=limits(1 + len(roles) // 10))
        if result.interrupts:
            return result
        check_finished(orchestrator, result)
        return str(result).strip()

    return as_send(answer, guard, storage)
