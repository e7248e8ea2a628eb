"""A stateless A2A service: each message gets a new agent, which returns structured output."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from strands import Agent

from strands_scenarios import BadInput
from strands_scenarios.usage import Usage
from strands_team import BadMessage
from strands_team.outcomes import Message
from strands_team.servers.a2a import Bounds, Result

MAX_TURNS = 8


def bounds(seconds: float = 120, tasks_at_once: int = 64) -> Bounds:
    return Bounds(body_bytes=64_000, task_seconds=seconds, tasks_at_once=tasks_at_once)


@dataclass(frozen=True)
class Service:
    name: str
    description: str
    example: str
    """An example of a valid message, which is published in the agent card."""
    agent_for: Callable[[str], Agent]
    """Builds a new agent, with a structured output model, for one message. If it raises
    `BadInput`, the caller is shown that error's text."""

    async def send(self, conversation: str, message: Message, **_: Any) -> Result:
        if not isinstance(message, str):
            raise BadMessage("Send a text message. This service never asks for approval.")
        try:
            agent = self.agent_for(message)
        except BadInput as error:
            raise BadMessage(str(error)) from error
        result = await agent.invoke_async(
            message, limits={"turns": MAX_TURNS, "structured_output_attempts": MAX_TURNS}
        )
        if (answer := result.structured_output) is None:
            raise RuntimeError(f"The agent stopped without a result: {result.stop_reason}")
        usage = {"usage": Usage.of(result).model_dump()}
        return Result(answer.model_dump_json(), answer.model_dump(mode="json"), usage)
