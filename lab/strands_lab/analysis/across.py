"""A pattern's figures over all the cases of a task, and over the turns of one."""

from collections.abc import Callable, Sequence
from itertools import accumulate

from .comparison import Comparison
from .ranking import leaders
from .summary import FIGURES


def across(cases: Sequence[Comparison], pattern: str, figure: str) -> float:
    """The largest peak, or the weighted mean of any other figure."""
    if figure == "peak":
        return max(case.typical(pattern, figure) or 0 for case in cases)
    return weighted(cases, lambda case: case.typical(pattern, figure))


def weighted(cases: Sequence[Comparison], figure: Callable[[Comparison], float | None]) -> float:
    weights = [case.job.weights.get(case.job.case, 1) for case in cases]
    weights = weights if any(weights) else [1] * len(cases)
    return sum(w * (figure(c) or 0) for w, c in zip(weights, cases, strict=True)) / sum(weights)


def cheapest_so_far(case: Comparison, figure: str = "cost") -> list[tuple[int, str]]:
    """Each turn at which another of the good patterns has cost least, the first included."""
    runs = {pattern: case.counted(pattern)[0] for pattern in case.good}
    totals = {
        pattern: list(accumulate(FIGURES[figure].of(turn) or 0 for turn in run["turns"]))
        for pattern, run in runs.items()
        if "turns" in run
    }
    changes: list[tuple[int, str]] = []
    for number, so_far in enumerate(zip(*totals.values(), strict=True), 1):
        first = leaders(dict(zip(totals, so_far, strict=True)))
        if not changes or changes[-1][1] not in first:
            changes.append((number, first[0]))
    return changes if len(totals) > 1 else []


def figures_for(cases: Sequence[Comparison], patterns: Sequence[str]) -> tuple[str, str]:
    """The cost that the advice goes by, and the one with caching the other way."""
    if not all(case.typical(pattern, "USD") for case in cases for pattern in patterns):
        return "cost", "cached"
    is_automatic = cases[0].prices.always_cache and cases[0].settings.is_offline
    return ("USD cached", "USD") if is_automatic else ("USD", "USD cached")


def cheapest(cases: Sequence[Comparison], patterns: Sequence[str]) -> str:
    figure = figures_for(cases, patterns)[0]
    return leaders({pattern: across(cases, pattern, figure) for pattern in patterns})[0]
