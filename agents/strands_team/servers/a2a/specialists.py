"""A specialist behind A2A, as a lead's tool."""

from collections.abc import Callable
from contextlib import closing
from typing import Any

from strands import Agent, ToolContext
from strands.types.tools import AgentTool

from ...outcomes import Json, Message, Waiting
from ...parts.colleagues import Paused, colleague
from ...snapshots import restore, snapshot
from ...this_turn import ThisTurn
from ..callers import anyone_on_loopback
from .client import Remote
from .server import Server

_HERE = "http://localhost/"


def over_a2a(
    service: str | Remote | Callable[[], Agent],
    name: str,
    description: str,
    *,
    delegate: bool = False,
) -> AgentTool:
    """Each call is a new task, in a new context.

    Args:
        service: Its URL, or a `Remote` with a token. Until it is deployed, give a function that
            makes its agent. That is served in this process: the same requests, with no port.
        delegate: Its answer goes straight to the user.
    """

    async def work(message: Message, saved: Json | None, context: ToolContext) -> str | Paused:
        if isinstance(service, str | Remote):
            remote = Remote(service) if isinstance(service, str) else service
            answer = await remote.ask(message, saved, ThisTurn.of(context.invocation_state).tell)
            return answer if isinstance(answer, Paused) else answer.text
        return await _in_this_process(service, name, message, saved or {}, context)

    return colleague(work, name, description, delegate=delegate)


async def _in_this_process(
    new_agent: Callable[[], Agent], name: str, message: Message, saved: Json, context: ToolContext
) -> str | Paused:
    """An agent that waits for a person is stored with its lead."""
    kept = {"agent": saved.get("agent")}

    async def send(conversation: str, message: Message, **_: Any) -> str | Waiting:
        restore(agent := new_agent(), kept["agent"])
        result = await agent.invoke_async(
            message,
            invocation_state=ThisTurn.of(context.invocation_state).state(),
            invocation_context=context.invocation_context,
        )
        if result.interrupts:
            kept["agent"] = snapshot(agent)
            return Waiting(result.interrupts)
        return str(result).strip()

    server = Server(send, name, name, _HERE, caller=anyone_on_loopback)
    with closing(server.handler.store):
        try:
            answer = await Remote(_HERE, label="The service", app=server.app()).ask(message)
        finally:
            await server.handler.stop()
    return Paused(answer.interrupts, kept) if isinstance(answer, Paused) else answer.text
