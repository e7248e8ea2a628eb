"""The model calls that a run pays for, here or in another process, and what adds up from them."""

import heapq
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

from strands.types import exceptions

from strands_scenarios.usage import Usage
from strands_testkit.calls import ModelCall
from strands_testkit.causality import Point
from strands_testkit.request import Request

_RETRIED = exceptions.ModelThrottledException, exceptions.ModelNetworkException


@dataclass(frozen=True)
class Charge:
    """One model call, as a provider's bill would see it."""

    agent: str
    point: Point
    turn: int
    input: int
    output: int
    size: int
    """The request's tokens. Unlike `input`, also where it overflowed."""
    repeated: int = 0
    """The tokens of the conversation's previous request, with which this one starts."""
    setup: int = 0
    """The tokens of the system prompt and the tools."""
    setup_id: int = 0
    cache_read: int = 0
    cache_write: int = 0
    may_slip: bool = False
    """It follows a tool's result or gives structured output, where real models need two tries."""
    slips: int = 0
    """How many earlier calls of its conversation were such."""


def charges_of(calls: Sequence[ModelCall], turn_of: Callable[[ModelCall], int]) -> Iterator[Charge]:
    """An attempt that was throttled is no call: the SDK makes it again, and it is not billed."""
    setups: dict[ModelCall | None, tuple[int, int, str | None]] = {}
    slips: dict[ModelCall | None, int] = {}
    for call in calls:
        if call.previous in setups:
            setups[call] = setups[call.previous]
        else:
            setup = call.links()[0].value
            empty = Request(setup["system_prompt"], (), setup["tools"])
            setups[call] = empty.tokens, id(setup), empty.output_tool
        if not isinstance(call.error, _RETRIED):
            size = call.size if call.overflowed else call.input_tokens
            repeated = call.input_tokens - call.fresh_input_tokens
            cache = (
                (call.reply.cache_read_tokens, call.reply.cache_write_tokens)
                if call.reply
                else (0, 0)
            )
            tokens = call.input_tokens, call.output_tokens, size, repeated
            is_typed = any(use.name == setups[call][2] for use in call.tool_uses)
            last = call.last.value.get("content", ())
            may_slip = is_typed or any("toolResult" in block for block in last)
            slips[call] = (before := slips.get(call.previous, 0)) + may_slip
            who = call.agent, call.point, turn_of(call)
            yield Charge(*who, *tokens, *setups[call][:2], *cache, may_slip, before)


def charges_from(usage: Usage, agent: str, points: Sequence[Point], turn: int) -> Iterator[Charge]:
    """Of a conversation that was reported only in total. Its requests are taken to grow evenly."""
    count, last = usage.model_calls, usage.peak_context_tokens
    first = max(0, 2 * usage.input_tokens // max(count, 1) - last)
    sizes = [first + (last - first) * n // max(count - 1, 1) for n in range(count)]
    sizes[:1] = [usage.input_tokens - sum(sizes[1:])] if sizes else []
    for n, (size, point) in enumerate(zip(sizes, points, strict=True)):
        written = usage.output_tokens // count + (usage.output_tokens % count if n == 0 else 0)
        repeated = sizes[n - 1] if n else 0
        # Later calls follow a tool's result, and the last gives the structured output.
        may_slip, slips = n > 0 or count == 1, max(n - 1, 0)
        yield Charge(
            agent, point, turn, size, written, size, repeated, may_slip=may_slip, slips=slips
        )


def usage_of(charges: Sequence[Charge]) -> Usage:
    return Usage(
        model_calls=len(charges),
        input_tokens=sum(charge.input for charge in charges),
        fresh_input_tokens=sum(max(0, charge.input - charge.repeated) for charge in charges),
        output_tokens=sum(charge.output for charge in charges),
        peak_context_tokens=max((charge.size for charge in charges), default=0),
        depth=round(longest_path(charges, lambda charge: 1, None)),
    )


def longest_path(
    charges: Sequence[Charge], length: Callable[[Charge], float], at_once: int | None
) -> float:
    """When the last call ends, if each starts once those that it waits for have ended and fewer
    than `at_once` are running. `charges` come each after those that it waits for."""
    ends: dict[Point, float] = {}
    running: list[float] = []
    shallowest = min((charge.point.depth for charge in charges), default=0)
    for charge in charges:
        start = _ready(charge.point, ends, shallowest)
        if at_once and len(running) >= at_once:
            start = max(start, heapq.heappop(running))
        ends[charge.point] = start + length(charge)
        heapq.heappush(running, ends[charge.point])
    return max(ends.values(), default=0)


def _ready(point: Point, ends: dict[Point, float], shallowest: int) -> float:
    pending = [point]  # Not recursion: a long conversation is a long chain.
    while pending:
        before = [p for p in pending[-1].after if p.depth >= shallowest]
        if unknown := [p for p in before if p not in ends]:
            pending += unknown
        else:
            ends[pending.pop()] = max((ends[p] for p in before), default=0)
    return ends[point]
