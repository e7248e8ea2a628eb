"""What a run's calls cost, in weighted tokens and in dollars, and how long they would take."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace

from strands_testkit.traces.calls import ModelCall

from ..billing.counting import Counting
from ..billing.tariffs import OUTPUT_WEIGHT, Tariff
from ..engine.metrics import Charge, longest_path

SECONDS_PER_CALL, INPUT_PER_SECOND, OUTPUT_PER_SECOND = 0.5, 5000, 50
# docs/results.md has the measurements behind these.
AS_COUNTED, AT_FOUR_CHARACTERS = (0.9, 1.1), (0.7, 1.55)
"""The range of billed tokens per token that we count, with a provider's method and without."""
CLOSE = 0.2
"""A difference in cost that is well within the variation between two runs of one real model."""


@dataclass(frozen=True)
class Cached:
    """A call with caching on, with the input tokens that it reads from and writes to the cache."""

    charge: Charge
    tariff: Tariff
    read: int = 0
    written: int = 0

    @property
    def cost(self) -> float:
        sent = self.tariff.weighted(self.charge.input, self.read, self.written)
        return sent + OUTPUT_WEIGHT * self.charge.output

    @property
    def uncached(self) -> "Cached":
        return Cached(self.charge, self.tariff)


def recounted(
    charges: Sequence[Charge], counting_of: Callable[[str], Counting | None]
) -> Iterator[Charge]:
    """Yield each charge, counted as its agent's provider would count it.

    A charge whose request is not available is left unchanged.
    """
    known: dict[ModelCall | None, tuple[int, int]] = {}
    attached: dict[ModelCall | None, int] = {}
    for charge in charges:
        call = charge.call
        if not (call and call.reply and (counting := counting_of(charge.agent))):
            yield charge
            continue
        previous = call.previous if call.previous in known else None
        added = [link.value for link in call.links(since=previous)]
        if previous:
            repeated, setup = known[previous]
        else:
            first = added.pop(0)
            repeated, setup = 0, counting.setup(first["system_prompt"], first["tools"])
        sent = (repeated or setup) + sum(counting.message(m["content"]) for m in added)
        sent += charge.attached - attached.get(previous, 0)
        attached[call] = charge.attached
        known[call], written = (sent, setup), counting.message(call.reply.content)
        yield replace(charge, input=sent, output=written, size=sent, repeated=repeated, setup=setup)


def with_caching(
    charges: Sequence[Charge],
    tariff_of: Callable[[str], Tariff] = lambda agent: Tariff(),
    *,
    pauses: bool = False,
) -> Iterator[Cached]:
    """Yield each charge with the cache reads and writes that it would have.

    A request that is long enough is written to the cache, except for the prefix that is there
    already. That prefix is the conversation's previous request, or the system prompt and tools of
    an earlier agent in the same role. Agents that start together cannot read what the others write.
    With `pauses`, the cache expires between turns.
    """
    stored_at: dict[tuple[str, int, int], int] = {}
    turn_of = {charge.call: charge.turn for charge in charges}
    for charge in charges:
        tariff, depth, repeated = tariff_of(charge.agent), charge.point.depth, charge.repeated
        if charge.input < tariff.rule.minimum:
            yield Cached(charge, tariff)
            continue
        if pauses and charge.call and turn_of.get(charge.call.previous) != charge.turn:
            repeated = 0
        key = charge.agent, charge.setup_id, charge.turn if pauses else 0
        is_stored = stored_at.setdefault(key, depth) < depth
        stored = max(repeated, charge.setup * is_stored)
        yield Cached(charge, tariff, *tariff.cached(charge.input, stored, charge.setup))


def cost_of(calls: Sequence[Cached]) -> dict[str, int]:
    return {
        "uncached": round(sum(call.uncached.cost for call in calls)),
        "cached": round(sum(call.cost for call in calls)),
    }


def dollars_of(calls: Sequence[Cached]) -> float | None:
    """Return the calls' cost in dollars, or None if any role's price is unknown."""
    if not (calls and all(call.tariff.spec for call in calls)):
        return None
    each = (c.tariff.dollars(c.charge.input, c.charge.output, c.read, c.written) for c in calls)
    return round(float(sum(each)), 6)


def range_of(calls: Sequence[Cached]) -> dict[str, list[int]]:
    """Return the range that a provider may bill for these calls.

    A real model may make others too.
    """
    ends = AS_COUNTED if all(call.tariff.counting for call in calls) else AT_FOUR_CHARACTERS
    sent, cost = sum(call.charge.input for call in calls), cost_of(calls)["uncached"]
    return {
        "input_tokens": [round(sent * end) for end in ends],
        "cost": [round(cost * end) for end in ends],
    }


def seconds_of(charges: Sequence[Charge], at_once: int | None) -> float:
    def length(charge: Charge) -> float:
        return (
            SECONDS_PER_CALL + charge.input / INPUT_PER_SECOND + charge.output / OUTPUT_PER_SECOND
        )

    return round(longest_path(charges, length, at_once), 1)
