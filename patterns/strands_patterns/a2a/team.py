"""Each role is an A2A service. An orchestrator keeps the conversation, and calls them."""

import asyncio
from collections.abc import Mapping, Sequence
from functools import cache
from typing import Any
from uuid import uuid4

import httpx
from a2a import types
from a2a.client import ClientConfig, ClientFactory, minimal_agent_card
from a2a.server.tasks import InMemoryTaskStore
from a2a.utils import get_data_parts, get_text_parts
from strands import Agent, ToolContext, tool
from strands.hooks import AfterInvocationEvent, BeforeModelCallEvent
from strands.interrupt import Interrupt
from strands.multiagent.a2a import A2AServer
from strands.session import SnapshotSessionManager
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
    session,
)
from strands_scenarios.rules import Guard, Ledger, Rule
from strands_scenarios.task import Role
from strands_scenarios.teamwork import (
    AT_ONCE,
    MAX_TURNS,
    REPORT,
    ModelFor,
    check_finished,
    in_order,
    limits,
    prompt_of,
    specialist,
    tool_names,
)

SECONDS = 600
LEAD = """\
You answer the user with the help of specialists. A specialist knows only its brief, so put in it \
each value and finding that it needs. For several like items, ask once for each, all in one turn."""


class WaitingTasks(InMemoryTaskStore):
    """Also keeps a task in `storage` while it waits for a person, and no longer."""

    def __init__(self, storage: Storage) -> None:
        super().__init__()
        self.storage = storage

    async def save(self, task: types.Task, context: Any = None) -> None:
        await super().save(task, context)
        if task.status.state == types.TaskState.input_required:
            await self.storage.write(f"tasks/{task.id}", task.model_dump_json().encode())
        elif task.status.state in (types.TaskState.completed, types.TaskState.failed):
            await self.storage.delete(f"tasks/{task.id}")
            await SnapshotSessionManager(task.context_id, storage=self.storage).delete_session()

    async def get(self, task_id: str, context: Any = None) -> types.Task | None:
        saved = await self.storage.read(f"tasks/{task_id}")
        return await super().get(task_id, context) or (
            types.Task.model_validate_json(saved) if saved else None
        )


def service(
    role: Role, model_for: ModelFor, port: int = 9000, storage: Storage | None = None
) -> A2AServer:
    """To deploy it, call `serve()` on this, and give `build` its URL."""

    def new_agent(context_id: str) -> Agent:
        kept = {"session_manager": session(storage, context_id)} if storage else {}
        agent, turns = specialist(role, model_for, REPORT, **kept), iter(range(MAX_TURNS))

        def count(event: BeforeModelCallEvent) -> None:  # The server takes no `limits`.
            if next(turns, None) is None:
                raise RuntimeError(f"The {role.name} reached its limit of turns.")

        agent.add_hook(count)
        return agent

    tasks = WaitingTasks(storage) if storage else None
    return A2AServer(
        agent_factory=new_agent, port=port, task_store=tasks, enable_a2a_compliant_streaming=True
    )


async def post(http: httpx.AsyncClient, url: str, said: Message, ids: Json) -> str | Paused:
    """Not Strands' A2AAgent: it cannot answer an interrupt, and calls a failed task a success."""
    parts: list[Any] = (
        [types.TextPart(text=said)]
        if isinstance(said, str)
        else [types.DataPart(data=dict(answer)) for answer in said]
    )
    message = types.Message(message_id=uuid4().hex, role=types.Role.user, parts=parts, **ids)
    factory = ClientFactory(ClientConfig(httpx_client=http, streaming=False))
    client = factory.create(minimal_agent_card(url, ["JSONRPC"]))
    events: list[Any] = [event async for event in client.send_message(message)]
    task = types.Task.model_validate(events[-1][0])
    if task.status.state == types.TaskState.input_required and task.status.message:
        asked = get_data_parts(task.status.message.parts)[0]["interrupts"]
        interrupts = [Interrupt(one["interruptId"], one["name"], one["reason"]) for one in asked]
        return Paused(interrupts, {"task_id": task.id, "context_id": task.context_id})
    if task.status.state != types.TaskState.completed:
        raise RuntimeError(f"The service left its task {task.status.state.value}.")
    return "".join(text for a in task.artifacts or () for text in get_text_parts(a.parts)).strip()


def build(
    roles: Sequence[Role],
    model_for: ModelFor,
    urls: Mapping[str, str] | None = None,
    *,
    instructions: str = "",
    rules: Sequence[Rule] = (),
    ledger: Ledger | None = None,
    storage: Storage | None = None,
) -> Send:
    """Gives `send`. It takes a message, and gives the reply or a result with `interrupts`.
    To go on from those, send it a list of interrupt responses. With `storage`, a team that is
    built later goes on with the same conversation.

    A role that has no URL is served in this process: the same HTTP requests, with no port.
    """
    guard = Guard(rules, roles, ledger)
    roles = in_order(guard.roles)
    names, slots = tool_names(roles), asyncio.Semaphore(AT_ONCE)

    def as_tool(role: Role) -> AgentTool:
        url = (urls or {}).get(role.name)
        app = cache(lambda: service(role, model_for, storage=storage).to_starlette_app())

        async def work(message: Message, saved: Json | None) -> str | Paused:
            inside = None if url else httpx.ASGITransport(app())
            async with slots, httpx.AsyncClient(transport=inside, timeout=SECONDS) as http:
                return await post(http, url or "http://localhost/", message, saved or {})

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
