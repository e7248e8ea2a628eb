"""The wirings of release 6988a8c, for the recordings that were made with them.

A recording answers only the requests that it was made for. These send them to the letter, so never
change their words. Nothing else runs them, and they are not for copying.
"""

from collections.abc import Awaitable, Callable, Iterable, Sequence
from json import dumps
from math import inf
from typing import Any

from pydantic import BaseModel, Field
from strands import Agent, ToolContext, tool
from strands.multiagent import GraphBuilder, Status, Swarm

from strands_scenarios.task import Role
from strands_scenarios.teamwork import ModelFor, limits, specialist

Send = Callable[[Any], Awaitable[Any]]

REPORT = "Do only what you are asked. End with a short report that has every value you found."
MEMBER = """\
Do your part of the user's last message. If a colleague's part is left, hand off with the values \
you found in `context`, and then give an empty reply. Otherwise reply to the user."""
ORCHESTRATOR = """\
You answer the user with the help of specialists. A specialist knows only its brief, so put in it \
every value that it needs. For several like items, ask once for each, all in one turn."""
ROUTER = """\
You answer the user with the help of specialists. Give a task to each that has work to do, or one \
for each of several like items. A specialist sees the user's last message, its brief, and the \
findings that it uses from the same set of tasks. Once you have their reports, give the reply."""
COORDINATOR = """\
You answer the user. For a message that asks for work, run the workflow once. Its specialists know \
only your request and each other's findings, so put in it every earlier value that they need."""


class Task(BaseModel):
    role: str
    brief: str = Field(description="What to do, with the values from earlier that it needs")


class Route(BaseModel):
    """Either tasks and an empty reply, or no tasks and the reply to the user."""

    tasks: list[Task]
    reply: str


class Answer(BaseModel):
    reply: str
    notes: str = Field(description="Values that you found, and that a later turn may need")


def was_used(pattern: str, prompts: Iterable[str], roles: Sequence[Role]) -> bool:
    """Whether a recording with these system prompts was made with that wiring as it is here."""
    if pattern == "single":
        return _joined(roles) in prompts
    sign = {"swarm": MEMBER, "graph": ROUTER, "workflow": COORDINATOR}.get(pattern, ORCHESTRATOR)
    return any(sign in prompt for prompt in prompts)


def build(pattern: str, roles: Sequence[Role], model_for: ModelFor) -> Send:
    if pattern == "swarm":
        return _swarm(roles, model_for)
    if pattern == "graph":
        return _router(roles, model_for)
    failures: dict[object, str] = {}
    if pattern == "single":
        from strands_patterns.single.team import assistant

        lead = assistant(roles, model_for)
        lead.system_prompt = _joined(roles)
    elif pattern == "workflow":
        tools = [_workflow(roles, model_for, failures)]
        lead = _lead("coordinator", COORDINATOR, model_for, tools=tools)
    else:  # Behind A2A a specialist was sent the same requests.
        tools = [_asking(role, model_for, failures) for role in roles]
        lead = _lead("orchestrator", ORCHESTRATOR, model_for, tools=tools)

    async def send(message: Any) -> Any:
        turns = 10 if pattern == "workflow" else 50
        result = await lead.invoke_async(message, limits={"turns": turns})
        if not result.interrupts and (failures or result.stop_reason != "end_turn"):
            raise RuntimeError(next(iter(failures.values()), result.stop_reason))
        return result

    return send


def _joined(roles: Sequence[Role]) -> str:
    return "\n".join(role.prompt for role in roles)


def _lead(name: str, prompt: str, model_for: ModelFor, **more: Any) -> Agent:
    return Agent(
        model_for(name),
        name=name,
        system_prompt=prompt,
        context_manager=False,
        callback_handler=None,
        **more,
    )


async def _relayed(
    waiting: dict[str, Any], context: ToolContext, new: Callable[[], Any], prompt: Any
) -> Any:
    """Runs an agent or a Graph inside a tool, and passes its interrupts on."""
    key = context.tool_use["toolUseId"]
    worker, result = waiting.get(key) or (new(), None)
    most = limits(len(getattr(worker, "nodes", [worker])))
    result = result or await worker.invoke_async(prompt, limits=most)
    while result.interrupts:
        waiting[key] = worker, result
        said = {i.id: context.interrupt(i.id, i.reason) for i in result.interrupts}
        replies = [{"interruptResponse": {"interruptId": i, "response": said[i]}} for i in said]
        del waiting[key]
        result = await worker.invoke_async(replies, limits=most)
    return result


def _asking(role: Role, model_for: ModelFor, failures: dict[object, str]) -> Any:
    waiting: dict[str, Any] = {}

    @tool(name=f"ask_{role.name}", description=role.description, context=True)
    async def ask(brief: str, tool_context: ToolContext) -> str:
        failures[role.name, brief] = f"The {role.name} failed."
        result = await _relayed(
            waiting, tool_context, lambda: specialist(role, model_for, REPORT), brief
        )
        if result.stop_reason.startswith("limit"):
            raise RuntimeError(f"The {role.name} stopped early: {result.stop_reason}")
        del failures[role.name, brief]
        return str(result).strip()

    return ask


def _graph(work: Sequence[tuple[Role, str]], model_for: ModelFor) -> Any:
    from strands_patterns.workflow.team import all_done

    builder = GraphBuilder()
    nodes = {f"{role.name}_{n}": (role, brief) for n, (role, brief) in enumerate(work, 1)}
    for name, (role, brief) in nodes.items():
        builder.add_node(specialist(role, model_for, f"{REPORT}\n{brief}".strip()), name)
    for name, (role, _) in nodes.items():
        parents = {parent for parent, (other, _) in nodes.items() if other.name in role.needs}
        for parent in parents:
            builder.add_edge(parent, name, condition=all_done(parents))
    return builder.set_max_node_executions(len(nodes)).build()


def _reports(result: Any) -> str:
    if result.status != Status.COMPLETED:
        raise RuntimeError("The graph stopped before all its nodes were done.")
    done = sorted(result.results, key=lambda name: int(name.rpartition("_")[2]))
    return "\n".join(f"{name}: {str(result.results[name]).strip()}" for name in done)


def _workflow(roles: Sequence[Role], model_for: ModelFor, failures: dict[object, str]) -> Any:
    waiting: dict[str, Any] = {}
    roster = " ".join(f"{role.name}: {role.description}" for role in roles)

    @tool(description=f"Runs every specialist. {roster}", context=True)
    async def run_workflow(
        request: str, tool_context: ToolContext, items: dict[str, list[str]] | None = None
    ) -> str:
        """Run the workflow.

        Args:
            request: What is to be done.
            items: Only for several like items: a specialist's name, and a brief for each item.
        """
        failures[""] = "The workflow failed."
        work = [(role, brief) for role in roles for brief in (items or {}).get(role.name) or [""]]
        result = await _relayed(waiting, tool_context, lambda: _graph(work, model_for), request)
        reports = _reports(result)
        failures.clear()
        return reports

    return run_workflow


def _router(roles: Sequence[Role], model_for: ModelFor) -> Send:
    named = {role.name: role for role in roles}
    router = _lead(
        "router",
        "\n".join([ROUTER, *(f"{role.name}: {role.description}" for role in roles)]),
        model_for,
        structured_output_model=Route,
        structured_output_prompt="Give that answer by calling Route. Write nothing else.",
    )
    graph: Any = None
    task = ""

    async def send(message: Any) -> Any:
        nonlocal graph, task
        task = message if isinstance(message, str) else task
        for _ in range(20):
            if isinstance(message, str):
                route = (await router.invoke_async(message, limits=limits(1, 5))).structured_output
                if not isinstance(route, Route):
                    raise RuntimeError("The router gave no route.")
                if not route.tasks:
                    return route.reply
                if unknown := {chosen.role for chosen in route.tasks} - named.keys():
                    names = ", ".join(named)
                    message = f"There is no role {min(unknown)}. Spell it as one of: {names}."
                    continue
                graph = _graph([(named[t.role], t.brief) for t in route.tasks], model_for)
                message = task
            result = await graph.invoke_async(message, limits=limits(len(graph.nodes)))
            if result.interrupts:
                return result
            message = f"The reports:\n{_reports(result)}"
        raise RuntimeError("The router gave no reply in 20 laps.")

    return send


def _swarm(roles: Sequence[Role], model_for: ModelFor) -> Send:
    history: list[str] = []
    swarm: Any = None
    answering = {
        "structured_output_model": Answer,
        "structured_output_prompt": "Give that answer by calling Answer. Write nothing else.",
    }

    async def send(message: Any) -> Any:
        nonlocal swarm
        if isinstance(message, str):
            history.append(f"User: {message}")
            message = "\n".join(history)
            members = [specialist(role, model_for, MEMBER, **answering) for role in roles]
            swarm = Swarm(
                members, max_handoffs=30, max_iterations=30, node_timeout=inf, execution_timeout=inf
            )
        result = await swarm.invoke_async(message, limits=limits(2))
        if result.interrupts:
            return result
        if result.status != Status.COMPLETED:
            raise RuntimeError("The swarm failed.")
        answer = Answer.model_validate_json(str(result.results[result.node_history[-1].node_id]))
        if not answer.reply:
            raise RuntimeError("The swarm ended with no reply.")
        shared = [dumps(said, ensure_ascii=False) for said in swarm.shared_context.context.values()]
        history.extend(f"Notes: {notes}" for notes in [*shared, answer.notes] if notes)
        history.append(f"Reply: {answer.reply}")
        return answer.reply

    return send
