"""What a model can do in one turn. Steps are plain values, so one can be used many times."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from keyword import iskeyword
from typing import Any, Literal, TypeAlias

from pydantic import BaseModel, RootModel
from pydantic_core import to_jsonable_python

HANDOFF = "handoff_to_agent"
RAISED = "throttle", "overflow", "outage"
"""The kinds of failure that are an exception, and not a reply."""
_USAGE = (
    "inputTokens",
    "outputTokens",
    "totalTokens",
    "cacheReadInputTokens",
    "cacheWriteInputTokens",
)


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
    error: BaseException | None = None
    """What an outage raises."""
    streamed: Sequence[Any] = ()
    """The events that come before that error."""


class Reasoning(str):
    """What a model thinks before it answers. It is no part of the answer."""


class Cited(str):
    """Text that comes inside a citation."""


class Chunked(str):
    """Text that is streamed in exactly these pieces."""

    pieces: Sequence[str]


@dataclass(frozen=True)
class Events:
    """A reply as Strands' own stream events."""

    events: Sequence[Mapping[str, Any]]
    must_fail: bool = False

    def fails(self) -> "Events":
        """The tools that these events call are meant to fail, as on broken JSON."""
        return replace(self, must_fail=True)


@dataclass(frozen=True)
class WithUsage:
    """A step whose tokens are given, and not counted."""

    step: "Step"
    usage: Mapping[str, int]


Step: TypeAlias = str | ToolCall | Failure | Events | WithUsage | Sequence[str | ToolCall]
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


def outage(error: BaseException | type[BaseException] | None = None) -> Failure:
    """The provider raises `error`. By default a ConnectionError, which the SDK does not retry."""
    if error is not None and not _is_an_error(error):
        raise TypeError(f"Give outage() an exception, such as RuntimeError({error!r}).")
    return Failure("outage", error=error() if isinstance(error, type) else error)


def chunks(*pieces: Any) -> Any:
    """Stream exactly these: pieces of text, or Strands' stream events.

    If the last is an exception, the provider raises it after the rest.
    """
    *rest, last = pieces or [None]
    if _is_an_error(last):
        first = chunks(*rest) if rest else Events(())
        events = first.events if isinstance(first, Events) else _cut_short(first.pieces)
        return replace(outage(last), streamed=events)
    if pieces and all(isinstance(piece, Mapping) for piece in pieces):
        return Events(pieces)
    if not pieces or not all(isinstance(piece, str) for piece in pieces):
        raise TypeError('Give chunks() either texts or events, as in chunks("Hel", "lo").')
    text = Chunked("".join(pieces))
    text.pieces = pieces
    return text


def _cut_short(pieces: Sequence[str]) -> list[Mapping[str, Any]]:
    deltas = ({"contentBlockDelta": {"delta": {"text": piece}}} for piece in pieces)
    return [{"messageStart": {"role": "assistant"}}, *deltas]


def with_usage(step: Step, /, **usage: int) -> WithUsage:
    """Give that reply, and report this usage, in the SDK's keys. A key that is left out is 0, but
    for `totalTokens`, which is the sum of the rest."""
    parts_of(step)
    if isinstance(step, Failure) and step.kind in RAISED:
        raise TypeError("A call that raises reports no usage. Leave with_usage() out.")
    for key, count in usage.items():
        if key not in _USAGE or not isinstance(count, int) or count < 0:
            raise TypeError(
                f"with_usage() takes counts of {', '.join(_USAGE)}. Not {key}={count!r}."
            )
    if usage.get("totalTokens", sum(usage.values())) < usage.get("outputTokens", 0):
        raise TypeError("with_usage() was given fewer totalTokens than outputTokens.")
    defaults = {"inputTokens": 0, "outputTokens": 0, "totalTokens": sum(usage.values())}
    return WithUsage(step.step if isinstance(step, WithUsage) else step, defaults | usage)


def _is_an_error(value: object) -> bool:
    return issubclass(value if isinstance(value, type) else type(value), BaseException)


def parts_of(step: object) -> list[str | ToolCall]:
    """The text and tool calls of a step. Raises TypeError for what is not a step."""
    if isinstance(step, (str, ToolCall)):
        return [step]
    if isinstance(step, Failure):
        return [step.text]
    if isinstance(step, Events | WithUsage):
        return parts_of(step.step) if isinstance(step, WithUsage) else []
    if _is_an_error(step):
        raise TypeError(
            f"{step!r} is not a step. To have the provider raise it, give outage(error)."
        )
    parts: list[Any] = list(step) if isinstance(step, list | tuple) else [step]
    if not parts or not all(isinstance(part, str | ToolCall) for part in parts):
        raise TypeError(f"{step!r} is not a step. Give text, call(...), or a list of these.")
    return parts
