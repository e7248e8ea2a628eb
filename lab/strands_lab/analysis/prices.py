"""Which model's price list each role is billed by."""

from collections.abc import Mapping

from strands_scenarios import BadInput

from ..billing.counting import Counting
from ..billing.tariffs import PRICE_LISTS, Tariff, tariff_for_id, tariff_of
from ..catalog import LEAD, LEADS, Settings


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
        is_listed = own.partition(":")[0] in PRICE_LISTS and not settings.base_url
        given = self.given.get(role) or (self.given.get(LEAD) if role in LEADS else None)
        spec = given or self.given.get("") or (own if is_listed else "")
        if not spec and self.given:
            raise BadInput(
                f"--price gives no model for {role}. Add --price MODEL for the other roles."
            )
        return tariff_of(spec)

    def of_a_recorded_call(self, agent: str, model_id: str) -> Tariff:
        spec = self.given.get(agent) or self.given.get("")
        return tariff_of(spec) if spec else tariff_for_id(model_id)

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
