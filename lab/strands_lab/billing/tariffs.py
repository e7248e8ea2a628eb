"""What one model charges, and for which tokens."""

from dataclasses import dataclass, field
from decimal import Decimal
from functools import cache, lru_cache
from typing import Any

from .caching import CacheRule, Caching, cache_rule_for
from .counting import Counting, counting_for

OUTPUT_WEIGHT = 5
"""Where no price is known, an output token counts as this many input tokens."""
PRICE_LISTS = {"bedrock": "aws", "anthropic": "anthropic", "openai": "openai"}
_NO_MODEL = "", "offline", "unknown"


@dataclass(frozen=True)
class Tariff:
    """One model's prices and caching rule.

    With no `spec` it has no price in dollars. By default it caches as Claude Sonnet does.
    """

    spec: str = ""
    counting: Counting | None = None
    rule: CacheRule = field(default_factory=CacheRule)
    cache_read: float = 0.1
    cache_write: float = 1.25
    """The prices of a cache read and a cache write, as multiples of the normal input price."""
    dollars_a_token: tuple[float, float] = 0, 0
    """The input and output prices in a short request.

    Use them for shares, and `dollars` for totals.
    """

    @property
    def always_caches(self) -> bool:
        return self.rule.mode is Caching.AUTOMATIC

    def rates(self, in_dollars: bool) -> tuple[float, float]:
        """Return what an input and an output token cost, in dollars or in weighted tokens."""
        return self.dollars_a_token if in_dollars else (1, OUTPUT_WEIGHT)

    def cached(self, size: int, stored: int, setup: int) -> tuple[int, int]:
        """Return the tokens of a request that are read from the cache, and those written to it.

        The cache holds its first `stored` tokens. `setup` is its system prompt and tools.
        """
        rule = self.rule
        cacheable = size if rule.covers_messages else min(setup, size)
        if rule.mode is Caching.NONE or cacheable < rule.minimum:
            return 0, 0
        read = min(stored, cacheable) if stored >= rule.minimum else 0
        return read, cacheable - read

    def weighted(self, size: float, read: float, written: float) -> float:
        """Return a request's cost, in tokens at the full input price."""
        return size - read - written + self.cache_read * read + self.cache_write * written

    def dollars(self, sent: int, output: int, read: int = 0, written: int = 0) -> Decimal:
        return Decimal(_priced(self.spec, sent, output, read, written).total_price)


@cache
def tariff_of(spec: str) -> Tariff:
    """Return the tariff for a model's id, with or without a provider such as `anthropic:`."""
    if not spec:
        return Tariff()
    try:
        plain = _priced(spec, 1000)
    except LookupError:
        return unpriced(spec)
    model = plain.model.id.replace(".", "-") if "claude" in plain.model.id else plain.model.id
    read, write = (
        float(_priced(spec, 1000, **{way: 1000}).total_price / (plain.total_price or 1))
        for way in ("read", "written")
    )
    rates = float(plain.total_price) / 1000, float(_priced(spec, 0, 1000).total_price) / 1000
    return Tariff(spec, counting_for(model), cache_rule_for(model), read, write, rates)


@cache
def unpriced(model: str) -> Tariff:
    """Return the usual prices for a cache, under that model's rule."""
    rule = CacheRule() if model in _NO_MODEL else cache_rule_for(model)
    return Tariff(rule=rule, cache_write=1 if rule.mode is Caching.AUTOMATIC else 1.25)


@cache
def tariff_for_id(model_id: str) -> Tariff:
    """Return the tariff for the id that an app gave to a Strands model."""
    if model_id in _NO_MODEL:
        return Tariff()
    name = model_id.rpartition("/")[2]  # As in LiteLLM's openai/gpt-4o, or in an ARN.
    tariffs = map(tariff_of, (name, f"bedrock:{name}"))
    return next((tariff for tariff in tariffs if tariff.spec), tariff_of(name))


@lru_cache(maxsize=4096)
def _priced(spec: str, sent: int, output: int = 0, read: int = 0, written: int = 0) -> Any:
    from genai_prices import Usage, calc_price  # Slow to import, and not always needed.

    kind, _, name = spec.partition(":")
    usage = Usage(
        input_tokens=sent, output_tokens=output, cache_read_tokens=read, cache_write_tokens=written
    )
    if name and kind.isalpha():
        return calc_price(usage, name, provider_id=PRICE_LISTS.get(kind, kind))
    return calc_price(usage, spec)
