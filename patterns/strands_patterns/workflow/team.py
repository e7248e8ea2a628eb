"""A coordinator keeps the conversation, and runs all the roles as one tool: a fixed DAG."""

import asyncio
from collections.abc import Awaitable, Callable, Sequence
from typing import Any

from strands import Agent, ToolContext, tool
from strands.hooks import AfterInvocationEvent, BeforeInvocationEvent
from strands.models.model import Model
from strands.multiagent import GraphBuilder, Status
from strands.multiagent.graph import Graph, GraphResult, GraphState

from strands_scenarios.task import Role

ModelFor = Callable[[str], Model]

AT_ONCE, MAX_TURNS = 8, 50
MAX_ASKS = 5  # For structured output. Unless this is set, the SDK asks only once.
LEAD = """\
You answer the user. For a message that asks for work, run the workflow once. Its specialists know \
only your request and each other's findings, so put in it every earlier value that they need."""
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


def take_turns(agent: Agent, slots: asyncio.Semaphore) -> Agent:
    """A Graph starts all its ready nodes at once. This has each wait for a slot."""

    async def start(event: BeforeInvocationEvent) -> None:
        await slots.acquire()

    def end(event: AfterInvocationEvent) -> None:
        slots.release()

    agent.add_hook(start)
    agent.add_hook(end)
    return agent


def graph_for(work: Sequence[tuple[Role, str]], model_for: ModelFor) -> Graph:
    """A node for each role and brief, with edges from the nodes of the roles that it needs."""
    builder, slots = GraphBuilder(), asyncio.Semaphore(AT_ONCE)
    nodes = {f"{role.name}_{n}": (role, brief) for n, (role, brief) in enumerate(work, 1)}
    for name, (role, brief) in nodes.items():
        # Every node is shown the same task, so its own brief goes in its prompt.
        agent = specialist(role, model_for, f"{REPORT}\n{brief}".strip())
        builder.add_node(take_turns(agent, slots), name)
    for name, (role, _) in nodes.items():
        parents = {parent for parent, (other, _) in nodes.items() if other.name in role.needs}
        for parent in parents:
            builder.add_edge(parent, name, condition=all_done(parents))
    return builder.set_max_node_executions(len(nodes)).build()


def all_done(parents: set[str]) -> Callable[[GraphState], bool]:
    """A node runs when any parent finishes. This condition makes it wait for all of them."""
    return lambda state: parents <= state.results.keys()


def reports(result: GraphResult) -> str:
    if result.status != Status.COMPLETED:  # A Graph that reaches a limit does not raise.
        raise RuntimeError("The graph stopped before all its nodes were done.")
    done = sorted(result.results, key=lambda name: int(name.rpartition("_")[2]))
    return "\n".join(f"{name}: {str(result.results[name]).strip()}" for name in done)


def build(roles: Sequence[Role], model_for: ModelFor) -> Callable[[Any], Awaitable[Any]]:
    """Gives `send`. It takes a message, and gives the reply or a result with `interrupts`.
    To go on from those, send it a list of interrupt responses."""
    waiting: dict[str, tuple[Graph, GraphResult]] = {}
    failure: Exception | None = None
    roster = " ".join(f"{role.name}: {role.description}" for role in roles)

    async def run(graph: Graph, prompt: Any) -> tuple[Graph, GraphResult]:
        turns, asks = MAX_TURNS * len(graph.nodes), MAX_ASKS * len(graph.nodes)
        return graph, await graph.invoke_async(
            prompt, limits={"turns": turns, "structured_output_attempts": asks}
        )

    @tool(description=f"Runs every specialist. {roster}", context=True)
    async def run_workflow(
        request: str, tool_context: ToolContext, items: dict[str, list[str]] | None = None
    ) -> str:
        """Run the workflow.

        Args:
            request: What is to be done.
            items: Only for several like items: a specialist's name, and a brief for each item.
        """
        nonlocal failure
        key = tool_context.tool_use["toolUseId"]  # After an interrupt this tool is called again.
        work = [(role, brief) for role in roles for brief in (items or {}).get(role.name) or [""]]
        try:
            graph, result = waiting.get(key) or await run(graph_for(work, model_for), request)
            while result.interrupts:
                waiting[key] = graph, result
                answers = {i.id: tool_context.interrupt(i.id, i.reason) for i in result.interrupts}
                replies = [{"interruptId": i, "response": said} for i, said in answers.items()]
                graph, result = await run(
                    waiting.pop(key)[0], [{"interruptResponse": r} for r in replies]
                )
            failure = None
            return reports(result)
        except Exception as error:
            failure = error
            raise

    coordinator = Agent(
        name="coordinator",
        model=model_for("coordinator"),
        system_prompt=LEAD,
        tools=[run_workflow],
        context_manager=False,  # By default it forgets all but its last 40 messages.
        callback_handler=None,
    )

    async def send(message: Any) -> Any:
        nonlocal failure
        failure = None
        result = await coordinator.invoke_async(message, limits={"turns": 10})
        if result.interrupts:
            return result
        # A failed workflow is only a tool result, and the coordinator can still answer.
        if failure or result.stop_reason != "end_turn":
            raise RuntimeError(f"The workflow failed: {failure or result.stop_reason}")
        return str(result).strip()

    return send
