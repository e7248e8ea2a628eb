"""What a comparison's figures advise, and what would change that."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import accumulate

from ..catalog import ONE_AGENT
from .comparison import Comparison, other_hand_over
from .cost import ERROR
from .ranking import against, is_tie, leaders, listed, named
from .summary import FIGURES, passed

_HANDING_OVER = {
    "everything": "agents pass on whole tool results",
    "needed": "agents pass on only what is needed",
}
CURE = "To be sure, redact it in the tool, or give the report a type that has no room for it."


@dataclass(frozen=True)
class Verdict:
    advice: str
    """One sentence: use this, because of that, unless this."""
    notes: list[str]
    winner: str | None = None
    runner_up: str | None = None


def verdict(comparison: Comparison) -> Verdict:
    job, good = comparison.job, comparison.good
    results = [comparison.trials[pattern][0].json["result"] for pattern in good]
    made = list(dict.fromkeys(filter(None, map(job.produced, results))))
    problems = list(_problems(comparison))
    if not good:
        return Verdict("No advice: no pattern did the job every time.", problems)
    if all(map(job.is_empty, results)):
        return Verdict(f"{made[0]}. No advice: there was no work to compare.", problems)
    produced = [f"Produced: {made[0]}."] if len(made) == 1 else []
    if len(made) > 1:
        each = "; ".join(f"{p}: {job.produced(r)}" for p, r in zip(good, results, strict=True))
        return Verdict(
            "No advice: the patterns produced different results.", [f"{each}.", *problems]
        )
    if len(comparison.trials) == 1:
        return Verdict(
            f"{good[0]} did the job. Run others to compare.", [*produced, *_discretion(comparison)]
        )
    return _Advisor(comparison).verdict(produced, problems)


class _Advisor:
    def __init__(self, comparison: Comparison) -> None:
        self.comparison = comparison
        is_priced = all(comparison.typical(p, "USD") for p in comparison.good)
        self.plain, self.cached = ("USD", "USD cached") if is_priced else ("cost", "cached")
        self.costs = self._values(self.plain)
        self.winner, *self.tied = leaders(self.costs)
        others = {p: value for p, value in self.costs.items() if p != self.winner}
        self.runners_up = sorted(leaders(others), key=others.__getitem__) if others else []
        self.runner_up = next(iter(self.runners_up), None)

    def verdict(self, produced: list[str], problems: list[str]) -> Verdict:
        flips = list(self._flips())
        doubts = flips or [next(self._doubts())]
        advice = (
            f"Use {named(self.winner)}, because {self._because()}, unless {', or '.join(doubts)}."
        )
        notes = [
            *produced,
            *self._bests(),
            *self._on_a_real_model(),
            *self._turning_points(),
            *_discretion(self.comparison),
        ]
        assumed = self.comparison.job.assumptions if self.comparison.settings.is_offline else ()
        return Verdict(advice, [*notes, *problems, *assumed], self.winner, self.runner_up)

    def _values(self, figure: str) -> dict[str, float]:
        return {p: self.comparison.typical(p, figure) or 0 for p in self.comparison.good}

    def _ranges(self) -> dict[str, list[int]]:
        runs = {p: self.comparison.trials[p][0].json for p in self.comparison.good}
        return {p: run["range"]["cost"] for p, run in runs.items() if "range" in run}

    def _on_a_real_model(self) -> Iterator[str]:
        if ranges := self._ranges():
            each = (
                f"{ranges[p][0]:,} to {ranges[p][1]:,} for {named(p)}"
                for p in filter(None, [self.winner, self.runner_up])
            )
            yield f"On a real model, expect a cost of {', and '.join(each)}. It can be more."

    def _shown(self, value: float) -> str:
        return ("$" if self.plain == "USD" else "") + FIGURES[self.plain].form.format(value)

    def _because(self) -> str:
        comparison, own = self.comparison, self.costs[self.winner]
        if not self.runner_up:
            return "no other pattern did the job"
        start = ""
        if ONE_AGENT in comparison.trials and ONE_AGENT not in self.costs:
            run = next(t.run for t in comparison.trials[ONE_AGENT] if not passed(t.json))
            how = (
                "overflows its window"
                if run.overflowed
                else "sees what it must not"
                if run.leaks
                else "did not do the job"
            )
            start = f"one agent {how}, and of the rest "
        if self.tied:
            simpler = " and is simpler" if self.winner in comparison.job.bundled_patterns else ""
            rivals = listed(list(map(named, self.tied)))
            return f"{start}it ties with {rivals} on cost ({self._shown(own)}){simpler}"
        rivals = listed(list(map(named, self.runners_up)))
        next_best = "runners-up, {}, cost" if self.runners_up[1:] else "runner-up, {}, costs"
        more = f"the {next_best.format(rivals)} {against(self.costs[self.runner_up], own)}"
        if comparison.settings.is_offline and is_tie(self.costs[self.runner_up], own, ERROR):
            more += ", which is within an offline estimate's error, so count it a tie"
        return f"{start}it costs least ({self._shown(own)}; {more})"

    def _flips(self) -> Iterator[str]:
        """The other ends of our assumptions, where they change the winner."""
        comparison, winner = self.comparison, self.winner
        cached = self._values(self.cached)
        if winner not in (first := leaders(cached)):
            yield f"you turn caching on (then {_beats(first[0], winner, cached)})"
        elif first[0] != winner:
            yield f"you turn caching on (then {named(first[0])} ties, and is simpler)"
        high = {p: float(ends[1]) for p, ends in self._ranges().items()}
        if high and self.plain == "cost" and winner not in (first := leaders(high)):
            habit = "your model needs two tries at each step"
            yield f"{habit} (then {_beats(first[0], winner, high)})"
        if not comparison.other_end:
            return
        habit = _HANDING_OVER[other_hand_over(comparison.settings)]
        ends = {p: trial.json for p, trial in comparison.other_end.items() if passed(trial.json)}
        costs = {p: FIGURES[self.plain].of(run) for p, run in ends.items()}
        if winner not in costs:
            run = comparison.other_end[winner].run
            fact, agent = next(iter(run.leaks), ("", ""))
            harm = f"the {agent} sees the {fact}" if fact else "it does not do the job"
            rest = (
                f"; {named(leaders(costs)[0])} still holds"
                if costs
                else " in every pattern" * bool(fact)
            )
            yield f"{habit} (then {harm}{rest})"
        elif winner not in (first := leaders(costs)):
            yield f"{habit} (then {_beats(first[0], winner, costs)})"

    def _doubts(self) -> Iterator[str]:
        """What else could matter more than cost, the likeliest first."""
        winner, seconds, peaks = self.winner, self._values("seconds"), self._values("peak")
        window = self.comparison.trials[winner][0].run.window
        smallest = leaders(peaks)[0]
        if window and peaks[winner] > window / 2:
            yield f"your input grows: it fills {peaks[winner] / window:.0%} of the window already"
        if winner not in (quickest := leaders(seconds)):
            yield f"time matters more: {_beats(quickest[0], winner, seconds, 'takes')}"
        if not is_tie(peaks[smallest], peaks[winner]):
            if window:
                times = window / peaks[winner]
                yield f"your input is some {times:,.0f} times this size, and fills the window"
            yield f"the largest request matters more: {_beats(smallest, winner, peaks, 'needs')}"
        yield "your own input is unlike this one"

    def _bests(self) -> Iterator[str]:
        for label, figure, unit in (
            ("Quickest", "seconds", " s"),
            ("Smallest peak", "peak", " tokens"),
        ):
            values = self._values(figure)
            if len(values) > 1:
                first = leaders(values)
                who = (
                    "all tie"
                    if len(first) == len(values)
                    else listed(first) + " tie" * (len(first) > 1)
                )
                yield f"{label}: {who} ({FIGURES[figure].form.format(min(values.values()))}{unit})."

    def _turning_points(self) -> Iterator[str]:
        runs = {p: self.comparison.trials[p][0].json for p in self.comparison.trials}
        # A wrong pattern's turns are counted too, but it cannot be the cheapest.
        totals = {
            p: list(accumulate(FIGURES[self.plain].of(turn) or 0 for turn in runs[p]["turns"]))
            for p in self.costs
            if "turns" in runs[p]
        }
        if len(totals) < 2:
            return
        changes: list[tuple[int, str]] = []
        for number, so_far in enumerate(zip(*totals.values(), strict=True), 1):
            first = leaders(dict(zip(totals, so_far, strict=True)))
            if not changes or changes[-1][1] not in first:
                changes.append((number, first[0]))
        if len(changes) == 1:
            yield f"Counted up to any turn, {named(changes[0][1])} is cheapest or ties."
        else:
            later = "; ".join(f"from turn {number}, {named(p)}" for number, p in changes[1:])
            yield f"Cheapest so far: at first {named(changes[0][1])}; {later}."


def _beats(pattern: str, winner: str, values: dict[str, float], verb: str = "costs") -> str:
    return f"{named(pattern)} {verb} {against(values[pattern], values[winner])}"


def _discretion(comparison: Comparison) -> Iterator[str]:
    """Facts that stay with their agents only because a colleague chose not to repeat them."""
    at_risk: dict[tuple[str, str], list[str]] = {}
    if comparison.settings.hand_over == "needed":
        for pattern in (p for p in comparison.good if p in comparison.other_end):
            for leak in comparison.other_end[pattern].run.leaks:
                at_risk.setdefault(leak, []).append(pattern)
    for (fact, agent), patterns in at_risk.items():
        where = f"In {listed(patterns)}, only a colleague's discretion"
        yield f"{where} keeps the {fact} from the {agent}. {CURE}"


def _problems(comparison: Comparison) -> Iterator[str]:
    problems: dict[str, dict[str, None]] = {}
    for run in (trial.json for trial in comparison.all):
        waiting = comparison.job.question(run["pending"]) if "pending" in run else None
        if problem := run.get("why") or run.get("error") or waiting:
            problems.setdefault(problem, {})[run["pattern"]] = None
    yield from (f"{', '.join(names)}: {problem}" for problem, names in problems.items())
