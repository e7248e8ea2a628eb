"""What the figures advise, and what would change that: for one case, or for all of a task's."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial

from ..billing.counting import ANTHROPIC, OPENAI, Counting
from ..catalog import ONE_AGENT
from . import as_it_ran
from .across import across, cheapest, cheapest_so_far, figures_for, weighted
from .comparison import INFORMED_LEAD, Comparison, Trial
from .cost import CLOSE, OUTPUT_WEIGHT, recounted
from .prices import Prices
from .ranking import against, is_tie, leaders, listed
from .secrets import HIDE, Secrets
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
    secrets = Secrets(cases)
    sure = [p for p in good if not secrets.could_cross(p)]
    once_hidden = [
        pattern
        for pattern in first.trials
        if all(secrets.passes_once_hidden(t) for case in cases for t in case.trials[pattern])
    ]
    hides = bool(secrets.hideable and once_hidden and len(first.trials) > 1)
    hides = hides and cheapest(cases, once_hidden) not in sure
    if hides:
        good = once_hidden
        sure = [p for p in good if not any(secrets.warnings(p))]
    if not good:
        how = "was right on every case" if cases[1:] else "was correct every time"
        advice = " ".join([f"No advice: no pattern {how}.", *(s for s, _ in _with_each(cases))])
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
        advice = f"{good[0]} was correct. Run others to compare."
        return Verdict(advice, [*_discretion(cases, good)], produced)
    return _Advisor(cases, sure or good, secrets, hides).verdict(produced, problems)


def overall(comparisons: Sequence[Comparison]) -> Verdict | None:
    """The one verdict on a task. None unless these are cases of one, each run once."""
    jobs = [comparison.job for comparison in comparisons]
    is_one_task = len({job.scenario for job in jobs}) == 1 and jobs[0].weights
    return (
        verdict(*comparisons) if is_one_task and len({j.case for j in jobs}) == len(jobs) else None
    )


class _Advisor:
    """With `hides`, the advice is to hide the facts first, and so their leaks do not count."""

    def __init__(
        self, cases: Sequence[Comparison], good: list[str], secrets: Secrets, hides: bool
    ) -> None:
        self.cases, self.good, self.secrets, self.hides = cases, good, secrets, hides
        self.job, self.is_offline = cases[0].job, cases[0].settings.is_offline
        self.prices = cases[0].prices
        self.plain, self.cached = figures_for(cases, good)
        self.costs = self._values(self.plain)
        rivals = dict(self.costs)
        if is_tie(rivals.get("a2a", 0), rivals.get("agents-as-tools", -1), 0.01):
            del rivals["a2a"]  # It is the same pattern, over HTTP.
        self.winner, *self.tied = leaders(rivals)
        del rivals[self.winner]
        self.runner_up = min(rivals, key=rivals.__getitem__, default=None)

    def _passes(self, trial: Trial) -> bool:
        return self.secrets.passes_once_hidden(trial) if self.hides else passed(trial.json)

    def verdict(self, produced: list[str], problems: list[str]) -> Verdict:
        hide = [f"{HIDE} {self.secrets.hiding}, as an agent may repeat what it sees."]
        safer = [*(hide if self.hides else ()), *self.secrets.warnings(self.winner)]
        flips = [said for _, said in sorted(self._flips(), key=lambda flip: flip[0])]
        each = list(_with_each(self.cases))
        cheaper = [said for said, cost in each if cost < self.costs[self.winner]]
        limits = [*cheaper, *flips] or list(self._doubts())[:1]
        found = list(as_it_ran.findings(self.cases, self.winner))
        use = f"Then use {self.winner}." if safer else f"Use {self.winner}."
        advice = [*safer, use, self._reason(), *self._on_the_dear_model(), *found, *limits[:1]]
        if as_it_ran.KEEP in found:
            advice, limits = [*safer, *found[found.index(as_it_ran.KEEP) :]], []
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
            *(() if self.hides else _discretion(self.cases, self.cases[0].good)),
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

    def _on_the_dear_model(self) -> Iterator[str]:
        runs = [case.trials[self.winner][0].run for case in self.cases]
        used = {self.prices.tariff(c.agent, run.settings).spec for run in runs for c in run.charges}
        if (dearest := self.prices.dearest) and dearest not in used:
            yield f"It never uses {dearest}, so check that the cheaper model can do its work."

    def _reason(self) -> str:
        def written(pattern: str) -> str:
            return "$" * ("USD" in self.plain) + FIGURES[self.plain].form.format(
                self.costs[pattern]
            )

        own, among = written(self.winner), ""
        if not self.runner_up:
            others = (
                "Only a2a, which is the same over HTTP, also"
                if self.good[1:]
                else "No other pattern"
            )
            return f"{others} {self._does()}" + (" on every case." if self.cases[1:] else ".")
        if ONE_AGENT in self.cases[0].trials and ONE_AGENT not in self.costs:
            among = self._does()
        if self.tied:
            rival = min(self.tied, key=self.costs.__getitem__)
            simpler = ", and is simpler" if self.winner in self.job.bundled_patterns else ""
            tie = f"ties with {rival} on cost ({own} against {written(rival)}){simpler}."
            return f"It {among}. It {tie}" if among else f"It {tie}"
        if among:
            return f"It is the cheapest pattern that {among} ({own})."
        more = against(self.costs[self.runner_up], self.costs[self.winner])
        return f"It costs least ({own}), and {self.runner_up} costs {more}."

    def _does(self) -> str:
        """What one agent fails at."""
        trials = (t for case in self.cases for t in case.trials.get(ONE_AGENT, ()))
        if not (run := next((t.run for t in trials if not self._passes(t)), None)):
            return "is correct"
        for fact in (f for f, _ in run.leaks if not (self.hides and f in self.secrets.hideable)):
            roles = listed(self.job.kept_from(fact))
            if fact in self.secrets.could_cross(self.winner):
                return f"does not itself show the {fact} to the {roles}"
            return f"keeps the {fact} from the {roles}"
        return "fits the model's window" if run.overflowed else "is correct"

    def _flips(self) -> Iterator[tuple[float, str]]:
        """The other ends of our assumptions, where they change the winner. Each has the share of
        the winner's cost that is then left, so the gravest has the least."""
        winner = self.winner
        for end in (name for name in _ASSUMING if any(name in c.ends for c in self.cases)):
            fix = " Say what it must know in INSTRUCTIONS." if end == INFORMED_LEAD else ""
            if winner not in (costs := self._costs_under(end)):
                yield 0, f"If {_ASSUMING[end]}, {self._failure_under(end, costs)}.{fix}"
            else:
                yield from self._changes(f"If {_ASSUMING[end]}", costs, fix)
        yield from self._changes(_other_caching(self.prices), self._values(self.cached))
        rival = self.runner_up if self.is_offline else None
        if rival and not self.tied and is_tie(self.costs[rival], self.costs[winner], CLOSE):
            yield 1, f"Two runs of a real model often differ by more than that, so try {rival} too."
        if rival and is_tie(self.costs[rival], self.costs[winner], 1) and not self.prices.given:
            for way in (OPENAI, ANTHROPIC):
                if winner not in leaders(costs := self._by(way)):
                    yield from self._changes(f"As {way.provider} counts tokens", costs)
        window, peak = self.cases[0].trials[winner][0].run.window, self._values("peak")[winner]
        if window and peak > window:
            yield 0, "As that provider counts, its largest request would not fit the window."

    def _changes(
        self, given: str, costs: Mapping[str, float], fix: str = ""
    ) -> Iterator[tuple[float, str]]:
        if self.winner not in (first := leaders(costs)):
            share = costs[first[0]] / costs[self.winner]
            yield share, f"{given}, {_beats(first[0], self.winner, costs)}.{fix}"
        elif first[0] != self.winner:
            yield 1, f"{given}, {first[0]} ties, and is simpler.{fix}"

    def _costs_under(self, end: str) -> dict[str, float]:
        """Of the patterns that are correct there."""

        def cost(pattern: str) -> float:
            return weighted(
                self.cases, lambda c: FIGURES[self.plain].of(c.under(end, pattern).json)
            )

        # A pattern that was wrong stays out of an end that asks less of it.
        rivals = self.good if end == "needed" else self.cases[0].trials
        return {
            p: cost(p) for p in rivals if all(self._passes(c.under(end, p)) for c in self.cases)
        }

    def _failure_under(self, end: str, others: Mapping[str, float]) -> str:
        runs = (case.under(end, self.winner).run for case in self.cases)
        fact, agent = next((leak for run in runs for leak in run.leaks), ("", ""))
        if not others:
            return (
                f"the {agent} sees the {fact} in every pattern" if fact else "no pattern is correct"
            )
        harm = f"the {agent} sees the {fact}" if fact else "it is not correct"
        return f"{harm}. {leaders(others)[0]} is safe from that"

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


def _other_caching(prices: Prices) -> str:
    return "If the cache misses" if prices.always_cache else "If you turn caching on"


def _beats(pattern: str, winner: str, values: Mapping[str, float], verb: str = "costs") -> str:
    return f"{pattern} {verb} {against(values[pattern], values[winner])}"


def _with_each(cases: Sequence[Comparison]) -> Iterator[tuple[str, float]]:
    """What an `each` would change, and the cost with it, in the pattern where that is least."""
    role, trials = next((case.each for case in cases if case.each), ("", {}))

    def run_of(case: Comparison, pattern: str) -> Json:
        return (case.each[1] if case.each else {}).get(pattern, case.trials[pattern][0]).json

    able = [p for p in trials if all(passed(run_of(case, p)) for case in cases)]
    figure = FIGURES[figures_for(cases, cases[0].good)[0] if cases[0].good else "cost"]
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
