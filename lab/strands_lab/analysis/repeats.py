"""What repeated runs show: how often each pattern passes."""

from math import comb, sqrt
from statistics import NormalDist

from .comparison import Comparison
from .summary import Json, passed

CONFIDENCE = 0.95
Z = NormalDist().inv_cdf((1 + CONFIDENCE) / 2)


def interval(passes: int, runs: int) -> list[float]:
    """Return the 95% Wilson interval for a pass rate."""
    middle = passes + Z**2 / 2
    margin = Z * sqrt(passes * (runs - passes) / runs + Z**2 / 4)
    return [abs(round((middle + side * margin) / (runs + Z**2), 4)) for side in (-1, 1)]


def repeats(comparison: Comparison) -> list[Json]:
    """Return the pass rate and the spread of figures for each pattern that ran more than once."""
    summaries = []
    for pattern in comparison.trials:
        runs = comparison.counted(pattern)
        if (n := len(runs)) < 2:
            continue
        passes = sum(map(passed, runs))
        figures = {key: [run["metrics"][key] for run in runs] for key in runs[0]["metrics"]}
        summaries.append(
            {
                "scenario": comparison.job.scenario,
                "case": comparison.job.case,
                "pattern": pattern,
                "n": n,
                "pass_rate": passes / n,
                "interval": interval(passes, n),
                "pass_all": (passes / n) ** n,
                # An unbiased estimate: the share of all sets of k runs in which every run passed.
                "pass_k": {str(k): comb(passes, k) / comb(n, k) for k in range(1, n + 1)},
                "spread": {key: {"min": min(v), "max": max(v)} for key, v in figures.items()},
            }
        )
    return summaries
