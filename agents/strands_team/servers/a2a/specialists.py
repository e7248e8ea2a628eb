"""A specialist behind A2A, as a lead's tool."""

from collections.abc import Callable
from contextlib import closing
from dataclasses import asdict
from typing import Any

from strands import Agent, ToolContext
from strands.interrupt import Interrupt, InterruptException
from strands.types.tools import AgentTool

from ...approval import answers
from ...outcomes import Message, Waiting
from ...parts.colleagues import colleague
from ...this_turn import ThisTurn
from ..callers import anyone_on_loopback
from .client import Paused, Remote
from .executor import Result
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

    async def work(task: str, context: ToolContext) -> str:
        if callable(service):
            return await _in_this_process(service, name, task, context)
        return await _ask(Remote(service) if isinstance(service, str) else service, task, context)

    return colleague(work, name, description, delegate=delegate)


async def _ask(remote: Remote, task: str, context: ToolContext) -> str:
    """Once a person has answered, the SDK calls a tool again from the top. So a remote task that
    waits is kept in the agent's state, and is not started twice."""
    state, key = context.agent.state, f"paused {context.tool_use['toolUseId']}"
    answer: Result | Paused
    if kept := state.get(key):
        answer = Paused([Interrupt(**one) for one in kept["interrupts"]], kept["saved"])
    else:
        answer = await remote.ask(task, tell=ThisTurn.of(context.invocation_state).tell)
    while isinstance(answer, Paused):
        state.set(key, asdict(answer))
        said = {one.id: context.interrupt(one.id, one.reason) for one in answer.interrupts}
        state.delete(key)
        answer = await remote.ask(answers(said), answer.saved)
    return answer.text


async def _in_this_process(
    new_agent: Callable[[], Agent], name: str, task: str, context: ToolContext
) -> str:
    async def send(conversation: str, message: Message, **_: Any) -> str | Waiting:
        try:
            result = await new_agent().invoke_async(
                message,
                invocation_state=ThisTurn.of(context.invocation_state).state(),
                invocation_context=context.invocation_context,
            )
        except InterruptException as needs_approval:
            return Waiting([needs_approval.interrupt])
        return str(result).strip()

    server = Server(send, name, name, _HERE, caller=anyone_on_loopback)
    with closing(server.handler.store):
        try:
            answer = await Remote(_HERE, label="The service", app=server.app()).ask(task)
        finally:
            await server.handler.stop()
    if isinstance(answer, Paused):
        raise InterruptException(answer.interrupts[0])
    return answer.text
