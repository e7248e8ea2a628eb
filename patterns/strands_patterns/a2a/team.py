"""Each role is an A2A service. An orchestrator keeps the conversation, and calls them."""

import asyncio
from collections.abc import Mapping, Sequence
from typing import Any
from uuid import uuid4

import httpx
from a2a import types
from a2a.client import ClientConfig, ClientFactory, minimal_agent_card
from a2a.utils import get_data_parts, get_text_parts
from strands import Agent, ToolContext, tool
from strands.hooks import AfterInvocationEvent, BeforeModelCallEvent
from strands.multiagent.a2a import A2AServer

from strands_scenarios.rules import Guard, Ledger, Rule
from strands_scenarios.task import Role
from strands_scenarios.teamwork import (
    AT_ONCE,
    MAX_TURNS,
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

SECONDS = 600
LEAD = """\
You answer the user with the help of specialists. A specialist knows only its brief, so put in it \
each value and finding that it needs. For several like items, ask once for each, all in one turn."""


def service(role: Role, model_for: ModelFor, port: int = 9000) -> A2AServer:
    """To deploy it, call `serve()` on this, and give `build` its URL."""

    def new_agent(context_id: str) -> Agent:
        agent, turns = specialist(role, model_for), iter(range(MAX_TURNS))

        def count(event: BeforeModelCallEvent) -> None:  # The server takes no `limits`.
            if next(turns, None) is None:
                raise RuntimeError(f"The {role.name} reached its limit of turns.")

        agent.add_hook(count)
        return agent

    return A2AServer(agent_factory=new_agent, port=port, enable_a2a_compliant_streaming=True)


def build(
    roles: Sequence[Role],
    model_for: ModelFor,
    urls: Mapping[str, str] | None = None,
    *,
    instructions: str = "",
    rules: Sequence[Rule] = (),
    ledger: Ledger | None = None,
) -> Send:
    """Gives `send`. It takes a message, and gives the reply or a result with `interrupts`.
    To go on from those, send it a list of interrupt responses.

    A role that has no URL is served in this process: the same HTTP requests, with no port.
    """
    guard = Guard(rules, roles, ledger)
    roles = in_order(guard.roles)
    names, slots = tool_names(roles), asyncio.Semaphore(AT_ONCE)
    waiting: dict[str, types.Task] = {}

    def as_tool(role: Role) -> Any:
        url = (urls or {}).get(role.name)
        inside = None if url else httpx.ASGITransport(service(role, model_for).to_starlette_app())
        http = httpx.AsyncClient(transport=inside, timeout=SECONDS)
        # Not Strands' A2AAgent: it cannot answer an interrupt, and calls a failed task a success.
        factory = ClientFactory(ClientConfig(httpx_client=http, streaming=False))
        client = factory.create(minimal_agent_card(url or "http://localhost/", ["JSONRPC"]))

        async def post(parts: list[Any], task: types.Task | None = None) -> types.Task:
            message = types.Message(message_id=uuid4().hex, role=types.Role.user, parts=parts)
            if task:
                message.task_id, message.context_id = task.id, task.context_id
            async with slots:
                events: list[Any] = [event async for event in client.send_message(message)]
            return types.Task.model_validate(events[-1][0])

        @tool(name=names[role.name], description=role.description, context=True)
        async def ask(brief: str, tool_context: ToolContext) -> str:
            # After an interrupt the SDK calls this tool again, from the top.
            key = tool_context.tool_use["toolUseId"]
            task = waiting.pop(key, None) or await post([types.TextPart(text=brief)])
            while task.status.state == types.TaskState.input_required and task.status.message:
                waiting[key], answers = task, []
                for asked in get_data_parts(task.status.message.parts)[0]["interrupts"]:
                    said = tool_context.interrupt(asked["interruptId"], asked["reason"])
                    answer = {"interruptId": asked["interruptId"], "response": said}
                    answers.append(types.DataPart(data={"interruptResponse": answer}))
                task = await post(answers, waiting.pop(key))
            if task.status.state != types.TaskState.completed:
                raise RuntimeError(
                    f"The {role.name} service left its task {task.status.state.value}."
                )
            return "".join(
                text for a in task.artifacts or () for text in get_text_parts(a.parts)
            ).strip()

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
