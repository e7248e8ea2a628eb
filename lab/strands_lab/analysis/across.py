"""Combines a pattern's figures over all the cases of a task, or over the turns of one case."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from itertools import accumulate

from .comparison import Comparison
from .ranking import leaders
from .summary import FIGURES, Json, cost_figures


@dataclass(frozen=True)
class Cost:
    """A pattern's lowest cost: with prompt caching if that is cheaper, and otherwise without."""

    amount: float
    in_dollars: bool
    is_cached: bool
    must_ask_for_caching: bool
    """Whether the user must turn caching on, because the provider does not cache automatically."""

    @property
    def figure(self) -> str:
        """The column that the amount is from."""
        return cost_figures(self.in_dollars)[self.is_cached]


def across(cases: Sequence[Comparison], pattern: str, figure: str) -> float:
    """Return a figure over all the cases: the largest peak, or else the weighted mean."""
    if figure == "peak":
        return max(case.typical(pattern, figure) or 0 for case in cases)
    return weighted(cases, lambda case: case.typical(pattern, figure))


def weighted(cases: Sequence[Comparison], figure: Callable[[Comparison], float | None]) -> float:
    weights = [case.job.weights.get(case.job.case, 1) for case in cases]
    weights = weights if any(weights) else [1] * len(cases)
    return sum(w * (figure(c) or 0) for w, c in zip(weights, cases, strict=True)) / sum(weights)


def has_dollars(cases: Sequence[Comparison], patterns: Iterable[str]) -> bool:
    return all(case.typical(pattern, "USD") for pattern in patterns for case in cases)


def best_cost(
    cases: Sequence[Comparison], pattern: str, in_dollars: bool, *, pauses: bool = False
) -> Cost:
    """Return the pattern's lowest cost. With `pauses`, the cache expires between turns."""
    plain, warm, cold = cost_figures(in_dollars)

    def with_caching(case: Comparison) -> float | None:
        return (case.typical(pattern, cold) if pauses else None) or case.typical(pattern, warm)

    uncached, cached = across(cases, pattern, plain), weighted(cases, with_caching)
    is_automatic = all(case.always_caches(pattern) for case in cases)
    if in_dollars and cases[0].settings.is_live and is_automatic and not pauses:
        return Cost(uncached, in_dollars, False, False)  # The bill has the real cache hits in it.
    is_cached = is_automatic or cached < uncached
    amount = cached if is_cached else uncached
    return Cost(amount, in_dollars, is_cached, is_cached and not is_automatic)


def cost_so_far(case: Comparison, pattern: str, turns: list[Json], in_dollars: bool) -> list[float]:
    """Return what the conversation would cost at its best, if it ended after each turn."""
    uncached, cached = (
        list(accumulate(FIGURES[figure].of(turn) or 0 for turn in turns))
        for figure in cost_figures(in_dollars)[:2]
    )
    return cached if case.always_caches(pattern) else list(map(min, uncached, cached))


def cheapest_so_far(case: Comparison, in_dollars: bool = False) -> list[tuple[int, str]]:
    """Return the correct pattern that is cheapest in total, at turn 1 and each time it changes."""
    runs = {pattern: case.counted(pattern)[0] for pattern in case.good}
    totals = {
        pattern: cost_so_far(case, pattern, run["turns"], in_dollars)
        for pattern, run in runs.items()
        if "turns" in run
    }
    changes: list[tuple[int, str]] = []
    for number, so_far in enumerate(zip(*totals.values(), strict=True), 1):
        first = leaders(dict(zip(totals, so_far, strict=True)))
        if not changes or changes[-1][1] not in first:
            changes.append((number, first[0]))
    return changes if len(totals) > 1 else []
