"""Tools that pass a task to another agent, or to a whole Graph."""

from collections.abc import Awaitable, Callable

from strands import ToolContext, hooks, tool
from strands.multiagent.graph import Graph
from strands.types.tools import AgentTool

from ..rules.calls import last_uses
from ..teams import raise_unless_completed
from ..this_turn import ThisTurn
from .edges import in_a_fixed_order
from .nodes import output_of

TASK = (
    "What is to be done, with all the context that it takes. No follow-up questions can be asked."
)
DELEGATES = " Its answer goes directly to the user, and ends your turn. So call it on its own."

Work = Callable[[str, ToolContext], Awaitable[str]]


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
        return await work(task, tool_context)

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

    async def work(task: str, context: ToolContext) -> str:
        graph, state = in_a_fixed_order(new_graph()), ThisTurn.of(context.invocation_state).state()
        result = await graph.invoke_async(
            task, state, invocation_context=context.invocation_context
        )
        raise_unless_completed(graph)
        if output:
            return output_of(result.results[output])
        done = (node for node in graph.nodes if node in result.results)
        return "\n".join(f"{node}: {output_of(result.results[node])}" for node in done)

    return colleague(work, name, description)
