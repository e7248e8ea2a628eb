"""Compares the real run that a case was drafted from with the offline runs of that case."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from enum import Enum, auto

from ...billing.tariffs import OUTPUT_WEIGHT
from ...catalog import LEADS
from ...engine.as_it_ran import AsItRan
from ...profiler.changes import Findings
from ..across import weighted
from ..comparison import Comparison
from ..ranking import TIE, is_tie
from ..summary import FIGURES, Json, cost_figures
from .choice import Choice
from .reasons import Difference, breakdown_of, largest_difference

MAX_GAP = 0.25


@dataclass(frozen=True)
class Gap:
    """A real run beside our pattern that is most like it. Both are costed without caching."""

    case: str
    ran: AsItRan
    has_finished: bool
    calls: int = 0
    cost: int = 0
    differs_in: Difference | None = None
    billed_per_counted: float = 1
    """How many tokens the real run was billed for each token that we count."""

    @property
    def run_cost(self) -> int:
        return _weighted(self.ran.input_tokens, self.ran.output_tokens)

    @property
    def is_large(self) -> bool:
        ratios = self.calls / self.ran.model_calls, self.cost / self.run_cost
        return not self.has_finished or any(abs(ratio - 1) > MAX_GAP for ratio in ratios)


class Outcome(Enum):
    SAME_PATTERN = auto()
    NO_SAVING = auto()
    CHANGES_ARE_ENOUGH = auto()
    """The findings' changes save about as much as a rewrite would."""
    WITHIN_THE_GAP = auto()
    NOT_CHECKED = auto()
    """The nearest pattern was not run, or did not finish, so the gap is not known."""
    SAVING = auto()


@dataclass(frozen=True)
class AgainstTheRun:
    outcome: Outcome
    run: float
    """What the run cost, in the unit of the choice."""
    changed: float
    """What the run would cost after the changes that the findings advise."""
    winner: float
    gap: float | None
    """How far the nearest pattern's cost is from the run's, as a share. Less is negative."""
    gap_without_waste: float | None
    """The same gap, with the run's avoidable calls left out."""
    keeps_the_wiring: bool


def drafted(cases: Sequence[Comparison]) -> list[tuple[Comparison, AsItRan]]:
    return [(c, c.job.as_it_ran) for c in cases if c.job.as_it_ran and c.settings.is_offline]


def findings_in(cases: Sequence[Comparison]) -> Findings | None:
    """Return the draft's findings, if there are any. Every case of a draft has the same ones.

    They were priced for the run's own models, so with `--price` only the findings that avoid calls
    are kept.
    """
    runs = (case.job.as_it_ran for case in cases if case.job.as_it_ran)
    found = next((ran.findings for ran in runs if ran.findings.largest_first), None)
    if not (found and has_other_prices(cases[0])):
        return found
    kept = tuple(finding for finding in found.largest_first if finding.kind.avoids_calls)
    combined = min(sum(finding.share for finding in kept), found.combined)
    return replace(found, largest_first=kept, combined=combined) if kept else None


def has_other_prices(case: Comparison) -> bool:
    return bool(case.prices.given) and not case.prices.are_the_runs_own


def leaks_in(cases: Sequence[Comparison]) -> list[tuple[str, str]]:
    return list(dict.fromkeys(leak for _, ran in drafted(cases) for leak in ran.leaks))


def in_short(ran: AsItRan) -> Json:
    return {key: getattr(ran, key) for key in ("model_calls", "input_tokens", "output_tokens")}


def figures(case: Comparison, ran: AsItRan) -> Json:
    """Return the run in the shape of a pattern's JSON. It has a cached cost only if it cached."""
    whole: Json = {
        "metrics": in_short(ran) | {"peak_context_tokens": ran.peak_tokens},
        "cost": {"uncached": _weighted(ran.input_tokens, ran.output_tokens)},
    }
    has_cached = any(agent.cache_read or agent.cache_write for agent in ran.usage)
    if has_cached:
        whole["cost"]["cached"] = round(_paid(case, ran, in_dollars=False))
    if case.prices.given:
        whole["cost_usd"] = _paid(case, ran, in_dollars=True, with_its_cache=False)
        whole |= {"cost_usd_cached": _paid(case, ran, in_dollars=True)} if has_cached else {}
    return whole


def gaps(cases: Sequence[Comparison]) -> list[Gap]:
    return [_gap(case, ran) for case, ran in drafted(cases) if ran.nearest in case.trials]


def against_the_run(cases: Sequence[Comparison], choice: Choice) -> AgainstTheRun | None:
    """Compare the winner with the user's real runs.

    A saving counts only if it is larger than the simulation's error on the user's own wiring.
    """
    if not (runs := dict(drafted(cases))):
        return None
    own, in_dollars = list(runs), choice.cost.in_dollars
    paid = {case: _paid(case, runs[case], in_dollars=in_dollars) for case in own}
    run = weighted(own, lambda case: paid[case])
    changed = weighted(own, lambda case: paid[case] * (1 - _saving(case, runs[case])))
    winner = weighted(own, lambda c: _since(c, runs[c], choice.winner, choice.cost.figure))

    gap = gap_without_waste = None
    if all(
        case.trials.get(ran.nearest) and case.typical(ran.nearest, "cost")
        for case, ran in runs.items()
    ):
        plain = cost_figures(in_dollars)[0]
        nearest = weighted(own, lambda c: _since(c, runs[c], runs[c].nearest, plain))
        whole = {case: FIGURES[plain].of(figures(case, ran)) for case, ran in runs.items()}
        gap = nearest / weighted(own, whole.get) - 1
        lean = weighted(
            own, lambda case: whole[case] * (1 - _share_that_ours_avoids(case, runs[case]))
        )
        gap_without_waste = nearest / lean - 1

    if all(ran.nearest == choice.winner for ran in runs.values()):
        outcome = Outcome.SAME_PATTERN
    elif winner > run or is_tie(winner, run):
        outcome = Outcome.NO_SAVING
    elif changed - winner <= TIE * run:
        outcome = Outcome.CHANGES_ARE_ENOUGH
    elif gap is None or gap_without_waste is None:
        outcome = Outcome.NOT_CHECKED
    elif 1 - winner / run <= abs(gap):
        outcome = Outcome.WITHIN_THE_GAP
    elif 1 - winner / changed <= abs(gap_without_waste):
        outcome = Outcome.CHANGES_ARE_ENOUGH
    else:
        outcome = Outcome.SAVING
    is_no_gain = outcome in (Outcome.NO_SAVING, Outcome.CHANGES_ARE_ENOUGH, Outcome.WITHIN_THE_GAP)
    keeps = is_no_gain and not leaks_in(cases)
    return AgainstTheRun(outcome, run, changed, winner, gap, gap_without_waste, keeps)


def _saving(case: Comparison, ran: AsItRan) -> float:
    return ran.avoidable_share if has_other_prices(case) else ran.saving


def _share_that_ours_avoids(case: Comparison, ran: AsItRan) -> float:
    """Return the run's share of avoidable cost if our version makes fewer calls, or else 0."""
    has_fewer_calls = _since(case, ran, ran.nearest, "calls") < ran.model_calls
    return ran.avoidable_share if has_fewer_calls else 0


def _gap(case: Comparison, ran: AsItRan) -> Gap:
    run = case.trials[ran.nearest][0].json
    if run["status"] != "completed":
        return Gap(case.job.case, ran, has_finished=False)
    calls, cost = (round(_since(case, ran, ran.nearest, name)) for name in ("calls", "cost"))
    billed, counted = ran.input_tokens, ran.at_four_characters[0]
    ratio = 1 if "counted_as" in run or ran.lacks else billed / counted
    differs_in = None
    if ran.parts and not is_tie(cost, _weighted(ran.input_tokens, ran.output_tokens), TIE):
        parts = breakdown_of(
            case, ran.nearest, is_cached=False, in_dollars=False, from_turn=ran.from_turn
        )
        is_lower = cost < _weighted(ran.input_tokens, ran.output_tokens)
        lower, higher = (parts, ran.parts) if is_lower else (ran.parts, parts)
        differs_in = largest_difference(lower, higher)
    return Gap(case.job.case, ran, True, calls, cost, differs_in, ratio)


def _since(case: Comparison, ran: AsItRan, pattern: str, figure: str) -> float:
    """Return a pattern's figure for only those turns that the run had."""
    run = case.trials[pattern][0].json
    turns = run["turns"][ran.from_turn - 1 :] if ran.from_turn > 1 and "turns" in run else [run]
    return float(sum(FIGURES[figure].of(turn) or 0 for turn in turns))


def _paid(
    case: Comparison, ran: AsItRan, *, in_dollars: bool, with_its_cache: bool = True
) -> float:
    total = 0.0
    for agent in ran.usage:
        has_its_own = agent.is_a_role or agent.name in case.prices.given
        tariff = case.prices.tariff(agent.name if has_its_own else LEADS[0], case.settings)
        cache = (agent.cache_read, agent.cache_write) if with_its_cache else (0, 0)
        input_rate, output_rate = tariff.rates(in_dollars)
        total += tariff.weighted(agent.input, *cache) * input_rate + agent.output * output_rate
    return total


def _weighted(sent: int, written: int) -> int:
    return sent + OUTPUT_WEIGHT * written
