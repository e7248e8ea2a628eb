"""Turns a step into the reply that a provider would give, or the error that it would raise."""

import copy
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from strands.types.exceptions import ContextWindowOverflowException, ModelThrottledException

from ..errors import PolicyRaised, ToolNotOffered
from .reply import Reply, tool_use
from .request import Json, Request, digest, tokens_in
from .steps import (
    RAISED,
    Chunked,
    Cited,
    Events,
    Failure,
    Reasoning,
    Step,
    ToolCall,
    WithUsage,
    parts_of,
)

_STREAMED = "_streamed_before_it"


def reply_for(step: Step, request: Request, size: int) -> Reply:
    """Return the reply that a step describes. `size` is the request's size in tokens."""
    if isinstance(step, WithUsage):
        return reply_for(step.step, request, size).reporting(step.usage)
    if isinstance(step, Events):
        return _from_events(step, request, size)
    if isinstance(step, Failure) and step.kind in RAISED:
        raise exception_for(step)
    parts = parts_of(step)
    content: list[Json] = []
    steps: dict[str, ToolCall] = {}
    seed = ""
    for index, part in enumerate(parts):
        if isinstance(part, str):
            content += [] if isinstance(part, Reasoning) else [{"text": part}]
            continue
        # Ids come from the request, so they are the same in every run and after a resume.
        seed = seed or digest([request.system_prompt, len(request.messages), request.messages[-2:]])
        steps[name := f"call_{seed[:10]}_{index}"] = part
        content.append(tool_use(name, _tool_name(part, request), part.arguments))
    reason = step.kind if isinstance(step, Failure) else "tool_use" if steps else "end_turn"
    thoughts = [part for part in parts if isinstance(part, Reasoning)]
    written = tokens_in([*content, *({"text": thought} for thought in thoughts)])
    reply = Reply(content, reason, size, written, steps=steps)
    if thoughts or any(isinstance(part, (Cited, Chunked)) for part in parts):
        # As with a provider, `content` has the plain reply, and only the events have the rest.
        plain = [{"text": str(b["text"])} if "text" in b else b for b in content]
        return replace(reply, content=plain, streamed=list(reply.events(thoughts=thoughts)))
    return reply


def _from_events(step: Events, request: Request, size: int) -> Reply:
    events = copy.deepcopy(step.events)  # The SDK writes into them, and a step can be used again.
    try:
        reply = replace(Reply.from_events(events), streamed=events)
    except (LookupError, TypeError, AttributeError) as error:
        raise PolicyRaised(
            f"the dicts given to chunks() are not valid Strands stream events ({error!r})"
        ) from error
    steps = {}
    for use in reply.tool_uses:
        arguments = use["input"] if isinstance(use["input"], dict) else {}
        one = ToolCall(use["name"], arguments, not step.must_fail, must_fail=step.must_fail)
        _tool_name(one, request)
        steps[use["toolUseId"]] = one
    if not (reply.input_tokens or reply.output_tokens):  # Zero would pass any budget.
        reply = replace(reply, input_tokens=size, output_tokens=tokens_in(reply.content))
    return replace(reply, steps=steps)


def exception_for(failure: Failure) -> BaseException:
    if failure.kind == "throttle":
        return ModelThrottledException("the provider is throttling requests")
    if failure.kind == "overflow":
        return ContextWindowOverflowException("the request overflows the context window")
    if failure.error is None:
        return ConnectionError("the provider is down")
    vars(failure.error).pop(_STREAMED, None)  # Another step may have had the same error.
    if failure.streamed:
        vars(failure.error)[_STREAMED] = copy.deepcopy(failure.streamed)
    return failure.error.with_traceback(None)


def streamed_before(error: BaseException) -> Sequence[Any]:
    """Return the events that the provider gave before it raised."""
    events: Sequence[Any] = vars(error).pop(_STREAMED, ())
    return events


def _tool_name(step: ToolCall, request: Request) -> str:
    name = step.name or request.output_tool
    if name is None:
        raise ToolNotOffered(
            "the step gives structured output, but none was asked for. "
            "Give the agent a structured_output_model, or reply with text"
        )
    if step.must_be_offered and name not in request.tools:
        raise ToolNotOffered(
            f"the step calls {name!r}, but the tools on offer are {request.tools}. "
            "Check the name and the agent's tools. To call a missing tool on purpose, "
            "write call(...).unoffered()"
        )
    return name
