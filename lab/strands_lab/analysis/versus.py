"""Whether variant B passes more often than variant A. Runs are compared within each case."""

from collections.abc import Sequence
from dataclasses import dataclass
from math import comb, sqrt
from statistics import median

from .comparison import Comparison
from .repeats import CONFIDENCE, Z, interval
from .summary import FIGURES, Json, passed

RUNS_FOR_20_POINTS = 70
"""The runs that each side needs to tell a pass rate of 90% from 70%, four times out of five."""


@dataclass(frozen=True)
class Counts:
    """One case's passes and runs, in A and in B."""

    a: int
    of_a: int
    b: int
    of_b: int


def versus(ones: Sequence[Comparison], others: Sequence[Comparison]) -> list[Json]:
    """Compare A with B for each pattern.

    A case counts only if both sides have a usable run of it.
    """
    results = []
    for pattern in dict.fromkeys(pattern for one in ones for pattern in one.trials):
        pairs = [pair for pair in zip(ones, others, strict=True) if pattern in pair[0].trials]
        runs = [(one.counted(pattern), other.counted(pattern)) for one, other in pairs]
        runs = [(a, b) for a, b in runs if a and b]
        cases = [Counts(sum(map(passed, a)), len(a), sum(map(passed, b)), len(b)) for a, b in runs]
        a, b = (_side([run for pair in runs for run in pair[side]]) for side in (0, 1))
        made = sum(len(side.trials[pattern]) for pair in pairs for side in pair)
        results.append(
            {"pattern": pattern, "n": min(a["n"], b["n"]), "a": a, "b": b}
            | {"left_out": made - a["n"] - b["n"], **compared(cases)}
        )
    return results


def _side(runs: Sequence[Json]) -> Json:
    n, passes = len(runs), sum(map(passed, runs))
    costs = [FIGURES["cost"].of(run) for run in runs if run["status"] == "completed"]
    return {
        "n": n,
        "pass_rate": passes / n if n else None,
        "interval": interval(passes, n) if n else None,
        "cost": round(median(costs)) if costs else None,
    }


def compared(cases: Sequence[Counts]) -> Json:
    if not cases:
        return {"difference": None, "interval": [-1, 1], "p_value": 1, "finding": "no run counts"}
    # Add one win and one loss, or a few identical results would look certain.
    middle, variance = _difference([*cases, Counts(0, 1, 1, 1), Counts(1, 1, 0, 1)])
    margin = Z * sqrt(variance)
    low, high = max(-1, middle - margin), min(1, middle + margin)
    difference, p_value = _difference(cases)[0], _p_value(cases)
    finding = "no difference above 10 points" if max(-low, high) <= 0.1 else "too few runs to tell"
    if p_value < 1 - CONFIDENCE:
        finding = f"B passes {'more' if difference > 0 else 'less'} often"
    return {
        "difference": round(difference, 4),
        "interval": [round(low, 4), round(high, 4)],
        "p_value": round(p_value, 6),
        "finding": finding,
    }


def _difference(cases: Sequence[Counts]) -> tuple[float, float]:
    """Return the Mantel-Haenszel difference between the pass rates, and Sato's variance for it."""
    weight = gap = p = q = 0.0
    for c in cases:
        runs = c.of_a + c.of_b
        weight += c.of_a * c.of_b / runs
        gap += (c.b * c.of_a - c.a * c.of_b) / runs
        p += (c.of_b**2 * c.a - c.of_a**2 * c.b + c.of_a * c.of_b * (c.of_a - c.of_b) / 2) / runs**2
        q += (c.b * (c.of_a - c.a) + c.a * (c.of_b - c.b)) / (2 * runs)
    return gap / weight, max(0, gap / weight * p + q) / weight**2


def _p_value(cases: Sequence[Counts]) -> float:
    """Return the p-value of Fisher's exact test, shuffling passes only within each case."""
    chances = [1.0]  # Of each number of passes in B.
    for c in cases:
        passes, before = c.a + c.b, chances
        chances = [0.0] * (len(before) + c.of_b)
        for k in range(min(passes, c.of_b) + 1):
            share = comb(c.of_b, k) * comb(c.of_a, passes - k) / comb(c.of_a + c.of_b, passes)
            for so_far, chance in enumerate(before) if share else ():
                chances[so_far + k] += chance * share
    seen = sum(c.b for c in cases)
    return min(1, 2 * min(sum(chances[: seen + 1]), sum(chances[seen:])))


def outlook(cases: int, repeat: int) -> str:
    """Say what this number of runs can show, before the user pays for them."""

    def could_tell(losses: int, each: int) -> bool:
        """Test the clearest result: A passes every run, and B's failures are all in a few cases."""
        lost = (min(each, losses - start) for start in range(0, losses, each))
        return _p_value([Counts(each, each, each - k, each) for k in lost]) < 1 - CONFIDENCE

    runs = cases * repeat
    usual = (
        f"Telling a pass rate of 90% from one of 70% takes about {RUNS_FOR_20_POINTS} runs on "
        "each side."
    )
    if least := next((k for k in range(1, runs + 1) if could_tell(k, repeat)), None):
        return (
            f"With {runs} runs on each side, a winner needs at least {least} more passes than "
            f"the other side. {usual}"
        )
    enough = next(each for each in range(repeat, 9) if could_tell(cases * each, each))
    return f"{runs} run(s) on each side can never name a winner. --repeat {enough} could. {usual}"
