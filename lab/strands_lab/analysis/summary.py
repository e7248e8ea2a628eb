"""A run as JSON. Tables, verdicts and baselines all read this, so they cannot disagree."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache, partial
from typing import Any

from strands_scenarios.usage import Usage

from ..billing.tariffs import OUTPUT_WEIGHT
from ..engine.metrics import Charge, usage_of
from ..engine.run import Run
from . import cost
from .cost import Cached
from .prices import Prices

Json = dict[str, Any]


@dataclass(frozen=True)
class Figure:
    """A number in a run's JSON, and its column."""

    path: str
    meaning: str
    form: str = "{:,.0f}"
    in_table: bool = True

    def of(self, run: Json) -> Any:
        """Return this figure from a run's JSON, or None if the run does not have it."""
        group, _, key = self.path.rpartition(".")
        return ((run.get(group) or {}) if group else run).get(key)


FIGURES = {
    "calls": Figure("metrics.model_calls", "requests to a model"),
    "input": Figure("metrics.input_tokens", "tokens sent"),
    "fresh": Figure(
        "metrics.fresh_input_tokens",
        "input tokens, less the start that repeats the conversation's previous request",
        in_table=False,
    ),
    "output": Figure("metrics.output_tokens", "tokens written"),
    "peak": Figure("metrics.peak_context_tokens", "tokens in the largest request"),
    "depth": Figure(
        "metrics.depth", "the longest chain of calls that wait for one another", in_table=False
    ),
    "cost": Figure("cost.uncached", f"input + {OUTPUT_WEIGHT} * output tokens"),
    "cached": Figure("cost.cached", "the cost with prompt caching on"),
    "paused": Figure(
        "cost_paused", "the cached cost if the cache expires between turns", in_table=False
    ),
    "seconds": Figure("seconds", "time", "{:,.1f}"),
    "USD": Figure("cost_usd", "dollars at list price", "{:.4f}"),
    "USD cached": Figure(
        "cost_usd_cached", "dollars with prompt caching on", "{:.4f}", in_table=False
    ),
    "USD paused": Figure(
        "cost_usd_paused",
        "dollars with prompt caching, if the cache expires between turns",
        "{:.4f}",
        in_table=False,
    ),
    "cache reads": Figure("cache_read_tokens", "input that the provider read from its cache"),
}
ESTIMATE = (
    f"estimated time of the longest chain of calls, at {cost.SECONDS_PER_CALL} s a call plus 1 s "
    f"for each {cost.INPUT_PER_SECOND:,} input or {cost.OUTPUT_PER_SECOND} output tokens"
)


def cost_figures(in_dollars: bool) -> tuple[str, str, str]:
    """Return the names of the cost with no cache, with one, and with one that lasts for a turn."""
    return ("USD", "USD cached", "USD paused") if in_dollars else ("cost", "cached", "paused")


def priced(run: Run, prices: Prices) -> list[Charge]:
    """Return the run's calls, with tokens counted as each role's provider counts them."""
    return list(cost.recounted(run.charges, partial(prices.counting, settings=run.settings)))


def summary(run: Run, prices: Prices | None = None) -> Json:
    prices = prices or Prices()
    counting_of = partial(prices.counting, settings=run.settings)
    charges = priced(run, prices)
    tariff_of = cache(partial(prices.tariff, settings=run.settings))
    calls = list(cost.with_caching(charges, tariff_of))
    billed = [Cached(c.charge, c.tariff, c.charge.cache_read, c.charge.cache_write) for c in calls]
    counted_as = {way.provider for way in map(counting_of, {c.agent for c in charges}) if way}
    turns: dict[int, list[Cached]] = {turn: [] for turn in range(1, run.turns + 1)}
    for call in calls:
        turns[call.charge.turn].append(call)
    optional = {
        "case": run.job.case if run.job.names_its_case else None,
        "error": run.error,
        "why": run.why,
        "harm": run.harm,
        "only_leaks": run.only_leaks if run.correct is False else None,
        "overflowed": run.overflowed or None,
        "provider_failed": run.provider_failed or None,
        "cannot_simulate": bool(run.unplayable) or None,
        "caveats": list(dict.fromkeys(run.caveats)) or None,
        "remark": run.job.remarks.get(run.pattern)
        if run.pattern in run.job.bundled_patterns
        else None,
        "counted_as": " and ".join(sorted(counted_as)) or None,
        "pending": run.waiting.pending if run.waiting and not run.error else None,
        "role_models": run.settings.role_models or None,
        "range": cost.range_of(calls) if run.settings.is_offline else None,
        "cost_usd": cost.dollars_of(billed),
        "cost_usd_cached": cost.dollars_of(calls),
        "cache_read_tokens": sum(charge.cache_read for charge in run.charges) or None,
    }
    if len(run.job.messages) > 1:
        paused = list(cost.with_caching(charges, tariff_of, pauses=True))
        optional["cost_paused"] = cost.cost_of(paused)["cached"]
        optional["cost_usd_paused"] = cost.dollars_of(paused)
        optional["turns"] = [
            {"turn": n, **_figures(made, run), **_dollars(made)} for n, made in turns.items()
        ]
    return {
        "pattern": run.pattern,
        "scenario": run.job.scenario,
        "model": run.settings.model,
        "status": run.status,
        "correct": run.correct,
        "result": run.result,
        **_figures(calls, run),
        **({"seconds": round(run.measured_seconds, 1)} if run.measured_seconds else {}),
        **{key: value for key, value in optional.items() if value is not None},
    }


def _figures(calls: Sequence[Cached], run: Run) -> Json:
    charges = [call.charge for call in calls]
    return {
        "metrics": usage_of(charges).model_dump(),
        "cost": cost.cost_of(calls),
        "seconds": cost.seconds_of(charges, run.job.at_once(run.pattern)),
    }


def _dollars(calls: Sequence[Cached]) -> Json:
    both = {
        "cost_usd": cost.dollars_of([call.uncached for call in calls]),
        "cost_usd_cached": cost.dollars_of(calls),
    }
    return {key: value for key, value in both.items() if value is not None}


def continued(earlier: Json, now: Json) -> Json:
    """Return a stored run's JSON after another attempt: the latest outcome, with summed figures."""
    before = Usage(**earlier.get("metrics", {}))
    plain = before.input_tokens + OUTPUT_WEIGHT * before.output_tokens
    earlier = {"cost": {"uncached": plain, "cached": plain}} | earlier  # Format 1 may lack it.
    whole: Json = {
        "metrics": before.then(Usage(**now["metrics"])).model_dump(),
        "cost": {way: earlier["cost"][way] + value for way, value in now["cost"].items()},
    }
    for key in (figure.path for figure in FIGURES.values() if figure.path in now):
        whole[key] = round(now[key] + earlier.get(key, 0), 6)
    for key, ends in now.get("range", {}).items():
        so_far = {"input_tokens": before.input_tokens, "cost": plain}[key]
        old = earlier.get("range", {}).get(key, [so_far, so_far])
        whole.setdefault("range", {})[key] = [old[0] + ends[0], old[1] + ends[1]]
    return now | whole


def passed(run: Json) -> bool:
    return bool(run["status"] == "completed" and run["correct"] is not False)


def result_word(run: Json) -> str:
    if run.get("harm"):
        return "harmful"
    if run.get("cannot_simulate"):
        return "cannot simulate"
    if run["status"] != "completed":
        return "overflow" if run.get("overflowed") else str(run["status"])
    return {True: "correct", False: "wrong", None: "completed"}[run["correct"]]
