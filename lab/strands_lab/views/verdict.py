"""Puts a decision into words."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace

from ..analysis.across import Cost
from ..analysis.comparison import Comparison
from ..analysis.cost import CLOSE
from ..analysis.ranking import against, is_tie, leaders, listed
from ..analysis.summary import FIGURES, Json
from ..analysis.verdict import Decision
from ..analysis.verdict.against_the_run import Outcome
from ..analysis.verdict.alternatives import Alternative, Assumption
from ..analysis.verdict.choice import Choice, NoAdvice, correct_in, products
from ..analysis.verdict.reasons import MUCH_SLOWER, Reasons, SingleAgentFailure
from ..analysis.verdict.secrets import Secrets
from . import against_the_run
from .breakdown import amount, name_of

_CONDITIONS = {
    Assumption.INFORMED_LEAD: "If the agent that answers the user needs the roles' prompts",
    Assumption.WHOLE_RESULTS: "If agents pass on whole tool results",
    Assumption.USUAL_REPORTS: "If agents write reports of the usual length",
    Assumption.ONLY_VALUES: "If agents pass on only the values that are needed",
    Assumption.PAUSES: "If the cache expires between turns",
    Assumption.NO_CACHING: "Without caching",
    Assumption.PRICE: "At another model's prices",
}
_HOW_TO_PREVENT_A_LEAK = (
    "add a Hide rule for it to RULES, or have the agent that sees it report in structured "
    "output with no free text."
)


@dataclass(frozen=True)
class Verdict:
    decision: Decision
    paragraphs: list[str]
    """Which pattern to use, why, and what is most likely to change that advice."""
    cautions: list[str]
    """What went wrong in the runs, and anything else that the user must know before acting."""
    details: list[str] = field(default_factory=list)
    limits: list[str] = field(default_factory=list)
    """The other things that would change the advice."""

    @property
    def advice(self) -> str:
        return " ".join(self.paragraphs)

    @property
    def notes(self) -> list[str]:
        return [*self.limits, *self.cautions, *self.details]

    def json(self) -> Json:
        choice, compared = self.decision.choice, self.decision.against_the_run
        return {
            "advice": self.advice,
            "notes": self.notes,
            "winner": choice and choice.winner,
            "runner_up": choice and choice.runner_up,
            "cost": choice and _rounded(choice.cost),
            "caching": bool(choice and choice.cost.must_ask_for_caching),
            "alternatives": list(map(_alternative_json, self.decision.alternatives)),
            **({"keep_your_wiring": compared.keeps_the_wiring} if compared else {}),
        }


def worded(decision: Decision) -> Verdict:
    verdict = _verdict_of(decision)
    runs = (tried.json for case in decision.cases for tried in case.all)
    caveats = dict.fromkeys(caveat for run in runs for caveat in run.get("caveats", ()))
    return replace(verdict, cautions=[*caveats, *verdict.cautions])


def _verdict_of(decision: Decision) -> Verdict:
    if decision.choice and decision.reasons:
        return _AdviceWriter(decision, decision.choice, decision.reasons).verdict()
    said, cautions, details = _no_advice(decision)
    advice = _paragraphs(
        against_the_run.warnings(decision), [said, *against_the_run.leaks(decision)]
    )
    return Verdict(decision, advice, [*cautions, *_problems(decision)], details)


def _paragraphs(*sentences: Iterable[str]) -> list[str]:
    return list(filter(None, map(" ".join, sentences)))


def _no_advice(decision: Decision) -> tuple[str, list[str], list[str]]:
    """Return the advice, the cautions and the details."""
    cases, good = decision.cases, correct_in(decision.cases)
    made = [products(case, good) for case in cases]
    match decision.outcome:
        case NoAdvice.PROVIDER_FAILED:
            return "No advice: the provider failed, which says nothing about the patterns.", [], []
        case NoAdvice.NO_WORK:
            first = "".join(f"{result}. " for result in list(made[0].values())[:1])
            return f"{first}No advice: there was no work to compare.", [], []
        case NoAdvice.RESULTS_DIFFER:
            differing = max(made, key=lambda one: len(set(one.values())))
            each = "; ".join(f"{pattern}: {result}" for pattern, result in differing.items())
            return "No advice: the patterns produced different results.", [f"{each}."], []
        case NoAdvice.ONE_PATTERN:
            advice = f"{good[0]} was correct. Run other patterns too, to compare them."
            return advice, list(_risks(Secrets(cases), good)), _produced(cases, good[0])
    how = "was correct on every case" if cases[1:] else "was correct every time"
    return " ".join([f"No advice: no pattern {how}.", *_with_each(decision)]), [], []


class _AdviceWriter:
    def __init__(self, decision: Decision, choice: Choice, reasons: Reasons) -> None:
        self.decision, self.choice, self.reasons = decision, choice, reasons
        self.cases, self.winner = decision.cases, choice.winner
        self.job, self.prices = self.cases[0].job, self.cases[0].prices
        self.is_offline = self.cases[0].settings.is_offline

    def verdict(self) -> Verdict:
        decision, choice, each = self.decision, self.choice, self.decision.with_each
        is_cheaper_with_each = bool(each and each.cost.amount < choice.cost.amount)
        limits = [
            *(_with_each(decision) if is_cheaper_with_each else ()),
            *self._what_would_change_it(),
        ]
        limits = limits or list(self._trade_offs())[:1]
        compared, safer = decision.against_the_run, list(self._on_secrets())
        on_the_run = [*against_the_run.leaks(decision), *against_the_run.saving(decision)]
        if compared and compared.keeps_the_wiring:
            advice = [[*safer, against_the_run.KEEP, *on_the_run]]
        else:
            # If the user already runs this pattern, the findings say whether to turn caching on.
            is_theirs = compared and compared.outcome is Outcome.SAME_PATTERN
            use = (
                f"{'Then use' if safer else 'Use'} {self.winner if is_theirs else _named(choice)}."
            )
            first, rest = [*safer, use, *self._why(), *self._on_time()], [*on_the_run, *limits[:1]]
            advice = [first, rest] if on_the_run else [first + rest]
            limits = limits[1:]
        cautions = [
            *(() if is_cheaper_with_each else _with_each(decision)),
            *_problems(decision),
            *against_the_run.cautions(decision),
            *self._on_the_simulation(),
        ]
        details = [
            *_produced(self.cases, self.winner),
            *self._weights(),
            *self._quickest_and_smallest(),
            *self._turning_points(),
            *(() if choice.hides else _risks(choice.secrets, self.cases[0].good)),
        ]
        paragraphs = _paragraphs(against_the_run.warnings(decision), *advice)
        return Verdict(decision, paragraphs, cautions, details, limits)

    def _on_secrets(self) -> Iterator[str]:
        secrets = self.choice.secrets
        if self.choice.hides:
            facts = listed(list(secrets.hideable))
            tools = listed(list(dict.fromkeys(t for own in secrets.hideable.values() for t in own)))
            yield (
                f"Hide the {facts} in the results of {tools}, because an agent may repeat what "
                "it sees."
            )
        for fact in self.choice.at_risk:
            roles = listed(secrets.kept_from[fact])
            yield (
                f"No pattern is sure to keep the {fact} from the {roles}. An agent that sees it "
                "may repeat it, unless that agent reports in structured output with no free "
                "text."
            )

    def _why(self) -> Iterator[str]:
        choice, own, does = self.choice, _amount(self.choice.cost), self._what_others_fail_at()
        if not choice.runner_up:
            has_a_twin = len(choice.costs) > 1
            others = (
                "Only a2a, which is the same pattern over HTTP, also"
                if has_a_twin
                else "No other pattern"
            )
            yield f"{others} {does or 'is correct'}{' on every case' if self.cases[1:] else ''}."
        elif choice.tied:
            rival = min(choice.tied, key=lambda pattern: choice.costs[pattern].amount)
            simpler = ", and is simpler" if self.winner in self.job.bundled_patterns else ""
            yield from [f"It {does}."] if does else []
            both = f"{own} against {_amount(choice.costs[rival])}"
            yield f"It ties with {rival} on cost ({both}){simpler}."
        else:
            more = against(choice.costs[choice.runner_up].amount, choice.cost.amount)
            least = f"is the cheapest pattern that {does}" if does else "costs least"
            yield f"It {least} ({own}), and {choice.runner_up} costs {more}."
        if saves := self.reasons.saves_on:
            lower, higher = (amount(v, choice.cost.in_dollars) for v in (saves.lower, saves.higher))
            yield (
                f"It wins mainly because it spends less on {name_of(saves.part)} "
                f"({lower} against {higher})."
            )
        if model := self.reasons.unused_model:
            yield (
                f"It never uses {model}, so check that the cheaper model can do that model's work."
            )

    def _what_others_fail_at(self) -> str:
        if self.choice.set_aside:
            fact = self.choice.risked_by(self.choice.set_aside[0])[0]
            return f"is sure to keep the {fact} from the {listed(self.job.facts.kept_from(fact))}"
        match self.reasons.fault_of_one_agent:
            case SingleAgentFailure.LEAKS:
                fact = self.reasons.leaked_fact
                roles = listed(self.job.facts.kept_from(fact))
                if fact in self.choice.at_risk:
                    return f"does not itself show the {fact} to the {roles}"
                return f"keeps the {fact} from the {roles}"
            case SingleAgentFailure.OVERFLOWS:
                return "fits the model's context window"
            case SingleAgentFailure.IS_WRONG:
                return "is correct"
        return ""

    def _on_time(self) -> Iterator[str]:
        seconds, rival = self.reasons.seconds, self.choice.runner_up
        own, quickest = seconds[self.winner], min(seconds, key=seconds.__getitem__)
        if own >= MUCH_SLOWER * seconds[quickest] > 0:
            yield f"But it takes {_longer(own, seconds[quickest], quickest)}."
        elif rival and seconds[rival] >= MUCH_SLOWER * own > 0:
            yield f"It is also quicker: {rival} takes {_longer(seconds[rival], own, '')}."

    def _what_would_change_it(self) -> Iterator[str]:
        """Yield what would change the advice, the likeliest to matter first."""
        choice, reasons = self.choice, self.reasons
        yield from (_alternative(one, choice) for one in self.decision.alternatives)
        is_said = any(one.assumption is Assumption.PAUSES for one in self.decision.alternatives)
        if not is_said and not is_tie(reasons.cost_with_pauses.amount, choice.cost.amount):
            cost = _amount(reasons.cost_with_pauses)
            yield (
                f"{_CONDITIONS[Assumption.PAUSES]}, {self.winner} still wins, at a cost of {cost}."
            )
        rival = choice.runner_up if self.is_offline and not choice.tied else None
        if rival and is_tie(choice.costs[rival].amount, choice.cost.amount, CLOSE):
            yield (
                f"The costs of {self.winner} and {rival} are within {CLOSE:.0%}. Two runs of a "
                f"real model often differ by more than that, so try {rival} too."
            )
        if reasons.window and reasons.peaks[self.winner] > reasons.window:
            yield (
                f"As that provider counts tokens, the largest request in {self.winner} would not "
                "fit the context window."
            )

    def _trade_offs(self) -> Iterator[str]:
        """Yield what else could matter more than cost, the likeliest first."""
        winner, window = self.winner, self.reasons.window
        seconds, peaks = self.reasons.seconds, self.reasons.peaks
        if window and peaks[winner] > window / 2:
            yield (
                f"Its largest request already fills {peaks[winner] / window:.0%} of the context "
                "window."
            )
        if winner not in (quickest := leaders(seconds)) and not any(self._on_time()):
            less = against(seconds[quickest[0]], seconds[winner])
            cost = against(self.choice.costs[quickest[0]].amount, self.choice.cost.amount)
            yield (
                f"If speed matters more than cost, {quickest[0]} takes {less} time and costs "
                f"{cost}."
            )
        smallest = leaders(peaks)[0]
        if not is_tie(peaks[smallest], peaks[winner]):
            if window and peaks[winner] > window / 100:
                times = window / peaks[winner]
                yield (
                    f"With about {times:,.0f} times as much input, {winner} would fill the "
                    "model's context window."
                )
            smaller = 1 - peaks[smallest] / peaks[winner]
            yield (
                f"If small requests matter more than cost, the largest request in {smallest} is "
                f"{smaller:.0%} smaller."
            )

    def _on_the_simulation(self) -> Iterator[str]:
        yield from dict.fromkeys(t.json["remark"] for t in self.cases[0].all if "remark" in t.json)
        weights, ran = self.job.weights, [case.job.case for case in self.cases]
        if self.is_offline:
            caveats = (c for case in self.cases for c in case.job.what_ifs.caveats(self.winner))
            yield from dict.fromkeys(caveats)
        if left_out := [name for name in weights if name not in ran]:
            yield (
                f"This advice covers only {listed(ran)}. The task's other cases include "
                f"{listed(left_out[:5])}."
            )
        if self.prices.are_the_runs_own:
            yield self._on_the_prices()
        if self.prices.given and not self.prices.recounts:
            yield (
                "Your run has no token counts from a provider, so every row counts four "
                "characters as one token."
            )
        elif self.is_offline and (unmeasured := self.prices.unmeasured):
            yield (
                f"We have not measured how {listed(unmeasured)} counts tokens, so we count four "
                "characters as one token. The real bill can be about 50% higher."
            )
        if self.is_offline and self.prices.always_cache:
            yield (
                "That provider caches prompts automatically, so the advice uses the cost with "
                "caching."
            )

    def _on_the_prices(self) -> str:
        model = self.prices.given[""]
        if set(self.prices.given.values()) == {model}:
            return f"The prices are those of your run's model, {model}."
        return (
            "Each role is priced at its own model. single, and any lead agent, is priced at "
            f"{model}."
        )

    def _weights(self) -> Iterator[str]:
        weights, ran = self.job.weights, [case.job.case for case in self.cases]
        if ran[1:] and (total := sum(weights[name] for name in ran)):
            shares = ", ".join(f"{name} {weights[name] / total:.0%}" for name in ran)
            is_even = len({weights[name] for name in ran}) == 1
            how = (
                "the cases count equally. Set WEIGHTS in the task file to change that"
                if is_even
                else shares
            )
            yield f"Each cost is an average over the cases: {how}."

    def _quickest_and_smallest(self) -> Iterator[str]:
        measures = (
            ("Quickest", self.reasons.seconds, FIGURES["seconds"].form + " s"),
            ("Smallest peak", self.reasons.peaks, FIGURES["peak"].form + " tokens"),
        )
        for label, values, form in measures if len(self.choice.costs) > 1 else ():
            first = leaders(values)
            who = "all" if len(first) == len(values) else listed(first)
            best = form.format(min(values.values()))
            yield f"{label}: {who}{' tie' if first[1:] else ''} ({best})."

    def _turning_points(self) -> Iterator[str]:
        changes = self.reasons.cheapest_so_far
        if later := "; ".join(f"from turn {number}, {p}" for number, p in changes[1:]):
            yield (
                f"Cheapest in total as the conversation goes on: at first {changes[0][1]}; {later}."
            )
        elif changes:
            yield "The same pattern is cheapest in a shorter conversation too."


def _amount(cost: Cost) -> str:
    return amount(cost.amount, cost.in_dollars)


def _rounded(cost: Cost) -> float:
    return round(cost.amount, 6) if cost.in_dollars else round(cost.amount)


def _named(choice: Choice) -> str:
    return (
        f"{choice.winner} with prompt caching"
        if choice.cost.must_ask_for_caching
        else choice.winner
    )


def _longer(seconds: float, than: float, other: str) -> str:
    whose = f" as {other}" if other else ""
    return f"{seconds / than:.1f} times as long{whose} ({seconds:,.1f} s against {than:,.1f})"


def _alternative(alternative: Alternative, first: Choice) -> str:
    condition, choice = _CONDITIONS[alternative.assumption], alternative.choice
    winner, use = first.winner, "use"
    if choice and choice.hides and not first.hides:
        use = f"hide the {listed(list(choice.secrets.hideable))} and use"
    condition += f" ({' '.join(alternative.options)})" if alternative.options else ""
    is_about_the_lead = alternative.assumption is Assumption.INFORMED_LEAD
    fix = (
        " Put what that agent must know in the task file's INSTRUCTIONS."
        if is_about_the_lead
        else ""
    )
    if choice and alternative.first_choice:
        figures = f"{_amount(choice.cost)}, against {_amount(alternative.first_choice)}"
        is_simpler = ", and is simpler" if is_tie(alternative.share, 1) else ""
        return (
            f"{condition}, {use} {_named(choice)}: it costs {figures} for {winner}{is_simpler}."
            + fix
        )
    if choice and first.hides and not choice.hides:
        cost = _amount(choice.cost)
        return f"{condition}, use {_named(choice)}: it costs {cost}, with nothing to hide.{fix}"
    fact, agent = alternative.leak or ("", "")
    harm = f"the {agent} sees the {fact} in {winner}" if fact else f"{winner} is not correct"
    instead = f"{use} {_named(choice)}" if choice else "we can advise no pattern"
    return f"{condition}, {harm}, and {'you should ' if choice else ''}{instead}.{fix}"


def _alternative_json(alternative: Alternative) -> Json:
    choice, first = alternative.choice, alternative.first_choice
    return {
        "assumption": alternative.assumption.name.lower(),
        "options": list(alternative.options),
        "winner": choice and choice.winner,
        "cost": choice and _rounded(choice.cost),
        "cost_of_the_first_choice": first and _rounded(first),
    }


def _with_each(decision: Decision) -> list[str]:
    if not (each := decision.with_each):
        return []
    return [
        (
            f"The {each.role} calls one tool for many items. If you give it an `each` (a new "
            f"agent for each item), {each.pattern} costs {_amount(each.cost)}, and its largest "
            f"request is {each.peak:,.0f} tokens."
        )
    ]


def _produced(cases: Sequence[Comparison], pattern: str) -> list[str]:
    result = products(cases[0], [pattern])[pattern]
    return [f"Produced: {result}."] if result and not cases[1:] else []


def _risks(secrets: Secrets, patterns: Sequence[str]) -> Iterator[str]:
    """Yield the facts that stay with their agents only if no agent repeats them."""
    for fact, roles in secrets.kept_from.items():
        if risky := [pattern for pattern in patterns if fact in secrets.could_leak(pattern)]:
            yield (
                f"In {listed(risky)}, the {listed(roles)} may see the {fact} if other agents "
                f"repeat it. To prevent that, {_HOW_TO_PREVENT_A_LEAK}"
            )


def _problems(decision: Decision) -> Iterator[str]:
    """Yield a line for each problem, naming its cases unless it is in all of them."""
    choice = decision.choice
    for problem in decision.problems:
        is_everywhere = len(problem.cases) == len(decision.cases)
        where = "" if is_everywhere else f", on {listed(problem.cases)}"
        is_fixed = choice and choice.hides and set(problem.patterns) <= choice.costs.keys()
        fix = " Hiding it fixes that." if is_fixed else ""
        yield f"{', '.join(problem.patterns)}{where}: {problem.what}{fix}"
