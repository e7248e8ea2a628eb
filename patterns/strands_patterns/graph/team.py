"""A router picks the roles that have work, and a Graph runs them in the order of their `needs`.

router -> the chosen nodes -> router, which replies or starts another lap
"""

import asyncio
from collections.abc import Awaitable, Callable, Sequence
from typing import Any

from pydantic import BaseModel, Field
from strands import Agent
from strands.hooks import AfterInvocationEvent, BeforeInvocationEvent
from strands.models.model import Model
from strands.multiagent import GraphBuilder, Status
from strands.multiagent.graph import Graph, GraphResult, GraphState
from strands.types.agent import Limits

from strands_scenarios.task import Role

ModelFor = Callable[[str], Model]

AT_ONCE, MAX_TURNS, MAX_LAPS = 8, 50, 20
MAX_ASKS = 5  # For structured output. Unless this is set, the SDK asks only once.
LEAD = """\
You answer the user with the help of specialists. Give a task to each that has work to do, or one \
for each of several like items. A specialist sees the user's last message, its brief, and the \
findings that it uses from the same set of tasks. Once you have their reports, give the reply."""
REPORT = "Do only what you are asked. End with a short report that has every value you found."


class Task(BaseModel):
    role: str
    brief: str = Field(description="What to do, with the values from earlier that it needs")


class Route(BaseModel):
    """Either tasks and an empty reply, or no tasks and the reply to the user."""

    tasks: list[Task]
    reply: str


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


def limits(turns: int, agents: int = 1) -> Limits:
    return {"turns": turns * agents, "structured_output_attempts": MAX_ASKS * agents}


def reports(result: GraphResult) -> str:
    if result.status != Status.COMPLETED:  # A Graph that reaches a limit does not raise.
        raise RuntimeError("The graph stopped before all its nodes were done.")
    done = sorted(result.results, key=lambda name: int(name.rpartition("_")[2]))
    return "\n".join(f"{name}: {str(result.results[name]).strip()}" for name in done)


def build(roles: Sequence[Role], model_for: ModelFor) -> Callable[[Any], Awaitable[Any]]:
    """Gives `send`. It takes a message, and gives the reply or a result with `interrupts`.
    To go on from those, send it a list of interrupt responses."""
    named = {role.name: role for role in roles}
    router = Agent(
        name="router",
        model=model_for("router"),
        system_prompt="\n".join([LEAD, *(f"{role.name}: {role.description}" for role in roles)]),
        structured_output_model=Route,
        structured_output_prompt="Give that answer by calling Route. Write nothing else.",
        context_manager=False,  # By default it forgets all but its last 40 messages.
        callback_handler=None,
    )
    graph: Graph
    task = ""

    async def send(message: Any) -> Any:
        nonlocal graph, task
        task = message if isinstance(message, str) else task
        for _ in range(MAX_LAPS):
            if isinstance(message, str):
                route = (await router.invoke_async(message, limits=limits(5))).structured_output
                if not isinstance(route, Route):
                    raise RuntimeError("The router gave no route.")
                if not route.tasks:
                    return route.reply
                if unknown := {chosen.role for chosen in route.tasks} - named.keys():
                    message = (
                        f"There is no role {min(unknown)}. Spell it as one of: {', '.join(named)}."
                    )
                    continue
                graph = graph_for([(named[t.role], t.brief) for t in route.tasks], model_for)
                message = task
            result = await graph.invoke_async(message, limits=limits(MAX_TURNS, len(graph.nodes)))
            if result.interrupts:
                return result
            message = f"The reports:\n{reports(result)}"
        raise RuntimeError(f"The router gave no reply in {MAX_LAPS} laps.")

    return send
