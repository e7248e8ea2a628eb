"""What a model can do in one turn. Steps are plain values, so one can be used many times."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, Literal, TypeAlias

from pydantic import BaseModel

HANDOFF = "handoff_to_agent"


@dataclass(frozen=True)
class ToolCall:
    """A call to the named tool, or to the request's structured-output tool if `name` is None."""

    name: str | None
    arguments: Mapping[str, Any]
    must_be_offered: bool = True

    def unoffered(self) -> "ToolCall":
        """Mark this as a deliberate call to a tool that the agent does not have."""
        return replace(self, must_be_offered=False)

    def __repr__(self) -> str:
        arguments = ", ".join(f"{key}={value!r}" for key, value in self.arguments.items())
        return f"{self.name or 'output'}({arguments})"


@dataclass(frozen=True)
class Failure:
    """A provider's failure, in place of a reply."""

    kind: Literal["throttle", "overflow", "max_tokens", "outage"]
    text: str = ""


Step: TypeAlias = str | ToolCall | Failure | Sequence[str | ToolCall]
"""Text, a tool call, a failure, or a list of text and tool calls that make up one reply."""


def call(tool: str, /, **arguments: Any) -> ToolCall:
    """Call a tool. Put several calls in a list to make them in parallel."""
    return ToolCall(tool, arguments)


def output(value: BaseModel | None = None, /, **fields: Any) -> ToolCall:
    """Give structured output: an instance of the agent's output model, or its fields."""
    return ToolCall(None, {**(value.model_dump(mode="json") if value else {}), **fields})


def handoff(agent: str, message: str, context: Mapping[str, Any] | None = None) -> ToolCall:
    """Hand off in a Swarm. The SDK then calls the same model again, which takes one more step."""
    shared = {"context": dict(context)} if context else {}
    return call(HANDOFF, agent_name=agent, message=message, **shared)


def throttle() -> Failure:
    """The provider asks the caller to slow down. The SDK retries, which takes the next step."""
    return Failure("throttle")


def overflow() -> Failure:
    """The request does not fit the context window."""
    return Failure("overflow")


def max_tokens(text: str = "The answer is") -> Failure:
    """The reply is cut off after `text`."""
    return Failure("max_tokens", text)


def outage() -> Failure:
    """The provider is down: a ConnectionError, which the SDK does not retry."""
    return Failure("outage")


def parts_of(step: object) -> list[str | ToolCall]:
    """The text and tool calls of a step. Raises TypeError for what is not a step."""
    if isinstance(step, Failure):
        return [step.text]
    parts: list[Any] = list(step) if isinstance(step, list | tuple) else [step]
    if not parts or not all(isinstance(part, str | ToolCall) for part in parts):
        raise TypeError(f"{step!r} is not a step. Give text, call(...), or a list of these.")
    return parts
