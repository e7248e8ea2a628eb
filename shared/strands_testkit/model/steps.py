"""What a model can do in one turn. Steps are plain values, so one can be used many times."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from keyword import iskeyword
from typing import Any, Literal, TypeAlias

from pydantic import BaseModel, RootModel
from pydantic_core import to_jsonable_python

HANDOFF = "handoff_to_agent"


@dataclass(frozen=True)
class Stub:
    """What a tool gives, or raises, in place of running."""

    value: Any = None
    error: BaseException | None = None


@dataclass(frozen=True)
class Answer:
    """What a person says when a call waits for them."""

    response: Any
    allows: bool


@dataclass(frozen=True)
class ToolCall:
    """A call to the named tool, or to the request's structured-output tool if `name` is None."""

    name: str | None
    arguments: Mapping[str, Any]
    must_be_offered: bool = True
    stub: Stub | None = None
    must_fail: bool = False
    answer: Answer | None = None

    def returns(self, value: Any) -> "ToolCall":
        """The tool is not run, and this is its result."""
        return replace(self, stub=Stub(value))

    def raises(self, error: BaseException) -> "ToolCall":
        """The tool is not run, and fails with this error."""
        return replace(self, stub=Stub(error=error() if isinstance(error, type) else error))

    def fails(self) -> "ToolCall":
        """The real tool runs, and is meant to fail: it raises, or refuses these arguments."""
        return replace(self, must_fail=True)

    def approved(self, response: Any = "yes") -> "ToolCall":
        """In a task's example: this call waits for a person, who allows it."""
        return replace(self, answer=Answer(response, allows=True))

    def rejected(self, response: Any = "no") -> "ToolCall":
        """In a task's example: this call waits for a person, who refuses it."""
        return replace(self, answer=Answer(response, allows=False))

    def unoffered(self) -> "ToolCall":
        """Mark this as a deliberate call to a tool that the agent does not have."""
        return replace(self, must_be_offered=False)

    def written(self) -> str:
        """The arguments as Python."""
        if all(
            k.isidentifier() and k.isascii() and not iskeyword(k) for k in map(str, self.arguments)
        ):
            return ", ".join(f"{key}={value!r}" for key, value in self.arguments.items())
        return f"**{dict(self.arguments)!r}"

    def __repr__(self) -> str:
        return f"{self.name or 'output'}({self.written()})"


@dataclass(frozen=True)
class Failure:
    """A provider's failure, in place of a reply."""

    kind: Literal[
        "throttle", "overflow", "max_tokens", "outage", "guardrail_intervened", "content_filtered"
    ]
    text: str = ""


class Reasoning(str):
    """What a model thinks before it answers. It is no part of the answer."""


class Cited(str):
    """Text that comes inside a citation."""


Step: TypeAlias = str | ToolCall | Failure | Sequence[str | ToolCall]
"""Text, a tool call, a failure, or a list of text and tool calls that make up one reply."""


def call(tool: str, /, **arguments: Any) -> ToolCall:
    """Call a tool. Put several calls in a list to make them in parallel."""
    return ToolCall(tool, arguments)


def output(value: BaseModel | None = None, /, **fields: Any) -> ToolCall:
    """Give structured output: an instance of the agent's output model, or its fields."""
    return ToolCall(None, {**(_as_written(value) if value is not None else {}), **fields})


def _as_written(value: Any) -> Any:
    """As a model would write it: under the names that validation reads, which may be aliases."""
    if isinstance(value, BaseModel) and not isinstance(value, RootModel):
        dumped, written = value.model_dump(mode="json", by_alias=False), {}
        for name, field in type(value).model_fields.items():
            alias = getattr(field.validation_alias, "choices", [field.validation_alias])[0]
            part = getattr(value, name)
            if name in dumped or field.is_required():
                is_plain = name in dumped and not isinstance(part, BaseModel | list | tuple | dict)
                key = alias if isinstance(alias, str) else name
                written[key] = dumped[name] if is_plain else _as_written(part)
        return written | to_jsonable_python(value.model_extra or {})
    if isinstance(value, list | tuple):
        return list(map(_as_written, value))
    if isinstance(value, dict):
        return to_jsonable_python({key: _as_written(item) for key, item in value.items()})
    return to_jsonable_python(value)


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


def guardrail(text: str = "Sorry, I cannot help with that.") -> Failure:
    """A guardrail stops the turn, and `text` stands for the reply. The SDK does not raise."""
    return Failure("guardrail_intervened", text)


def filtered(text: str = "The answer is") -> Failure:
    """The provider's filter cuts the reply off after `text`. The SDK does not raise."""
    return Failure("content_filtered", text)


def reasoning(text: str) -> Reasoning:
    """A thinking block. Put it first in a list with the text or the calls that follow."""
    return Reasoning(text)


def cited(text: str) -> Cited:
    """Text with a citation. Its block in the message is `citationsContent`, and not `text`."""
    return Cited(text)


def outage() -> Failure:
    """The provider is down: a ConnectionError, which the SDK does not retry."""
    return Failure("outage")


def parts_of(step: object) -> list[str | ToolCall]:
    """The text and tool calls of a step. Raises TypeError for what is not a step."""
    if isinstance(step, (str, ToolCall)):
        return [step]
    if isinstance(step, Failure):
        return [step.text]
    parts: list[Any] = list(step) if isinstance(step, list | tuple) else [step]
    if not parts or not all(isinstance(part, str | ToolCall) for part in parts):
        raise TypeError(f"{step!r} is not a step. Give text, call(...), or a list of these.")
    return parts
