"""What repeated runs show: pass rates, and whether two variants really differ."""

from collections.abc import Sequence
from importlib.util import find_spec
from math import comb, sqrt
from statistics import median

from .comparison import Comparison
from .summary import FIGURES, Json, passed

CONFIDENCE = 0.95


def interval(passes: int, runs: int) -> list[float] | None:
    """Wilson's interval for a pass rate. None without the `stats` extra."""
    if not find_spec("scipy"):
        return None
    from scipy.stats import binomtest

    return [
        round(float(end), 4) for end in binomtest(passes, runs).proportion_ci(CONFIDENCE, "wilson")
    ]


def repeats(comparison: Comparison) -> list[Json]:
    """For each pattern that ran more than once: how often it passed, and its spread."""
    summaries = []
    for pattern, trials in comparison.trials.items():
        runs = [trial.json for trial in trials if trial.json["status"] != "skipped"]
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
                # The share of all sets of k runs in which each passed, which has no bias.
                "pass_k": {str(k): comb(passes, k) / comb(n, k) for k in range(1, n + 1)},
                "spread": {key: {"min": min(v), "max": max(v)} for key, v in figures.items()},
            }
        )
    return summaries


def versus(ones: Sequence[Comparison], others: Sequence[Comparison]) -> list[Json]:
    """For each pattern, variant B against A. Run n of a case in A is paired with run n in B."""
    pairs: dict[str, list[tuple[Json, Json]]] = {}
    for one, other in zip(ones, others, strict=True):
        for pattern, trials in one.trials.items():
            both = zip(trials, other.trials[pattern], strict=True)
            pairs.setdefault(pattern, []).extend((a.json, b.json) for a, b in both)
    return [{"pattern": pattern, **paired(runs)} for pattern, runs in pairs.items()]


def paired(pairs: Sequence[tuple[Json, Json]]) -> Json:
    from scipy.stats import binomtest, norm

    n = len(pairs)
    gained = sum(passed(b) and not passed(a) for a, b in pairs)
    lost = sum(passed(a) and not passed(b) for a, b in pairs)
    # McNemar's exact test, and Bonett and Price's interval for the difference of paired rates.
    p_value = float(binomtest(gained, gained + lost).pvalue) if gained + lost else 1.0
    up, down = (gained + 1) / (n + 2), (lost + 1) / (n + 2)
    margin = float(norm.ppf((1 + CONFIDENCE) / 2)) * sqrt((up + down - (up - down) ** 2) / (n + 2))
    low, high = max(-1, up - down - margin), min(1, up - down + margin)
    if p_value < 1 - CONFIDENCE:
        finding = f"B passes {'more' if gained > lost else 'less'} often"
    else:
        finding = (
            "no difference above 10 points" if max(-low, high) <= 0.1 else "too few runs to tell"
        )

    def side(runs: Sequence[Json]) -> Json:
        passes = sum(map(passed, runs))
        costs = [FIGURES["cost"].of(run) for run in runs if run["status"] == "completed"]
        cost = round(median(costs)) if costs else None
        return {"pass_rate": passes / n, "interval": interval(passes, n), "cost": cost}

    return {
        "n": n,
        "a": side([a for a, _ in pairs]),
        "b": side([b for _, b in pairs]),
        "difference": (gained - lost) / n,
        "interval": [round(low, 4), round(high, 4)],
        "p_value": round(p_value, 6),
        "finding": finding,
    }
