"""Chooses the cheapest pattern that is correct and keeps the task's secrets."""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import Enum, auto

from ..across import Cost, best_cost, has_dollars
from ..comparison import Comparison, Trial
from ..ranking import is_tie, leaders
from ..summary import passed
from .secrets import Secrets


class NoAdvice(Enum):
    PROVIDER_FAILED = auto()
    NONE_IS_CORRECT = auto()
    NO_WORK = auto()
    RESULTS_DIFFER = auto()
    ONE_PATTERN = auto()
    """Only one pattern was run, and it was correct."""


@dataclass(frozen=True)
class Choice:
    costs: dict[str, Cost]
    """The cost of each pattern that could be advised."""
    winner: str
    tied: list[str]
    """The patterns that tie on cost with the winner, but are less simple."""
    runner_up: str | None
    secrets: Secrets
    hides: bool
    """Whether the advice is to hide the secrets first. If so, leaks of them do not count."""
    set_aside: list[str]
    """The patterns that were correct, but could leak a secret that the winner cannot."""

    @property
    def cost(self) -> Cost:
        return self.costs[self.winner]

    def passes(self, trial: Trial) -> bool:
        return self.secrets.passes_once_hidden(trial) if self.hides else passed(trial.json)

    @property
    def at_risk(self) -> list[str]:
        """The secrets that the winner could still give away."""
        return self.risked_by(self.winner)

    def risked_by(self, pattern: str) -> list[str]:
        hidden = self.secrets.hideable if self.hides else {}
        return [fact for fact in self.secrets.could_leak(pattern) if fact not in hidden]


def correct_in(cases: Sequence[Comparison]) -> list[str]:
    return [pattern for pattern in cases[0].good if all(pattern in case.good for case in cases)]


def products(case: Comparison, patterns: Sequence[str]) -> dict[str, str | None]:
    """Return what each pattern produced, in a few words."""
    return {p: case.job.results.produced(case.counted(p)[0]["result"]) for p in patterns}


def choose(cases: Sequence[Comparison], *, pauses: bool = False) -> Choice | NoAdvice:
    for case in cases:
        if any("provider_failed" in t.json and not case.counted(t.run.pattern) for t in case.all):
            return NoAdvice.PROVIDER_FAILED
    secrets, good = Secrets(cases), correct_in(cases)
    sure = [pattern for pattern in good if not secrets.could_leak(pattern)]
    once_hidden = [
        pattern
        for pattern in cases[0].trials
        if all(secrets.passes_once_hidden(t) for case in cases for t in case.trials[pattern])
    ]
    can_hide = secrets.hideable and once_hidden and len(cases[0].trials) > 1
    hides = bool(can_hide) and ranked(_costs(cases, once_hidden, pauses))[0] not in sure
    if hides:
        good = once_hidden
        sure = [p for p in good if set(secrets.could_leak(p)) <= secrets.hideable.keys()]
    if not good:
        return NoAdvice.NONE_IS_CORRECT
    for case in cases:
        if all(case.job.results.is_empty(case.counted(p)[0]["result"]) for p in good):
            return NoAdvice.NO_WORK
        if len(set(filter(None, products(case, good).values()))) > 1:
            return NoAdvice.RESULTS_DIFFER
    if len(cases[0].trials) == 1:
        return NoAdvice.ONE_PATTERN
    costs = _costs(cases, sure or good, pauses)
    winner, tied, runner_up = ranked(costs)
    set_aside = [pattern for pattern in good if pattern not in costs]
    return Choice(costs, winner, tied, runner_up, secrets, hides, set_aside)


def ranked(costs: dict[str, Cost]) -> tuple[str, list[str], str | None]:
    """Return the winner, those that tie with it, and the cheapest of the others."""
    amounts = {pattern: cost.amount for pattern, cost in costs.items()}
    if is_tie(amounts.get("a2a", 0), amounts.get("agents-as-tools", -1), 0.01):
        del amounts["a2a"]  # It is the same pattern, over HTTP.
    winner, *tied = leaders(amounts)
    del amounts[winner]
    return winner, tied, min(amounts, key=amounts.__getitem__, default=None)


def _costs(cases: Sequence[Comparison], patterns: Sequence[str], pauses: bool) -> dict[str, Cost]:
    in_dollars = has_dollars(cases, patterns)
    return {p: best_cost(cases, p, in_dollars, pauses=pauses) for p in patterns}
