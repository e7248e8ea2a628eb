"""Each role is an A2A service. An orchestrator keeps the conversation, and calls them."""

import asyncio
from collections.abc import Awaitable, Callable, Mapping, Sequence
from typing import Any
from uuid import uuid4

import httpx
from a2a import types
from a2a.client import ClientConfig, ClientFactory, minimal_agent_card
from a2a.utils import get_data_parts, get_text_parts
from strands import Agent, ToolContext, tool
from strands.hooks import BeforeModelCallEvent
from strands.models.model import Model
from strands.multiagent.a2a import A2AServer

from strands_scenarios.task import Role

ModelFor = Callable[[str], Model]

AT_ONCE, MAX_TURNS, SECONDS = 8, 50, 600
LEAD = """\
You answer the user with the help of specialists. A specialist knows only its brief, so put in it \
every value that it needs. For several like items, ask once for each, all in one turn."""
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


def service(role: Role, model_for: ModelFor, port: int = 9000) -> A2AServer:
    """To deploy it, call `serve()` on this, and give `build` its URL."""

    def new_agent(context_id: str) -> Agent:
        agent, turns = specialist(role, model_for, REPORT), iter(range(MAX_TURNS))

        def count(event: BeforeModelCallEvent) -> None:  # The server takes no `limits`.
            if next(turns, None) is None:
                raise RuntimeError(f"The {role.name} reached its limit of turns.")

        agent.add_hook(count)
        return agent

    return A2AServer(agent_factory=new_agent, port=port, enable_a2a_compliant_streaming=True)


def build(
    roles: Sequence[Role], model_for: ModelFor, urls: Mapping[str, str] | None = None
) -> Callable[[Any], Awaitable[Any]]:
    """Gives `send`. It takes a message, and gives the reply or a result with `interrupts`.
    To go on from those, send it a list of interrupt responses.

    A role that has no URL is served in this process: the same HTTP requests, with no port.
    """
    slots = asyncio.Semaphore(AT_ONCE)
    waiting: dict[str, types.Task] = {}
    failures: dict[tuple[str, str], str] = {}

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

        @tool(name=f"ask_{role.name}", description=role.description, context=True)
        async def ask(brief: str, tool_context: ToolContext) -> str:
            failures[role.name, brief] = f"The {role.name} service failed."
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
            del failures[role.name, brief]
            return "".join(
                text for a in task.artifacts or () for text in get_text_parts(a.parts)
            ).strip()

        return ask

    orchestrator = Agent(
        name="orchestrator",
        model=model_for("orchestrator"),
        system_prompt=LEAD,
        tools=[as_tool(role) for role in roles],
        context_manager=False,  # By default it forgets all but its last 40 messages.
        callback_handler=None,
    )

    async def send(message: Any) -> Any:
        if isinstance(message, str):
            failures.clear()
        result = await orchestrator.invoke_async(message, limits={"turns": MAX_TURNS})
        if result.interrupts:
            return result
        # A service's failure is only a tool result, and the orchestrator can still answer.
        if failures or result.stop_reason != "end_turn":
            raise RuntimeError(
                next(iter(failures.values()), f"It stopped early: {result.stop_reason}")
            )
        return str(result).strip()

    return send
