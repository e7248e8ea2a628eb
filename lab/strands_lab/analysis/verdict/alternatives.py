"""Works out which pattern would win under other assumptions.

Each alternative is decided by `choose`, on the runs that its option would give. It therefore
matches what the command prints when the user adds that option.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from enum import Enum

from ..across import Cost, across, best_cost, has_dollars
from ..comparison import INFORMED_LEAD, Comparison
from ..ranking import is_tie, leaders
from ..summary import cost_figures
from .choice import Choice, NoAdvice, choose, correct_in, ranked

REFERENCE_MODELS = "claude-sonnet-4-5", "gpt-5"
"""One model from each provider whose way of counting tokens we know."""


class Assumption(Enum):
    INFORMED_LEAD = INFORMED_LEAD
    WHOLE_RESULTS = "everything"
    USUAL_REPORTS = "typical"
    ONLY_VALUES = "needed"
    PAUSES = "pauses"
    NO_CACHING = "no caching"
    PRICE = "price"


_RERUNS = (
    Assumption.INFORMED_LEAD,
    Assumption.WHOLE_RESULTS,
    Assumption.USUAL_REPORTS,
    Assumption.ONLY_VALUES,
)


@dataclass(frozen=True)
class Alternative:
    assumption: Assumption
    options: tuple[str, ...]
    """The command-line options that apply this assumption, if there are any."""
    choice: Choice | None
    """None if no pattern could then be advised."""
    first_choice: Cost | None
    """What the pattern that was chosen would then cost, if it could still be advised."""
    leak: tuple[str, str] | None = None
    """A fact that the first choice would then leak, and the agent that would see it."""

    @property
    def share(self) -> float:
        """The cost of the new choice, as a share of that of the first."""
        if not (self.choice and self.first_choice):
            return 0
        return self.choice.cost.amount / (self.first_choice.amount or 1)


@dataclass(frozen=True)
class WithEach:
    """What it would cost if a role that calls one tool for many items had an `each`."""

    role: str
    pattern: str
    cost: Cost
    peak: float


def alternatives(cases: Sequence[Comparison], choice: Choice) -> list[Alternative]:
    found = [*_other_runs(cases, choice), *_other_prices(cases, choice)]
    found = sorted((one for one in found if _changes(one, choice)), key=lambda one: one.share)
    # These two are facts about the user's app, and not about our simulation.
    pauses = _alternative(Assumption.PAUSES, (), choose(cases, pauses=True), choice)
    both = [pauses, *found, *_without_caching(cases, choice)]
    return [one for one in both if _changes(one, choice)]


def with_each(cases: Sequence[Comparison]) -> WithEach | None:
    """Return the cost of adding an `each`, in the pattern where that is cheapest."""
    role, trials = next((case.each for case in cases if case.each), ("", {}))
    changed = [case.with_trials(case.each[1] if case.each else {}) for case in cases]
    if not (able := [pattern for pattern in correct_in(changed) if pattern in trials]):
        return None
    costs = {pattern: best_cost(changed, pattern, has_dollars(changed, able)) for pattern in able}
    pattern = leaders({pattern: cost.amount for pattern, cost in costs.items()})[0]
    return WithEach(role, pattern, costs[pattern], across(changed, pattern, "peak"))


def _changes(alternative: Alternative, first: Choice) -> bool:
    return not alternative.choice or alternative.choice.winner != first.winner


def _alternative(
    assumption: Assumption, options: tuple[str, ...], outcome: Choice | NoAdvice, first: Choice
) -> Alternative:
    if not isinstance(outcome, Choice):
        return Alternative(assumption, options, None, None)
    return Alternative(assumption, options, outcome, outcome.costs.get(first.winner))


def _other_runs(cases: Sequence[Comparison], first: Choice) -> Iterator[Alternative]:
    for assumption in _RERUNS:
        if not any(assumption.value in case.reruns for case in cases):
            continue
        rerun = [case.with_trials(case.reruns.get(assumption.value, {})) for case in cases]
        is_an_option = assumption is not Assumption.INFORMED_LEAD
        options = ("--hand-over", assumption.value) if is_an_option else ()
        found = _alternative(assumption, options, choose(rerun), first)
        is_out = found.choice and found.choice.winner not in first.costs
        if assumption is Assumption.ONLY_VALUES and is_out:
            # Don't advise a pattern that was ruled out, just because shorter reports suit it.
            continue
        leaks = (leak for case in rerun for leak in case.trials[first.winner][0].run.leaks)
        yield found if found.first_choice else replace(found, leak=next(leaks, None))


def _other_prices(cases: Sequence[Comparison], first: Choice) -> Iterator[Alternative]:
    """Yield the choice at other providers' prices, unless the runner-up costs over twice as much.

    No provider's prices reverse a difference that large.
    """
    if not first.runner_up or cases[0].prices.given or not cases[0].settings.is_offline:
        return
    if is_tie(first.costs[first.runner_up].amount, first.cost.amount, 1):
        for model in REFERENCE_MODELS:
            outcome = choose([case.at_the_prices_of(model) for case in cases])
            yield _alternative(Assumption.PRICE, ("--price", model), outcome, first)


def _without_caching(cases: Sequence[Comparison], first: Choice) -> Iterator[Alternative]:
    if first.cost.is_cached:
        in_dollars = first.cost.in_dollars
        plain = cost_figures(in_dollars)[0]
        costs = {p: Cost(across(cases, p, plain), in_dollars, False, False) for p in first.costs}
        winner, tied, runner_up = ranked(costs)
        choice = replace(first, costs=costs, winner=winner, tied=tied, runner_up=runner_up)
        yield _alternative(Assumption.NO_CACHING, (), choice, first)
