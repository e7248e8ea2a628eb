"""Why the winner wins, and what else may matter more than its cost."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from enum import Enum, auto
from functools import cache, partial

from ...catalog import ONE_AGENT
from ...profiler.breakdown import Breakdown, Contents, Measurer, Part, costs_by_part, summed
from ..across import Cost, across, best_cost, cheapest_so_far, weighted
from ..comparison import Comparison
from ..cost import with_caching
from ..summary import priced
from .choice import Choice

MUCH_SLOWER = 2


class SingleAgentFailure(Enum):
    """Why the `single` pattern cannot be advised."""

    LEAKS = auto()
    OVERFLOWS = auto()
    IS_WRONG = auto()


@dataclass(frozen=True)
class Difference:
    """The part of the cost in which two runs differ most."""

    part: Part
    lower: float
    higher: float


@dataclass(frozen=True)
class Reasons:
    saves_on: Difference | None
    """The part of the cost on which the winner saves most, compared with the runner-up."""
    fault_of_one_agent: SingleAgentFailure | None
    leaked_fact: str
    seconds: dict[str, float]
    peaks: dict[str, float]
    window: int | None
    cost_with_pauses: Cost
    """The winner's cost if the cache expires between turns."""
    cheapest_so_far: list[tuple[int, str]]
    unused_model: str | None
    """The most expensive of the roles' models, if the winner never uses it."""


def reasons(cases: Sequence[Comparison], choice: Choice) -> Reasons:
    runs, prices = [case.trials[choice.winner][0].run for case in cases], cases[0].prices
    used = {prices.tariff(c.agent, run.settings).spec for run in runs for c in run.charges}
    in_dollars = choice.cost.in_dollars
    return Reasons(
        _saves_on(cases, choice),
        *_fault_of_one_agent(cases, choice),
        seconds={pattern: across(cases, pattern, "seconds") for pattern in choice.costs},
        peaks={pattern: across(cases, pattern, "peak") for pattern in choice.costs},
        window=runs[0].window,
        cost_with_pauses=best_cost(cases, choice.winner, in_dollars, pauses=True),
        cheapest_so_far=[] if cases[1:] else cheapest_so_far(cases[0], in_dollars),
        unused_model=prices.most_expensive if prices.most_expensive not in used else None,
    )


def breakdown_of(
    case: Comparison, pattern: str, *, is_cached: bool, in_dollars: bool, from_turn: int = 1
) -> Breakdown:
    """Return a pattern's cost by part. Of repeated runs, it is the mean of those that ended."""
    runs = [trial.run for trial in case.trials[pattern] if trial.json["status"] == "completed"]
    costs, measurer = [], Measurer()
    for run in runs:
        tariff_of = cache(partial(case.prices.tariff, settings=run.settings))
        for call in with_caching(priced(run, case.prices), tariff_of):
            charge = call.charge
            if charge.turn < from_turn:
                continue
            if charge.call:
                contents, missing = measurer.contents(charge.call.last), 0
                contents = contents._replace(history=contents.history + charge.attached)
            else:  # It was made in another process.
                contents, missing = Contents(), charge.input
            read, written = (call.read, call.written) if is_cached else (0, 0)
            tokens = charge.input, read, written, missing, charge.output
            costs.append(costs_by_part(contents, *tokens, call.tariff, in_dollars))
    return {part: cost / (len(runs) or 1) for part, cost in summed(costs).items()}


def largest_difference(lower: Mapping[Part, float], higher: Mapping[Part, float]) -> Difference:
    part = max(Part, key=lambda part: higher.get(part, 0) - lower.get(part, 0))
    return Difference(part, lower.get(part, 0), higher.get(part, 0))


def _saves_on(cases: Sequence[Comparison], choice: Choice) -> Difference | None:
    if choice.tied or not choice.runner_up:
        return None

    def mean(breakdowns: dict[Comparison, Breakdown], part: Part) -> float:
        return weighted(cases, lambda case: breakdowns[case][part])

    def over_the_cases(pattern: str) -> Breakdown:
        cost = choice.costs[pattern]
        each = {
            c: breakdown_of(c, pattern, is_cached=cost.is_cached, in_dollars=cost.in_dollars)
            for c in cases
        }
        return {part: mean(each, part) for part in Part}

    return largest_difference(over_the_cases(choice.winner), over_the_cases(choice.runner_up))


def _fault_of_one_agent(
    cases: Sequence[Comparison], choice: Choice
) -> tuple[SingleAgentFailure | None, str]:
    if ONE_AGENT not in cases[0].trials or ONE_AGENT in choice.costs:
        return None, ""
    trials = (trial for case in cases for trial in case.trials[ONE_AGENT])
    run = next((trial.run for trial in trials if not choice.passes(trial)), None)
    hidden = choice.secrets.hideable if choice.hides else {}
    leaked = (fact for fact, _ in run.leaks) if run else choice.secrets.could_leak(ONE_AGENT)
    if fact := next((fact for fact in leaked if fact not in hidden), None):
        return SingleAgentFailure.LEAKS, fact
    return (
        SingleAgentFailure.OVERFLOWS if run and run.overflowed else SingleAgentFailure.IS_WRONG,
        "",
    )
