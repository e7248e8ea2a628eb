"""What the figures advise, and what would change that: for one case, or for all of a task's."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import accumulate

from ..catalog import ONE_AGENT
from . import as_it_ran
from .comparison import INFORMED_LEAD, Comparison, Trial
from .cost import CLOSE, OUTPUT_WEIGHT, recounted
from .counting import ANTHROPIC, OPENAI, Counting
from .prices import Prices
from .ranking import against, is_tie, leaders, listed
from .summary import FIGURES, Json, passed

_ASSUMING = {
    INFORMED_LEAD: "whoever answers the user needs the roles' prompts",
    "everything": "agents pass on whole tool results",
    "typical": "agents write reports of the usual length",
    "needed": "agents pass on only the values that are needed",
}
CURE = "To be sure, give RULES a Hide for it, or give the report a type that has no room for it."


@dataclass(frozen=True)
class Verdict:
    advice: str
    """What to use, why, and the thing most likely to change that."""
    cautions: list[str]
    """What went wrong, and what else whoever takes the advice must know."""
    details: list[str] = field(default_factory=list)
    limits: list[str] = field(default_factory=list)
    """The other things that would change the advice."""
    winner: str | None = None
    runner_up: str | None = None

    @property
    def notes(self) -> list[str]:
        return [*self.limits, *self.cautions, *self.details]

    def json(self) -> Json:
        return {key: getattr(self, key) for key in ("advice", "notes", "winner", "runner_up")}


def verdict(*cases: Comparison) -> Verdict:
    """Of several cases: a pattern that is wrong on any is out, and the costs are weighted."""
    said = _verdict(cases)
    leaks = () if said.winner else as_it_ran.leaks(cases)
    return replace(said, advice=" ".join([*as_it_ran.warnings(cases), said.advice, *leaks]))


def _verdict(cases: Sequence[Comparison]) -> Verdict:
    first, problems = cases[0], list(_problems(cases))
    good = [pattern for pattern in first.good if all(pattern in case.good for case in cases)]
    if any(
        "provider_failed" in t.json and not c.counted(t.run.pattern) for c in cases for t in c.all
    ):
        return Verdict("No advice: the provider failed, which says nothing of a pattern.", problems)
    if not good:
        how = "was right on every case" if cases[1:] else "did the job every time"
        advice = " ".join([f"No advice: no pattern {how}.", *_hiding(cases, None)])
        advice = " ".join([advice, *(said for said, _ in _with_each(cases))])
        return Verdict(advice, problems)
    produced = []
    for case in cases:
        results = [case.counted(pattern)[0]["result"] for pattern in good]
        made = list(dict.fromkeys(filter(None, map(case.job.produced, results))))
        if all(map(case.job.is_empty, results)):
            return Verdict(f"{made[0]}. No advice: there was no work to compare.", problems)
        if len(made) > 1:
            pairs = zip(good, map(case.job.produced, results), strict=True)
            each = "; ".join(f"{pattern}: {result}" for pattern, result in pairs)
            advice = "No advice: the patterns produced different results."
            return Verdict(advice, [f"{each}.", *problems])
        produced += [f"Produced: {result}." for result in made if not cases[1:]]
    if len(first.trials) == 1:
        advice = f"{good[0]} did the job. Run others to compare."
        return Verdict(advice, [*_discretion(cases, good)], produced)
    return _Advisor(cases, good).verdict(produced, problems)


def overall(comparisons: Sequence[Comparison]) -> Verdict | None:
    """The one verdict on a task. None unless these are cases of one, each run once."""
    jobs = [comparison.job for comparison in comparisons]
    is_one_task = len({job.scenario for job in jobs}) == 1 and jobs[0].weights
    return (
        verdict(*comparisons) if is_one_task and len({j.case for j in jobs}) == len(jobs) else None
    )


def across(cases: Sequence[Comparison], pattern: str, figure: str) -> float:
    """The largest peak, or the weighted mean of any other figure."""
    if figure == "peak":
        return max(case.typical(pattern, figure) or 0 for case in cases)
    return weighted(cases, lambda case: case.typical(pattern, figure))


def weighted(cases: Sequence[Comparison], figure: Callable[[Comparison], float | None]) -> float:
    weights = [case.job.weights.get(case.job.case, 1) for case in cases]
    weights = weights if any(weights) else [1] * len(cases)
    return sum(w * (figure(c) or 0) for w, c in zip(weights, cases, strict=True)) / sum(weights)


class _Advisor:
    def __init__(self, cases: Sequence[Comparison], good: list[str]) -> None:
        self.cases, self.good = cases, good
        self.job, self.is_offline = cases[0].job, cases[0].settings.is_offline
        self.prices = cases[0].prices
        self.plain, self.cached = _figures_for(cases, good)
        self.costs = self._values(self.plain)
        self.winner, *self.tied = leaders(self.costs)
        others = {p: value for p, value in self.costs.items() if p != self.winner}
        self.runners_up = sorted(leaders(others), key=others.__getitem__) if others else []
        self.runner_up = next(iter(self.runners_up), None)

    def verdict(self, produced: list[str], problems: list[str]) -> Verdict:
        safer = list(_hiding(self.cases, self.winner))
        flips = [*self._flips(), *_hiding(self.cases, self.winner, with_other_caching=True)]
        each = list(_with_each(self.cases))
        cheaper = [said for said, cost in each if cost < self.costs[self.winner]]
        limits = [*safer, *cheaper, *flips] or list(self._doubts())[:1]
        found = list(as_it_ran.findings(self.cases, self.winner))
        advice = [f"Use {self.winner}.", self._reason(), *found, *limits[:1]]
        if as_it_ran.KEEP in found:
            advice, limits = [*found[found.index(as_it_ran.KEEP) :], *safer], []
        caveats = (c for case in self.cases for c in case.job.caveats(self.winner))
        cautions = [
            *(said for said, _ in each if said not in cheaper),
            *problems,
            *dict.fromkeys(t.json["remark"] for t in self.cases[0].all if "remark" in t.json),
            *(dict.fromkeys(caveats) if self.is_offline else ()),
            *self._left_out(),
            *self._on_counting(),
        ]
        details = [
            *produced,
            *self._weights(),
            *self._bests(),
            *self._turning_points(),
            *_discretion(self.cases, self.good),
        ]
        return Verdict(" ".join(advice), cautions, details, limits[1:], self.winner, self.runner_up)

    def _values(self, figure: str) -> dict[str, float]:
        return {pattern: across(self.cases, pattern, figure) for pattern in self.good}

    def _by(self, way: Counting) -> dict[str, float]:
        def cost(case: Comparison, pattern: str) -> float:
            charges = recounted(case.trials[pattern][0].run.charges, lambda agent: way)
            return sum(charge.input + OUTPUT_WEIGHT * charge.output for charge in charges)

        return {p: weighted(self.cases, partial(cost, pattern=p)) for p in self.good}

    def _left_out(self) -> Iterator[str]:
        weights, ran = self.job.weights, [case.job.case for case in self.cases]
        if left_out := [name for name in weights if name not in ran]:
            yield f"This is for {listed(ran)} alone. The task also has {listed(left_out[:5])}."

    def _weights(self) -> Iterator[str]:
        weights, ran = self.job.weights, [case.job.case for case in self.cases]
        if ran[1:] and (total := sum(weights[name] for name in ran)):
            shares = ", ".join(f"{name} {weights[name] / total:.0%}" for name in ran)
            is_even = len({weights[name] for name in ran}) == 1
            how = "the cases count equally. WEIGHTS changes that" if is_even else shares
            yield f"A cost is the mean for one case: {how}."

    def _on_counting(self) -> Iterator[str]:
        if self.is_offline and (unmeasured := self.prices.unmeasured):
            yield (
                f"We have not measured how {listed(unmeasured)} counts tokens, so they are taken "
                "as four characters each. The bill can be half as much again."
            )
        if self.is_offline and self.prices.always_cache:
            yield "That provider caches by itself, so the advice goes by the cost with caching."

    def _reason(self) -> str:
        own = "$" * ("USD" in self.plain) + FIGURES[self.plain].form.format(self.costs[self.winner])
        if not self.runner_up:
            return "No other pattern did the job" + (" on every case." if self.cases[1:] else ".")
        if ONE_AGENT in self.cases[0].trials and ONE_AGENT not in self.costs:
            run = next(t.run for c in self.cases for t in c.trials[ONE_AGENT] if not passed(t.json))
            does = "fits the model's window" if run.overflowed else "does the job"
            for fact, _ in list(run.leaks)[:1]:
                does = f"keeps the {fact} from the {listed(self.job.kept_from(fact))}"
            tie = f", tied with {listed(self.tied)}" * bool(self.tied)
            return f"It is the cheapest pattern that {does} ({own}){tie}."
        if self.tied:
            simpler = ", and is simpler" * (self.winner in self.job.bundled_patterns)
            return f"It ties with {listed(self.tied)} on cost ({own}){simpler}."
        more = against(self.costs[self.runner_up], self.costs[self.winner])
        verb = "cost" if self.runners_up[1:] else "costs"
        return f"It costs least ({own}), and {listed(self.runners_up)} {verb} {more}."

    def _flips(self) -> Iterator[str]:
        """The other ends of our assumptions, where they change the winner. The gravest first."""
        winner, cached = self.winner, self._values(self.cached)
        ends = [name for name in _ASSUMING if any(name in case.ends for case in self.cases)]
        for end in sorted(ends, key=lambda end: winner in self._costs_under(end)):
            if change := self._under(end):
                fix = " Say what it must know in INSTRUCTIONS." * (end == INFORMED_LEAD)
                yield f"If {_ASSUMING[end]}, {change}.{fix}"
        rival = self.runner_up if self.is_offline and not self.tied else None
        if rival and is_tie(self.costs[rival], self.costs[winner], CLOSE):
            yield f"Two runs of a real model often differ by more than that, so try {rival} too."
        if winner not in (first := leaders(cached)):
            yield f"{_other_caching(self.prices)}, {_beats(first[0], winner, cached)}."
        elif first[0] != winner:
            yield f"{_other_caching(self.prices)}, {first[0]} ties, and is simpler."
        is_close = self.runner_up and is_tie(self.costs[self.runner_up], self.costs[winner], 1)
        for way in (OPENAI, ANTHROPIC) if is_close and self.is_offline else ():
            if not self.prices.given and winner not in (first := leaders(costs := self._by(way))):
                yield f"As {way.provider} counts tokens, {_beats(first[0], winner, costs)}."
        window, peak = self.cases[0].trials[winner][0].run.window, self._values("peak")[winner]
        if window and peak > window:
            yield "As that provider counts, its largest request would not fit the window."

    def _costs_under(self, end: str) -> dict[str, float]:
        """Of the patterns that do the job there."""

        def cost(pattern: str) -> float:
            return weighted(
                self.cases, lambda c: FIGURES[self.plain].of(c.under(end, pattern).json)
            )

        # A pattern that was wrong stays out of an end that asks less of it.
        rivals = self.good if end == "needed" else self.cases[0].trials
        return {p: cost(p) for p in rivals if all(passed(c.under(end, p).json) for c in self.cases)}

    def _under(self, end: str) -> str | None:
        if self.winner not in (costs := self._costs_under(end)):
            runs = (case.under(end, self.winner).run for case in self.cases)
            fact, agent = next((leak for run in runs for leak in run.leaks), ("", ""))
            harm = f"the {agent} sees the {fact}" if fact else "it does not do the job"
            if costs:
                return f"{harm}. {leaders(costs)[0]} is safe from that"
            tools = self.job.can_hide(fact) if fact else None
            return harm + (f", so hide it in {listed(tools)}" if tools else " in every pattern")
        if self.winner not in (first := leaders(costs)):
            return _beats(first[0], self.winner, costs)
        return f"{first[0]} ties, and is simpler" if first[0] != self.winner else None

    def _doubts(self) -> Iterator[str]:
        """What else could matter more than cost, the likeliest first."""
        winner, seconds, peaks = self.winner, self._values("seconds"), self._values("peak")
        window, smallest = self.cases[0].trials[winner][0].run.window, leaders(peaks)[0]
        if window and peaks[winner] > window / 2:
            yield f"It fills {peaks[winner] / window:.0%} of the window already."
        if winner not in (quickest := leaders(seconds)):
            yield f"If time matters more, {_beats(quickest[0], winner, seconds, 'takes')}."
        if not is_tie(peaks[smallest], peaks[winner]):
            if window:
                yield f"About {window / peaks[winner]:,.0f} times this input would fill its window."
            yield f"If the peak matters more, {_beats(smallest, winner, peaks, 'needs')}."

    def _bests(self) -> Iterator[str]:
        measures = ("Quickest", "seconds", " s"), ("Smallest peak", "peak", " tokens")
        for label, figure, unit in measures if self.good[1:] else ():
            first = leaders(values := self._values(figure))
            who = (
                "all tie"
                if len(first) == len(values)
                else listed(first) + " tie" * (len(first) > 1)
            )
            yield f"{label}: {who} ({FIGURES[figure].form.format(min(values.values()))}{unit})."

    def _turning_points(self) -> Iterator[str]:
        changes = [] if self.cases[1:] else cheapest_so_far(self.cases[0], self.plain)
        if later := "; ".join(f"from turn {number}, {p}" for number, p in changes[1:]):
            yield f"Cheapest so far: at first {changes[0][1]}; {later}."
        elif changes:
            yield "A shorter conversation does not change this."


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


def _figures_for(cases: Sequence[Comparison], patterns: Sequence[str]) -> tuple[str, str]:
    """The cost that the advice goes by, and the one with caching the other way."""
    if not all(case.typical(pattern, "USD") for case in cases for pattern in patterns):
        return "cost", "cached"
    is_automatic = cases[0].prices.always_cache and cases[0].settings.is_offline
    return ("USD cached", "USD") if is_automatic else ("USD", "USD cached")


def _other_caching(prices: Prices) -> str:
    return "If the cache misses" if prices.always_cache else "If you turn caching on"


def _beats(pattern: str, winner: str, values: Mapping[str, float], verb: str = "costs") -> str:
    return f"{pattern} {verb} {against(values[pattern], values[winner])}"


def _hiding(
    cases: Sequence[Comparison], winner: str | None, *, with_other_caching: bool = False
) -> Iterator[str]:
    """Who would win if the tools kept the secrets that no step has a use for."""
    runs = [trial.run for case in cases for trial in case.all]
    tools = {
        fact: [case.job.can_hide(fact) for case in cases] for run in runs for fact, _ in run.leaks
    }
    hidden = [fact for fact, where in tools.items() if None not in where]

    def would_pass(trial: Trial) -> bool:
        run = trial.run
        only_leaks = run.leaks and run.status == "completed" and not (run.mistake or run.harm)
        return passed(trial.json) or bool(only_leaks and all(f in hidden for f, _ in run.leaks))

    able = [p for p in cases[0].trials if all(would_pass(t) for c in cases for t in c.trials[p])]
    if not (hidden and able):
        return
    where = dict.fromkeys(tool for fact in hidden for some in tools[fact] for tool in some or ())
    hide = f"hide the {listed(hidden)} in {listed(list(where))}"
    figures = _figures_for(cases, able)
    plain, cached = ({p: across(cases, p, figure) for p in able} for figure in figures)
    if (first := leaders(plain)[0]) != winner and not with_other_caching:
        saving = f", which costs {against(plain[first], plain[winner])}" if winner else ""
        yield f"It is safer to {hide} and use {first}{saving}. The `rules` command shows how."
    elif (
        with_other_caching
        and first == winner
        and any(leaders(cached)[0] not in c.good for c in cases)
    ):
        change = _beats(leaders(cached)[0], winner, cached)
        yield f"{_other_caching(cases[0].prices)} and you {hide}, {change}."


def _with_each(cases: Sequence[Comparison]) -> Iterator[tuple[str, float]]:
    """What an `each` would change, and the cost with it, in the pattern where that is least."""
    role, trials = next((case.each for case in cases if case.each), ("", {}))

    def run_of(case: Comparison, pattern: str) -> Json:
        return (case.each[1] if case.each else {}).get(pattern, case.trials[pattern][0]).json

    able = [p for p in trials if all(passed(run_of(case, p)) for case in cases)]
    figure = FIGURES[_figures_for(cases, cases[0].good)[0] if cases[0].good else "cost"]
    costs = {p: weighted(cases, lambda c, p=p: figure.of(run_of(c, p))) for p in able}  # type: ignore[misc]
    for pattern in leaders(costs)[:1] if costs else ():
        peak = max(FIGURES["peak"].of(run_of(case, pattern)) for case in cases)
        cost = "$" * ("usd" in figure.path) + figure.form.format(costs[pattern])
        said = f"The {role} makes many like calls. Give it an `each`, and {pattern} costs {cost}"
        yield f"{said}, with a largest request of {peak:,}.", costs[pattern]


def _discretion(cases: Sequence[Comparison], good: Sequence[str]) -> Iterator[str]:
    """Facts that stay with their agents only because a colleague chose not to repeat them."""
    at_risk: dict[tuple[str, str], dict[str, None]] = {}
    for ends in (case.ends.get("everything", {}) for case in cases):
        for pattern in (pattern for pattern in good if pattern in ends):
            for leak in ends[pattern].run.leaks:
                at_risk.setdefault(leak, {})[pattern] = None
    for (fact, agent), patterns in at_risk.items():
        where = listed(list(patterns))
        yield f"In {where}, the {agent} will see the {fact} if a colleague repeats it. {CURE}"


def _problems(cases: Sequence[Comparison]) -> Iterator[str]:
    """Each once, with its patterns. It names its cases unless it is in all of them."""
    found: dict[str, dict[str, dict[str, None]]] = {}
    for case in cases:
        for run in (trial.json for trial in case.all):
            waiting = case.job.question(run["pending"]) if "pending" in run else None
            if problem := run.get("why") or run.get("error") or waiting:
                found.setdefault(problem, {}).setdefault(run["pattern"], {})[case.job.case] = None
    for problem, patterns in found.items():
        names = list(dict.fromkeys(name for names in patterns.values() for name in names))
        where = f", on {listed(names)}" if len(names) < len(cases) else ""
        yield f"{', '.join(patterns)}{where}: {problem}"
