"""Decides what to advise, for one case or a whole task. `views` puts the decision into words."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from ..comparison import Comparison
from .against_the_run import AgainstTheRun, Gap, against_the_run, gaps
from .alternatives import Alternative, WithEach, alternatives, with_each
from .choice import Choice, NoAdvice, choose
from .reasons import Reasons, reasons


@dataclass(frozen=True)
class Problem:
    """One error or wrong result, with the patterns and cases that had it."""

    what: str
    patterns: list[str]
    cases: list[str]


@dataclass(frozen=True)
class Decision:
    cases: Sequence[Comparison]
    outcome: Choice | NoAdvice
    problems: list[Problem]
    gaps: list[Gap]
    """For each drafted case, how far the pattern nearest to its run is from that run."""
    with_each: WithEach | None
    reasons: Reasons | None = None
    alternatives: list[Alternative] = field(default_factory=list)
    """The other assumptions that would change the choice, largest effect first."""
    against_the_run: AgainstTheRun | None = None

    @property
    def choice(self) -> Choice | None:
        return self.outcome if isinstance(self.outcome, Choice) else None


def decide(*cases: Comparison) -> Decision:
    """Decide which pattern to advise.

    With several cases, a pattern that is wrong on any of them is ruled out, and costs are weighted.
    """
    choice = choose(cases)
    always = cases, choice, list(_problems(cases)), gaps(cases), with_each(cases)
    if not isinstance(choice, Choice):
        return Decision(*always)
    return Decision(
        *always, reasons(cases, choice), alternatives(cases, choice), against_the_run(cases, choice)
    )


def overall(comparisons: Sequence[Comparison]) -> Decision | None:
    """Return one decision for a whole task, or None unless these are distinct cases of one task."""
    jobs = [comparison.job for comparison in comparisons]
    is_one_task = len({job.scenario for job in jobs}) == 1 and jobs[0].weights
    has_each_once = len({job.case for job in jobs}) == len(jobs)
    return decide(*comparisons) if is_one_task and has_each_once else None


def _problems(cases: Sequence[Comparison]) -> Iterator[Problem]:
    patterns: dict[str, dict[str, None]] = {}
    names: dict[str, dict[str, None]] = {}
    for case in cases:
        for run in (trial.json for trial in case.all):
            waiting = case.job.results.question(run["pending"]) if "pending" in run else None
            if problem := run.get("why") or run.get("error") or waiting:
                patterns.setdefault(problem, {})[run["pattern"]] = None
                names.setdefault(problem, {})[case.job.case] = None
    for problem in patterns:
        yield Problem(problem, list(patterns[problem]), list(names[problem]))
