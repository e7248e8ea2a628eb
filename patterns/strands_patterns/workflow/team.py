"""A coordinator keeps the conversation, and runs all the roles as one tool: a fixed DAG."""

import asyncio
from collections.abc import Callable, Sequence

from strands import Agent, ToolContext, tool
from strands.hooks import AfterInvocationEvent
from strands.multiagent import GraphBuilder, Status
from strands.multiagent.graph import Graph, GraphState
from strands.storage import Storage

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
    loops,
    node,
    prompt_of,
    specialist,
)

LEAD = """\
You answer the user. For a message that asks for work, run the workflow once. Its specialists know \
only your request and each other's reports, so put in it all that they need from earlier."""
# The schema that @tool would make does not show that the values in `items` are lists.
SCHEMA = {
    "type": "object",
    "properties": {
        "request": {"type": "string", "description": "What is to be done."},
        "items": {
            "type": "object",
            "description": "Leave it out, unless there are several like items: "
            "{specialist: [brief, brief]}",
            "additionalProperties": {"type": "array", "items": {"type": "string"}},
        },
    },
    "required": ["request"],
}


def graph_for(work: Sequence[tuple[Role, str]], model_for: ModelFor) -> Graph:
    """A node for each role and brief, with edges from the nodes of the roles that it needs."""
    builder, slots = GraphBuilder(), asyncio.Semaphore(AT_ONCE)
    nodes = {f"{role.name}_{n}": (role, brief) for n, (role, brief) in enumerate(work, 1)}
    for name, (role, brief) in nodes.items():
        builder.add_node(node(specialist(role, model_for), [brief], slots), name)
    for name, (role, _) in nodes.items():
        parents = {parent for parent, (other, _) in nodes.items() if other.name in role.needs}
        for parent in parents:
            builder.add_edge(parent, name, condition=all_done(parents))
    return builder.set_max_node_executions(len(nodes)).build()


def all_done(parents: set[str]) -> Callable[[GraphState], bool]:
    """A node runs when any parent finishes. This condition makes it wait for all of them."""
    return lambda state: parents <= state.results.keys()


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
    if loop := next(filter(None, loops(roles).values()), None):
        raise ValueError(f"A DAG cannot hold the loop of {', '.join(sorted(loop))}. Use a Graph.")
    guard = Guard(rules, roles, ledger)
    roles = in_order(guard.roles)
    names = [role.name for role in roles]
    roster = " ".join(f"{role.name}: {role.description}" for role in roles)

    @tool(
        description=f"Runs every specialist. {roster}", inputSchema={"json": SCHEMA}, context=True
    )
    async def run_workflow(
        request: str, tool_context: ToolContext, items: dict[str, list[str]] | None = None
    ) -> str:
        if unknown := set(items or ()) - set(names):
            raise ValueError(f"There is no {min(unknown)}. Spell it as one of: {', '.join(names)}.")
        work = [(role, brief) for role in roles for brief in (items or {}).get(role.name) or [""]]

        async def run(message: Message, saved: Json | None) -> str | Paused:
            restore(graph := graph_for(work, model_for), saved)
            result = await graph.invoke_async(message, limits=limits(len(graph.nodes)))
            if result.interrupts:
                return Paused(result.interrupts, snapshot(graph))
            if result.status != Status.COMPLETED:  # A Graph that reaches a limit does not raise.
                raise RuntimeError("The graph stopped before all its nodes were done.")
            return "\n".join(f"{name}: {str(result.results[name]).strip()}" for name in graph.nodes)

        return await relay(tool_context, request, run)

    coordinator = Agent(
        name="coordinator",
        model=model_for("coordinator"),
        system_prompt=prompt_of(instructions, LEAD),
        tools=[run_workflow],
        context_manager=False,  # By default it forgets all but its last 40 messages.
        session_manager=session(storage),
        callback_handler=None,
    )
    coordinator.add_hook(guard.hold, AfterInvocationEvent)

    async def answer(message: Message, notes: Json) -> Outcome:
        result = await coordinator.invoke_async(message, limits=limits(turns=10))
        if result.interrupts:
            return result
        check_finished(coordinator, result)
        return str(result).strip()

    return as_send(answer, guard, storage)
