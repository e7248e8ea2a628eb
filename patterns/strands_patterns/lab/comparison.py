"""Several patterns on one job: the table's rows, and what the figures say."""

from collections.abc import Callable
from dataclasses import dataclass
from statistics import median
from typing import Any

from strands_scenarios.usage import Usage

from .job import Job
from .runner import Run

COLUMNS = {
    "calls": "model_calls",
    "input": "input_tokens",
    "fresh": "fresh_input_tokens",
    "output": "output_tokens",
    "peak": "peak_context_tokens",
    "depth": "depth",
}
COST_NOTE = "cost: fresh + cached / 10 + output * 5, as providers typically price tokens."
LEGEND = (
    "input, fresh, output: tokens; fresh leaves out what a provider would cache. "
    f"peak: the largest request. depth: calls that had to wait for one another. {COST_NOTE}"
)


def cost(usage: Usage) -> int:
    cached = usage.input_tokens - usage.fresh_input_tokens
    return usage.fresh_input_tokens + cached // 10 + 5 * usage.output_tokens


_MEASURES: dict[str, Callable[[Usage], int]] = {
    "Lowest cost": cost,
    "Fewest tokens": lambda usage: usage.input_tokens + usage.output_tokens,
    "Smallest context": lambda usage: usage.peak_context_tokens,
    "Shortest chain": lambda usage: usage.depth,
}


@dataclass
class Comparison:
    job: Job
    runs: dict[str, list[Run]]
    """Each pattern's runs: one, or as many as --repeat asked for."""

    @property
    def title(self) -> str:
        return f"{self.job.scenario}: {self.job.case}, model {self._all[0].settings.model}"

    @property
    def _all(self) -> list[Run]:
        return [run for runs in self.runs.values() for run in runs]

    def typical(self, pattern: str) -> Usage:
        """The median of each figure."""
        figures = [run.metrics.model_dump() for run in self.runs[pattern]]
        return Usage(**{key: round(median(f[key] for f in figures)) for key in figures[0]})

    def table(self) -> list[list[str]]:
        priced = any(run.cost is not None for run in self._all)
        rows = [["pattern", "result", *COLUMNS, *["USD"] * priced]]
        for pattern, runs in self.runs.items():
            usage = self.typical(pattern)
            # The figures of a run that was cut short would look like a saving.
            ended = any(run.status == "completed" for run in runs)
            figures = [f"{getattr(usage, key):,}" if ended else "-" for key in COLUMNS.values()]
            price = [f"{median(run.cost or 0 for run in runs):.4f}"] * priced
            rows.append([pattern, _result(runs), *figures, *price])
        return rows

    def verdict(self) -> list[str]:
        good = {p: self.typical(p) for p, runs in self.runs.items() if all(r.passed for r in runs)}
        lines = [_winner(label, m, good) for label, m in _MEASURES.items() if len(good) > 1]
        if "single" in good and len(good) > 1:
            share = good["single"].peak_context_tokens / self._all[0].settings.context_window
            if cost(good["single"]) == min(map(cost, good.values())):
                advice = "One agent is enough here" if share < 0.5 else "One agent still fits"
                lines.append(f"{advice}: it costs least, and fills {share:.1%} of the window.")
        problems: dict[str, dict[str, None]] = {}
        for run in self._all:
            waiting = "It waits for a person. Use `run` to answer." if run.outcome.pending else None
            if problem := run.error or waiting:
                problems.setdefault(problem, {})[run.pattern] = None
        return lines + [f"{', '.join(names)}: {problem}" for problem, names in problems.items()]

    def repeats(self) -> list[dict[str, Any]]:
        """For each pattern that ran more than once: how often it passed, and its spread."""
        summaries = []
        for pattern, runs in self.runs.items():
            if len(runs) > 1:
                rate = sum(run.passed for run in runs) / len(runs)
                figures = {k: [getattr(run.metrics, k) for run in runs] for k in COLUMNS.values()}
                summaries.append(
                    {
                        "scenario": self.job.scenario,
                        "case": self.job.case,
                        "pattern": pattern,
                        "n": len(runs),
                        "pass_rate": rate,
                        "pass_all": rate ** len(runs),
                        "spread": {k: {"min": min(v), "max": max(v)} for k, v in figures.items()},
                    }
                )
        return summaries

    def repeats_table(self) -> list[list[str]]:
        shown = ("calls", "input", "output")
        rows = [["pattern", "pass rate", f"pass^{len(self._all) // len(self.runs)}", *shown]]
        for summary in self.repeats():
            spreads = ("{min:,}-{max:,}".format(**summary["spread"][COLUMNS[c]]) for c in shown)
            rates = f"{summary['pass_rate']:.0%}", f"{summary['pass_all']:.0%}"
            rows.append([summary["pattern"], *rates, *spreads])
        return rows if rows[1:] else []


def _result(runs: list[Run]) -> str:
    if len(runs) > 1:
        return f"{sum(run.passed for run in runs)}/{len(runs)} pass"
    [run] = runs
    if run.status != "completed":
        return "overflow" if run.overflowed else run.status
    return {True: "correct", False: "wrong", None: "completed"}[run.correct]


def _winner(label: str, measure: Callable[[Usage], int], good: dict[str, Usage]) -> str:
    values = {pattern: measure(usage) for pattern, usage in good.items()}
    best = min(values.values())
    line = f"{label}: {', '.join(p for p in values if values[p] == best)} ({best:,})"
    if values.get("single", best) != best:
        return f"{line}, {best / values['single']:.0%} of one agent's."
    if behind := [value for value in values.values() if value > best]:
        return f"{line}; the next needs {min(behind) / max(best, 1):.1f} times that."
    return f"{line}."
