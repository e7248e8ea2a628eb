"""Which model's price list each role is billed by."""

from collections.abc import Mapping, Sequence

from strands_scenarios import BadInput

from ..billing.counting import Counting
from ..billing.tariffs import PRICE_LISTS, Tariff, tariff_for_id, tariff_of, unpriced
from ..catalog import LEAD, LEADS, Settings
from ..engine.as_it_ran import AsItRan
from ..engine.models import model_behind


class Prices:
    """Picks each role's price list: the one that `--price` gives, or else its real model's."""

    def __init__(
        self,
        given: Mapping[str, str] | None = None,
        *,
        recounts: bool = True,
        are_the_runs_own: bool = False,
    ) -> None:
        """If `recounts` is False, a token stays four characters whatever the provider."""
        self.recounts, self.are_the_runs_own = recounts, are_the_runs_own
        self._real_models: dict[str, str] = {}
        self.given = dict(given or {})
        """The model that prices each role. The key "" is for all other roles."""
        for spec in (spec for spec in self.given.values() if not tariff_of(spec).spec):
            example = "anthropic:claude-sonnet-4-5"
            raise BadInput(
                f"--price: no price is known for {spec!r}. Give a model that the genai-prices "
                f"package lists, such as {example}."
            )

    def tariff(self, role: str, settings: Settings) -> Tariff:
        own = settings.model_of(role)
        is_listed = own.partition(":")[0] in PRICE_LISTS and not settings.base_url
        given = self.given.get(role) or (self.given.get(LEAD) if role in LEADS else None)
        spec = given or self.given.get("") or (own if is_listed else "")
        if not spec and self.given:
            raise BadInput(
                f"--price gives no model for {role}. Add --price MODEL for the other roles."
            )
        if spec or own == "offline":
            return tariff_of(spec)
        if own not in self._real_models:
            self._real_models[own] = model_behind(own)
        return unpriced(self._real_models[own])

    def of_a_recorded_call(self, agent: str, model_id: str) -> Tariff:
        spec = self.given.get(agent) or self.given.get("")
        return tariff_of(spec) if spec else tariff_for_id(model_id)

    def counting(self, role: str, settings: Settings) -> Counting | None:
        """Return how to recount an offline role's tokens, or None to keep the reported counts."""
        is_offline = settings.model_of(role) == "offline"
        return self.tariff(role, settings).counting if is_offline and self.recounts else None

    @property
    def most_expensive(self) -> str | None:
        """The most expensive of the given models, or None if there are fewer than two."""
        specs = dict.fromkeys(self.given.values())
        return max(specs, key=_usual_price) if len(specs) > 1 else None

    @property
    def always_cache(self) -> bool:
        return bool(self.given) and all(tariff_of(s).always_caches for s in self.given.values())

    @property
    def unmeasured(self) -> list[str]:
        return [spec for spec in dict.fromkeys(self.given.values()) if not tariff_of(spec).counting]


def prices_of_a_draft(given: Mapping[str, str], runs: Sequence[AsItRan]) -> Prices:
    """Return the prices for a drafted task.

    Without `--price`, each role is priced by its own model in the original runs. An agent that a
    pattern adds is priced by the lead's model. If there was no lead, the most expensive model is
    used, because one agent has to be able to do every role's work.
    """
    recounts = not any(ran.estimated for ran in runs)  # Every row must be counted in the same way.
    agents = [agent for ran in runs for agent in ran.usage]
    own = {agent.name: tariff_for_id(agent.model).spec for agent in agents}
    if given or not (own and all(own.values())):
        return Prices(given, recounts=recounts)
    leads = [own[agent.name] for agent in agents if not agent.is_a_role]
    own[""] = leads[0] if leads else max(own.values(), key=_usual_price)
    return Prices(own, recounts=recounts, are_the_runs_own=True)


def _usual_price(spec: str) -> float:
    input_rate, output_rate = tariff_of(spec).dollars_a_token
    return 1000 * input_rate + 200 * output_rate
