"""How a model's provider counts, caches and charges."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from decimal import Decimal
from functools import cache
from typing import Any

from strands_scenarios import BadInput

from ..catalog import LEAD, LEADS, Settings
from .counting import Counting, counting_for

_PRICE_LISTS = {"bedrock": "aws", "anthropic": "anthropic", "openai": "openai"}
_SHORTEST_CACHED = {  # From LiteLLM's list of models. For any other it is 1,024.
    r"claude-(haiku-4-5|opus-4-[56])": 4096,
    r"claude-(3-haiku|3-5-haiku|opus-4-7)": 2048,
    r"claude-(opus-5|sonnet-5-5|haiku-5-5|fable|mythos)": 512,
}


@dataclass(frozen=True)
class Tariff:
    """With no `spec`, it is the usual way of caching, and has no price in dollars."""

    spec: str = ""
    counting: Counting | None = None
    shortest_cached: int = 1024
    cache_read: float = 0.1
    cache_write: float = 1.25
    """Each as a share of the price of other input."""
    always_caches: bool = False

    def dollars(self, sent: int, written: int, read: int = 0, stored: int = 0) -> Decimal:
        return Decimal(_priced(self.spec, sent, written, read, stored).total_price)


def _priced(spec: str, sent: int, written: int = 0, read: int = 0, stored: int = 0) -> Any:
    from genai_prices import Usage, calc_price  # Slow to import, and seldom needed.

    kind, _, name = spec.partition(":")
    usage = Usage(
        input_tokens=sent, output_tokens=written, cache_read_tokens=read, cache_write_tokens=stored
    )
    if name and kind.isalpha():
        return calc_price(usage, name, provider_id=_PRICE_LISTS.get(kind, kind))
    return calc_price(usage, spec)


@cache
def tariff_of(spec: str) -> Tariff:
    try:
        plain = _priced(spec, 1000) if spec else None
    except LookupError:
        plain = None
    if not plain:
        return Tariff()
    model = plain.model.id.replace(".", "-") if "claude" in plain.model.id else plain.model.id
    shortest = next((n for names, n in _SHORTEST_CACHED.items() if re.search(names, model)), 1024)
    read, write = (
        float(_priced(spec, 1000, **{way: 1000}).total_price / (plain.total_price or 1))
        for way in ("read", "stored")
    )
    is_automatic = plain.provider.id in ("openai", "azure")
    return Tariff(spec, counting_for(model), shortest, read, write, is_automatic)


class Prices:
    """Whose price list each role is billed by: that of `--price`, or else its real model's."""

    def __init__(self, given: Mapping[str, str] | None = None) -> None:
        self.given = dict(given or {})
        """By role. The key "" is for all other roles."""
        for spec in (spec for spec in self.given.values() if not tariff_of(spec).spec):
            example = "anthropic:claude-sonnet-4-5"
            raise BadInput(f"--price: no price is known for {spec!r}. Try one like {example}.")

    def tariff(self, role: str, settings: Settings) -> Tariff:
        own = settings.model_of(role)
        is_listed = own.partition(":")[0] in _PRICE_LISTS and not settings.base_url
        given = self.given.get(role) or (self.given.get(LEAD) if role in LEADS else None)
        spec = given or self.given.get("") or (own if is_listed else "")
        if not spec and self.given:
            raise BadInput(
                f"--price gives no model for {role}. Add --price MODEL for the other roles."
            )
        return tariff_of(spec)

    def counting(self, role: str, settings: Settings) -> Counting | None:
        """A real model's counts are its own."""
        is_offline = settings.model_of(role) == "offline"
        return self.tariff(role, settings).counting if is_offline else None

    @property
    def dearest(self) -> str | None:
        """None unless the roles have several prices."""
        specs = dict.fromkeys(self.given.values())
        dearest = max(specs, key=lambda spec: tariff_of(spec).dollars(1000, 200), default=None)
        return dearest if len(specs) > 1 else None

    @property
    def always_cache(self) -> bool:
        return bool(self.given) and all(tariff_of(s).always_caches for s in self.given.values())

    @property
    def unmeasured(self) -> list[str]:
        return [spec for spec in dict.fromkeys(self.given.values()) if not tariff_of(spec).counting]
