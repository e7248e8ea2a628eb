"""Steps, each of which describes one reply from a model. A step is a value, and can be reused."""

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
    """The value that a stubbed tool returns, or the error that it raises."""

    value: Any = None
    error: BaseException | None = None


@dataclass(frozen=True)
class Answer:
    """A person's response to a tool call that needs approval."""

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
        """Stub this call: the tool does not run, and `value` is its result."""
        return replace(self, stub=Stub(value))

    def raises(self, error: BaseException) -> "ToolCall":
        """Stub this call: the tool does not run, and the call fails with `error`."""
        return replace(self, stub=Stub(error=error() if isinstance(error, type) else error))

    def fails(self) -> "ToolCall":
        """Expect the real tool to fail, by raising or by rejecting these arguments."""
        return replace(self, must_fail=True)

    def approved(self, response: Any = "yes") -> "ToolCall":
        """In a task file's example, say that this call needs approval and is approved."""
        return replace(self, answer=Answer(response, allows=True))

    def rejected(self, response: Any = "no") -> "ToolCall":
        """In a task file's example, say that this call needs approval and is rejected."""
        return replace(self, answer=Answer(response, allows=False))

    def unoffered(self) -> "ToolCall":
        """Mark this as a deliberate call to a tool that the agent does not have."""
        return replace(self, must_be_offered=False)

    def written(self) -> str:
        """Return the arguments as Python source code."""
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
    """A model's reasoning before it answers. It is not part of the answer."""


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
        """Expect the tools that these events call to fail, for example on broken JSON."""
        return replace(self, must_fail=True)


@dataclass(frozen=True)
class WithUsage:
    """A step that reports the given token usage in place of the kit's estimate."""

    step: "Step"
    usage: Mapping[str, int]


Step: TypeAlias = str | ToolCall | Failure | Events | WithUsage | Sequence[str | ToolCall]
"""Text, a tool call, a failure, or a list of text and tool calls that make up one reply."""


def call(tool: str, /, **arguments: Any) -> ToolCall:
    """Return a step in which the model calls a tool.

    Put several calls in a list to have the model make them all in one reply.
    """
    return ToolCall(tool, arguments)


def output(value: BaseModel | None = None, /, **fields: Any) -> ToolCall:
    """Return a step that gives structured output, from an instance or from its fields."""
    return ToolCall(None, {**(_as_written(value) if value is not None else {}), **fields})


def _as_written(value: Any) -> Any:
    """Return a value as a model would write it, using the aliases that validation expects."""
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
    """Return a step that hands off to another agent in a Swarm.

    Strands then calls the same agent's model once more, so its script needs one further step.
    """
    shared = {"context": dict(context)} if context else {}
    return call(HANDOFF, agent_name=agent, message=message, **shared)


def throttle() -> Failure:
    """Return a step in which the provider throttles the call. The retry uses the next step."""
    return Failure("throttle")


def overflow() -> Failure:
    """Return a step in which the provider says that the request overflows the context window."""
    return Failure("overflow")


def max_tokens(text: str = "The answer is") -> Failure:
    """Return a step in which the reply reaches the output limit, and is cut off after `text`."""
    return Failure("max_tokens", text)


def guardrail(text: str = "Sorry, I cannot help with that.") -> Failure:
    """Return a step in which a guardrail replaces the reply with `text`. Strands does not raise."""
    return Failure("guardrail_intervened", text)


def filtered(text: str = "The answer is") -> Failure:
    """Return a step in which a content filter ends the reply at `text`. Strands does not raise."""
    return Failure("content_filtered", text)


def reasoning(text: str) -> Reasoning:
    """Return a reasoning block. Put it first in a list, before the reply's text or calls."""
    return Reasoning(text)


def cited(text: str) -> Cited:
    """Return text with a citation. In the message it is a `citationsContent` block, not `text`."""
    return Cited(text)


def outage(error: BaseException | type[BaseException] | None = None) -> Failure:
    """Return a step in which the provider raises `error`.

    The default is a ConnectionError, which Strands does not retry.
    """
    if error is not None and not _is_an_error(error):
        raise TypeError(f"Give outage() an exception, such as RuntimeError({error!r}).")
    return Failure("outage", error=error() if isinstance(error, type) else error)


def chunks(*pieces: Any) -> Any:
    """Return a step that streams exactly these pieces of text, or these Strands stream events.

    If the last argument is an exception, the provider raises it after streaming the rest.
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
    """Return a step that gives the same reply as `step`, and reports this token usage.

    The keywords are Strands' own, such as `inputTokens`. One that is left out counts as 0, except
    `totalTokens`, which defaults to the sum of the others.
    """
    parts_of(step)
    if isinstance(step, Failure) and step.kind in RAISED:
        raise TypeError("A call that raises reports no usage. Leave with_usage() out.")
    for key, count in usage.items():
        if key not in _USAGE or not isinstance(count, int) or count < 0:
            raise TypeError(
                f"with_usage() takes counts of {', '.join(_USAGE)}. It was given {key}={count!r}."
            )
    if usage.get("totalTokens", sum(usage.values())) < usage.get("outputTokens", 0):
        raise TypeError("with_usage() was given fewer totalTokens than outputTokens.")
    defaults = {"inputTokens": 0, "outputTokens": 0, "totalTokens": sum(usage.values())}
    return WithUsage(step.step if isinstance(step, WithUsage) else step, defaults | usage)


def _is_an_error(value: object) -> bool:
    return issubclass(value if isinstance(value, type) else type(value), BaseException)


def parts_of(step: object) -> list[str | ToolCall]:
    """Return the texts and tool calls of a step. Raises TypeError if the value is not a step."""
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
