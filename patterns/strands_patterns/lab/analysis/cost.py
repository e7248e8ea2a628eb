"""What a run's calls cost, in weighted tokens and in dollars, and how long they would take."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from decimal import Decimal

from strands_scenarios import BadInput
from strands_testkit.causality import Point

from ..catalog import Settings
from ..engine.metrics import Charge, longest_path

OUTPUT_WEIGHT = 5
SHORTEST_CACHED, CACHE_READ, CACHE_WRITE = 1024, 0.1, 1.25
SECONDS_PER_CALL, INPUT_PER_SECOND, OUTPUT_PER_SECOND = 0.5, 5000, 50
# Measured on a real model: see "Offline against real" in docs/results.md.
FEWEST_TOKENS, MOST_TOKENS = 0.75, 1.25
"""What a provider counts for each offline token: fewer for plain words, more for JSON and ids."""
SLIP_TOKENS = 100
"""A first try that is sent back, with its reminder. Later requests carry it."""
ERROR = 0.15
"""Two offline costs that are closer than this may come out either way on a real model."""

_PRICE_LISTS = {"bedrock": "aws", "anthropic": "anthropic", "openai": "openai"}


@dataclass(frozen=True)
class Cached:
    """A call with caching on: so many of its input tokens are read, and so many written."""

    charge: Charge
    read: int = 0
    written: int = 0

    @property
    def cost(self) -> float:
        rest = self.charge.input - self.read - self.written
        weighted = rest + CACHE_READ * self.read + CACHE_WRITE * self.written
        return weighted + OUTPUT_WEIGHT * self.charge.output


def with_caching(charges: Sequence[Charge]) -> Iterator[Cached]:
    """A long enough request is written to the cache, less the start that is there already:
    its conversation's previous request, or the prompt and tools of an agent like it."""
    stored: set[tuple[str, int]] = set()
    for charge in charges:
        if charge.input < SHORTEST_CACHED:
            yield Cached(charge)
            continue
        shared = charge.setup if (charge.agent, charge.setup_id) in stored else 0
        stored.add((charge.agent, charge.setup_id))
        read = min(max(charge.repeated, shared), charge.input)
        read = read if read >= SHORTEST_CACHED else 0
        yield Cached(charge, read, charge.input - read)


def cost_of(calls: Sequence[Cached]) -> dict[str, int]:
    return {
        "uncached": round(sum(Cached(call.charge).cost for call in calls)),
        "cached": round(sum(call.cost for call in calls)),
    }


def range_of(charges: Sequence[Charge]) -> dict[str, list[int]]:
    """What a real model may use for an offline run. At the high end it needs two tries after
    each tool's result and for each structured output: it talks or guesses, and is sent back."""
    sent, written = sum(c.input for c in charges), sum(c.output for c in charges)
    slipped = SLIP_TOKENS * sum(c.may_slip for c in charges)
    tries = sum((c.input + SLIP_TOKENS * c.slips) * (1 + c.may_slip) for c in charges)
    most_sent, most_written = MOST_TOKENS * (tries + slipped), MOST_TOKENS * (written + slipped)
    least = FEWEST_TOKENS * (sent + OUTPUT_WEIGHT * written)
    return {
        "input_tokens": [round(FEWEST_TOKENS * sent), round(most_sent)],
        "cost": [round(least), round(most_sent + OUTPUT_WEIGHT * most_written)],
    }


def seconds_of(charges: Sequence[Charge], at_once: int | None) -> float:
    def length(charge: Charge) -> float:
        return (
            SECONDS_PER_CALL + charge.input / INPUT_PER_SECOND + charge.output / OUTPUT_PER_SECOND
        )

    return round(longest_path(charges, length, at_once), 1)


class Prices:
    """Whose price list each role is billed by: that of `--price`, or else its real model's."""

    def __init__(self, given: Mapping[str, str] | None = None) -> None:
        self.given = dict(given or {})
        """By role. The key "" is for all other roles."""
        for spec in self.given.values():
            try:
                _dollars(Cached(Charge("", Point(0), 1, 1, 1, 1)), spec)
            except LookupError:
                example = "anthropic:claude-sonnet-4-5"
                raise BadInput(
                    f"--price: no price is known for {spec!r}. Try one like {example}."
                ) from None

    def spec_of(self, role: str, settings: Settings) -> str | None:
        own = settings.model_of(role)
        is_listed = own.partition(":")[0] in _PRICE_LISTS and not settings.base_url
        spec = self.given.get(role) or self.given.get("") or (own if is_listed else None)
        if not spec and self.given:
            raise BadInput(
                f"--price gives no model for {role}. Add --price MODEL for the other roles."
            )
        return spec

    def dollars(self, calls: Sequence[Cached], settings: Settings) -> float | None:
        """None where any role's price is not known."""
        specs = [self.spec_of(call.charge.agent, settings) or "" for call in calls]
        try:
            return (
                round(float(sum(map(_dollars, calls, specs))), 6) if specs and all(specs) else None
            )
        except LookupError:
            return None


def _dollars(call: Cached, spec: str) -> Decimal:
    from genai_prices import Usage, calc_price  # Slow to import, and seldom needed.

    kind, _, name = spec.partition(":")
    usage = Usage(
        input_tokens=call.charge.input,
        output_tokens=call.charge.output,
        cache_read_tokens=call.read,
        cache_write_tokens=call.written,
    )
    if name and kind.isalpha():
        return calc_price(usage, name, provider_id=_PRICE_LISTS.get(kind, kind)).total_price
    return calc_price(usage, spec).total_price
