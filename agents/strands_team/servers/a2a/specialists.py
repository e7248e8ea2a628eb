"""Turns an A2A service into a tool that a lead agent can call."""

from collections.abc import Callable
from contextlib import closing
from dataclasses import asdict
from typing import Any
from uuid import uuid4

from strands import Agent, ToolContext, tool
from strands.interrupt import Interrupt, InterruptException
from strands.types.tools import AgentTool

from ...approval import answers
from ...conversation.encoding import digest
from ...conversation.replay.positions import Position, idempotency_key, in_a_message
from ...conversation.replay.remote import RemoteCall
from ...outcomes import BadMessage, Event, Json, Message, NotMade, Waiting
from ..callers import anyone_on_loopback
from .client import Paused, Remote, ServiceFailed
from .server import Server
from .tasks import Result

_HERE = "http://localhost/"
_DELEGATES = " Its answer goes directly to the user, and ends your turn. So call it on its own."


def over_a2a(
    service: str | Remote | Callable[[], Agent],
    name: str,
    description: str,
    *,
    instructions: str = "",
    delegate: bool = False,
) -> AgentTool:
    """Return a tool that sends a task to an A2A service.

    Each call starts a new A2A task in a new context. In a `Conversation`, a retry sends the same
    task again, so that the service can recognise it.

    Args:
        service: The service's URL, or a `Remote` with a token. Until the service is deployed, you
            can give a function that creates its agent. That agent is served in this process, with
            the same requests but no port.
        name: The tool's name.
        description: The tool's description, which the lead's model reads.
        instructions: Text to send before each task, as you cannot set a service's system prompt.
        delegate: Tell the lead that the service's answer goes straight to the user. The lead also
            needs a hook that ends its turn, like the one in the A2A pattern's team.py.
    """

    target = Remote(service) if isinstance(service, str) else service

    @tool(
        name=name, description=description + _DELEGATES if delegate else description, context=True
    )
    async def ask(task: str, tool_context: ToolContext) -> str:
        """Send a task to the service.

        Args:
            task: What to do, with all the context it takes. The specialist cannot ask you back.
        """
        message = f"{instructions}\n\n{task}" if instructions else task
        if callable(target):
            return await _in_this_process(target, name, message, tool_context)
        if position := in_a_message():
            return await _in_a_conversation(target, message, tool_context, position)
        return (await _ask(target, message, tool_context, uuid4().hex)).text

    ask.delegate = delegate  # type: ignore[attr-defined]  # As on the SDK's as_tool().
    if isinstance(target, Remote):  # Used when the user cancels a message that is waiting.
        ask.cancel_task = target.cancel  # type: ignore[attr-defined]
    return ask


async def _in_a_conversation(
    remote: Remote, task: str, context: ToolContext, position: Position
) -> str:
    """Call the service with the idempotency key as the messageId, so it can recognise a retry."""
    runner, key = position.runner, idempotency_key()
    assert position.call and position.call.step
    call = position.call.remote = RemoteCall(runner.journal, position.call.step)
    try:
        await call.begin(key)
    except Exception as error:
        runner.stop_signal.trigger(error)
        raise
    try:
        result = await _ask(remote, task, context, key, runner.tell, call.note_the_task)
    except ServiceFailed as error:
        call.report = error.tools
        if call.did_nothing or (error.was_not_taken and call.is_the_first):
            raise NotMade(str(error)) from error
        if not call.is_declared:  # A lead that asked again would have a new key.
            runner.stop_signal.trigger(error)
        raise
    call.report = result.metadata
    return result.text


async def _ask(
    remote: Remote,
    task: str,
    context: ToolContext,
    message_id: str,
    tell: Callable[[Event], None] | None = None,
    on_pause: Callable[[Json], None] = lambda ids: None,
) -> Result:
    """Send the task, and pass the service's interrupts on to the lead's caller.

    After a person answers, the SDK runs a tool again from the top. So a waiting remote task is
    saved in the agent's state, and is not started twice.
    """
    state, key = context.agent.state, f"paused {context.tool_use['toolUseId']}"
    answer: Result | Paused
    if kept := state.get(key):
        answer = Paused([Interrupt(**one) for one in kept["interrupts"]], kept["saved"])
    else:
        answer = await remote.ask(task, tell=tell, message_id=message_id)
    while isinstance(answer, Paused):
        state.set(key, asdict(answer))
        on_pause(answer.saved)
        said = {one.id: context.interrupt(one.id, one.reason) for one in answer.interrupts}
        answer = await remote.ask(answers(said), answer.saved, None, digest(message_id, said)[:32])
    state.delete(key)
    return answer


async def _in_this_process(
    new_agent: Callable[[], Agent], name: str, task: str, context: ToolContext
) -> str:
    async def send(conversation: str, message: Message, **_: Any) -> str | Waiting:
        if not isinstance(message, str):
            raise BadMessage("Send text.")
        try:
            result = await new_agent().invoke_async(
                message,
                invocation_state=dict(context.invocation_state),
                invocation_context=context.invocation_context,
            )
        except InterruptException as needs_approval:
            return Waiting([needs_approval.interrupt])
        if result.stop_reason not in ("end_turn", "stop_sequence") and not result.structured_output:
            raise RuntimeError(f"The agent stopped early: {result.stop_reason}")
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
