"""How a benchmark reports. Every target is a ratio of two figures from the same run."""

import sys
from collections.abc import Callable
from statistics import median

_missed: list[str] = []


def interleaved(rounds: int, **measures: Callable[[], float]) -> dict[str, float]:
    """Each measure's median. They take turns, so that a busy moment hits them all alike."""
    results = [{name: measure() for name, measure in measures.items()} for _ in range(rounds + 1)]
    return {name: median(result[name] for result in results[1:]) for name in measures}


def target(what: str, ratio: float, *, at_most: float = float("inf"), at_least: float = 0) -> None:
    met = at_least <= ratio <= at_most
    bound = f"at least {at_least:g}" if at_least else f"at most {at_most:g}"
    print(f"{what}: {ratio:.2f} ({bound}{'' if met else ', MISSED'})")
    _missed.extend([] if met else [what])


def figure(what: str, ratio: float) -> None:
    """Print a ratio that has no target."""
    print(f"{what}: {ratio:.2f}")


def finish() -> None:
    sys.exit(bool(_missed))
