"""Lists the model calls that a run pays for, in this process or another, and adds them up."""

import heapq
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace

from strands_scenarios.usage import Usage
from strands_testkit.model.causality import Point
from strands_testkit.model.request import Request
from strands_testkit.traces.calls import ModelCall

from ..sdk import RETRIED_ERRORS


@dataclass(frozen=True)
class Charge:
    """One model call, as a provider's bill would see it."""

    agent: str
    point: Point
    turn: int
    input: int
    output: int
    size: int
    """The request's tokens. Unlike `input`, this is set even if the request overflowed."""
    repeated: int = 0
    """The tokens of the conversation's previous request, with which this one starts."""
    setup: int = 0
    """The tokens of the system prompt and the tools."""
    setup_id: int = 0
    cache_read: int = 0
    cache_write: int = 0
    call: ModelCall | None = field(default=None, compare=False)
    """None if it was made in another process."""
    attached: int = 0
    """The part of `input` that stands for a drafted run's images, which the request does not hold.
    """

    def with_attachments(self, tokens: int, repeated: int) -> "Charge":
        """Add image tokens. `repeated` is how many of them the previous request had too."""
        return replace(
            self,
            input=self.input + tokens,
            size=self.size + tokens,
            repeated=self.repeated + repeated,
            attached=tokens,
        )


def charges_of(calls: Sequence[ModelCall], turn_of: Callable[[ModelCall], int]) -> Iterator[Charge]:
    """Yield a charge for each call. A throttled attempt is not billed, so it is left out."""
    setups: dict[ModelCall | None, tuple[int, int]] = {}
    for call in calls:
        if call.previous in setups:
            setups[call] = setups[call.previous]
        else:
            setup = call.links()[0].value
            setups[call] = Request(setup["system_prompt"], (), setup["tools"]).tokens, id(setup)
        if not isinstance(call.error, RETRIED_ERRORS):
            size = call.size if call.overflowed else call.input_tokens
            repeated, reply = call.input_tokens - call.fresh_input_tokens, call.reply
            cache = (reply.cache_read_tokens, reply.cache_write_tokens) if reply else (0, 0)
            tokens = call.input_tokens, call.output_tokens, size, repeated
            yield Charge(
                call.agent, call.point, turn_of(call), *tokens, *setups[call], *cache, call
            )


def charges_from(usage: Usage, agent: str, points: Sequence[Point], turn: int) -> Iterator[Charge]:
    """Yield charges for a conversation known only by its totals, as if its requests grew evenly."""
    count, last = usage.model_calls, usage.peak_context_tokens
    first = max(0, 2 * usage.input_tokens // max(count, 1) - last)
    sizes = [first + (last - first) * n // max(count - 1, 1) for n in range(count)]
    sizes[:1] = [usage.input_tokens - sum(sizes[1:])] if sizes else []
    for n, (size, point) in enumerate(zip(sizes, points, strict=True)):
        written = usage.output_tokens // count + (usage.output_tokens % count if n == 0 else 0)
        yield Charge(agent, point, turn, size, written, size, sizes[n - 1] if n else 0)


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
    """Return the time at which the last call ends.

    A call starts once the calls that it waits for have ended and fewer than `at_once` are running.
    In `charges`, each call must come after those that it waits for.
    """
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
