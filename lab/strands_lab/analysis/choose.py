"""Ranks the patterns for a workload, and finds the sizes at which the winner changes.

Every pattern is run at the size asked for, and at a few others. A curve through those runs gives
the sizes in between and beyond. Where a pattern stops fitting its window, runs confirm the place.
"""

import tempfile
from bisect import bisect_right
from collections.abc import Callable, Mapping
from dataclasses import replace
from math import prod
from pathlib import Path

from ..catalog import ACROSS_TEAMS, PATTERNS, WINDOW, Settings
from ..engine.job import Growth
from ..engine.runner import execute
from .prices import Prices
from .ranking import against, leaders, ranked
from .summary import FIGURES, Json, cost_figures, passed, summary

PRIORITIES = {"cost": "cost", "latency": "seconds", "isolation": "peak"}
_WORDS = {"cost": "cost", "latency": "time", "isolation": "largest request"}
_NO_LIMIT = 10**9
_MAX_CHECKS = 6


class Chooser:
    def __init__(
        self,
        growth: Growth,
        settings: Settings,
        prices: Prices,
        on_run: Callable[[str], None],
        *,
        priority: str,
        other_team: bool,
        out: Mapping[str, str],
    ) -> None:
        """`out` maps each pattern that is ruled out at every size to the reason."""
        self.out = out
        self.growth, self.settings, self.prices, self.on_run = growth, settings, prices, on_run
        self.priority, self.other_team = priority, other_team
        plain, cached, _ = cost_figures(bool(prices.given))
        costs = [cached] if prices.always_cache else [plain, cached]
        self.figures = costs if priority == "cost" else [PRIORITIES[priority]]
        """A pattern is ranked by the lowest of these, so it is cached where that is cheaper."""
        self.window = settings.context_window or WINDOW
        self._runs: dict[tuple[int, str], Json] = {}
        with tempfile.TemporaryDirectory() as folder:
            self.patterns = growth.job_at(growth.asked, folder=Path(folder)).usual_patterns
        self.usable = [p for p in self.patterns if p == ACROSS_TEAMS or not other_team]
        self.usable = [pattern for pattern in self.usable if pattern not in out]

    def ranking(self) -> list[Json]:
        runs = {pattern: self._run(self.growth.asked, pattern) for pattern in self.patterns}
        values = {p: self._value(runs[p]) for p in self.usable if self._fits(runs[p])}
        order = ranked(values)
        return [
            {
                "pattern": pattern,
                "reason": self._reason(runs[pattern], values, order),
                "usable": pattern in values,
                **self._figures(runs[pattern]),
                "caching": pattern in values and values[pattern] < self._plain(runs[pattern]),
            }
            for pattern in dict.fromkeys([*order, *self.patterns])
        ]

    def _value(self, run: Json) -> float:
        return float(min(FIGURES[figure].of(run) for figure in self.figures))

    def _plain(self, run: Json) -> float:
        return float(FIGURES[self.figures[0]].of(run))

    def changes(self) -> list[Json]:
        """Return the sizes at which the winner changes.

        A winner keeps its place for as long as it fits the context window and ties for first.
        """
        changes: list[Json] = []
        winner: str | None = None
        last_fit = {
            pattern: self._guess_last_fit(pattern)
            for pattern in self.usable
            if self._probes(pattern)
        }
        for size in self._sizes():
            overflows = winner is not None and size > last_fit[winner]
            if winner and overflows:
                last_fit[winner] = self._last_fit(winner, last_fit[winner])
            values = {
                p: min(self._guess(size, p, figure) for figure in self.figures)
                for p, last in last_fit.items()
                if size <= last
            }
            first = leaders(values) if values else []
            now = (
                winner if winner in first and size != self.growth.asked else next(iter(first), None)
            )
            if size > self.growth.least and now != winner:
                is_exact = winner is not None and size > last_fit[winner]
                at = last_fit[winner] + 1 if winner and is_exact else size
                change = {"items": at, "unit": self.growth.unit, "from": winner, "to": now}
                changes.append(change | {"estimated": not is_exact})
            winner = now
        return changes

    def _sizes(self) -> list[int]:
        """Return the sizes to consider: each one up to 100, and then in steps of about 1%."""
        sizes = [self.growth.least]
        while sizes[-1] < self.growth.most:
            sizes.append(min(sizes[-1] + 1 + sizes[-1] // 100, self.growth.most))
        return sorted({*sizes, self.growth.asked})

    def _guess_last_fit(self, pattern: str) -> int:
        sizes = range(self.growth.least, self.growth.most + 1)
        fitting = bisect_right(
            sizes, float(self.window), key=lambda size: self._guess(size, pattern, "peak")
        )
        return self.growth.least + fitting - 1

    def _last_fit(self, pattern: str, near: int) -> int:
        """Return the largest size that fits the window, by running sizes close to the estimate.

        If the estimate is far off, this stops after a few runs.
        """
        size, least = near, self.growth.least
        for _ in range(_MAX_CHECKS):
            if size >= least and not self._fits(self._run(size, pattern)):
                size -= 1
            elif size < self.growth.most and self._fits(self._run(size + 1, pattern)):
                size += 1
            else:
                break
        return size

    def _probes(self, pattern: str) -> list[int]:
        sizes = sorted({*self.growth.probes, self.growth.asked})
        return sizes if all(passed(self._run(size, pattern)) for size in sizes) else []

    def _guess(self, size: int, pattern: str, figure: str) -> float:
        """Estimate a figure at that size, from a line or a parabola through the nearest runs."""
        sizes = self._probes(pattern)
        count = 3 if self.growth.is_curved and figure != "peak" else 2
        beyond = size > sizes[-1] and count == 2
        nearest = (
            [sizes[0], sizes[-1]] if beyond else sorted(sizes, key=lambda s: abs(s - size))[:count]
        )
        points = {s: float(FIGURES[figure].of(self._run(s, pattern))) for s in nearest}
        return sum(
            y * prod((size - o) / (x - o) for o in points if o != x) for x, y in points.items()
        )

    def _run(self, size: int, pattern: str) -> Json:
        """Run the pattern with no window limit, so that even an overflowing one shows growth."""
        if (size, pattern) not in self._runs:
            self.on_run(f"{pattern} on {size} {self.growth.unit}")
            settings = replace(self.settings, context_window=_NO_LIMIT, max_tokens=_NO_LIMIT)
            with tempfile.TemporaryDirectory() as folder:
                run = execute(self.growth.job_at(size, folder=Path(folder)), pattern, settings)
            self._runs[size, pattern] = summary(run, self.prices) | {"result": None}
        return self._runs[size, pattern]

    def _fits(self, run: Json) -> bool:
        return passed(run) and FIGURES["peak"].of(run) <= self.window

    def _figures(self, run: Json) -> Json:
        if not self._fits(run):
            return dict.fromkeys(("cost", "cost_cached", "seconds", "metrics"))
        kept: Json = {key: run[key] for key in ("seconds", "metrics", "cost_usd") if key in run}
        return {"cost": run["cost"]["uncached"], "cost_cached": run["cost"]["cached"], **kept}

    def _reason(self, run: Json, values: dict[str, float], order: list[str]) -> str:
        pattern, word = run["pattern"], _WORDS[self.priority]
        trade_off = PATTERNS[pattern].trade_off if pattern in PATTERNS else "your own wiring"
        if not self._fits(run):
            return str(run.get("why") or run.get("error") or "overflows the context window")
        if pattern not in values:
            return self.out.get(
                pattern, "runs every agent in your own process, so another team cannot own one"
            )
        if self.other_team:
            return trade_off
        if pattern == order[0]:
            return f"best {word}; {trade_off}"
        if pattern in leaders(values):
            return f"ties with {order[0]}; {trade_off}"
        return f"{word} {against(values[pattern], values[order[0]])}; {trade_off}"
