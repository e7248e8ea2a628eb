"""A tool whose work may wait for a person. The SDK passes an interrupt up only from an Agent."""

import json
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass
from typing import Any

from strands import ToolContext, hooks, tool
from strands.interrupt import Interrupt
from strands.multiagent import Status
from strands.multiagent.graph import Graph
from strands.types.tools import AgentTool

from ..approval import answers
from ..outcomes import Json, Message
from ..rules.calls import last_uses
from ..snapshots import plain, restore, snapshot
from ..this_turn import ThisTurn
from .edges import in_a_fixed_order
from .nodes import output_of

TASK = (
    "What is to be done, with all the context that it takes. No follow-up questions can be asked."
)
DELEGATES = " Its answer goes directly to the user, and ends your turn. So call it on its own."


@dataclass(frozen=True)
class Paused:
    """Work that waits for a person, and all that it needs to go on."""

    interrupts: Sequence[Interrupt]
    saved: Json


Work = Callable[[Message, Json | None, ToolContext], Awaitable[str | Paused]]
"""Takes a brief, or else a person's answers and what it saved when it paused."""


def colleague(work: Work, name: str, description: str, *, delegate: bool = False) -> AgentTool:
    """With `delegate`, its answer goes straight to the user, as with `Agent.as_tool`."""

    schema = {"type": "object", "properties": {"task": {"type": "string", "description": TASK}}}

    @tool(
        name=name,
        description=description + DELEGATES if delegate else description,
        inputSchema={"json": schema | {"required": ["task"]}},
        context=True,
    )
    async def ask(task: str, tool_context: ToolContext) -> str:
        # Once its interrupts are answered, the SDK calls a tool again from the top. So paused work
        # is kept in the agent's state. As text, since that state cannot hold bytes.
        state, key = tool_context.agent.state, f"paused {tool_context.tool_use['toolUseId']}"
        outcome: str | Paused
        if kept := json.loads(state.get(key) or "null"):
            outcome = Paused([Interrupt(**one) for one in kept["interrupts"]], kept["saved"])
        else:
            outcome = await work(task, None, tool_context)
        while isinstance(outcome, Paused):
            state.set(key, json.dumps(plain(outcome)))
            said = {i.id: tool_context.interrupt(i.id, i.reason) for i in outcome.interrupts}
            state.delete(key)
            outcome = await work(answers(said), outcome.saved, tool_context)
        return outcome

    ask.delegates = delegate  # type: ignore[attr-defined]
    return ask


def end_if_delegated(event: hooks.AfterToolsEvent) -> None:
    """A hook for a lead. The SDK's own does this only for `Agent.as_tool`."""
    asked = last_uses(event.agent)
    results = [b["toolResult"] for b in event.message["content"] if "toolResult" in b]
    if len(asked) == len(results) == 1 and results[0]["status"] == "success":
        chosen = event.agent.tool_registry.registry.get(asked[0]["name"])
        if getattr(chosen, "delegates", False):
            event.end_turn = "".join(part.get("text", "") for part in results[0]["content"])


def graph_as_tool(
    new_graph: Callable[[], Graph], name: str, description: str, output: str | None = None
) -> AgentTool:
    """Each call runs a new Graph, as nodes remember their last run. It gives the output of every
    node, or only that of the node `output`."""

    async def work(message: Message, saved: Json | None, context: ToolContext) -> str | Paused:
        restore(graph := in_a_fixed_order(new_graph()), saved)
        state = ThisTurn.of(context.invocation_state).state()
        result: Any = await graph.invoke_async(
            message, state, invocation_context=context.invocation_context
        )
        if result.interrupts:
            return Paused(result.interrupts, snapshot(graph))
        if result.status != Status.COMPLETED:  # A Graph that reaches a limit does not raise.
            raise RuntimeError("The graph stopped before all its nodes were done.")
        if output:
            return output_of(result.results[output])
        done = (node for node in graph.nodes if node in result.results)
        return "\n".join(f"{node}: {output_of(result.results[node])}" for node in done)

    return colleague(work, name, description)
