"""Several patterns on one job."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from statistics import median

from strands_scenarios import HAND_OVERS

from ..catalog import Settings
from ..engine.job import Job
from ..engine.run import Run
from ..engine.runner import execute
from .cost import Prices
from .summary import FIGURES, Json, passed, result_word, summary


@dataclass(frozen=True)
class Trial:
    run: Run
    json: Json


@dataclass
class Comparison:
    job: Job
    settings: Settings
    trials: dict[str, list[Trial]]
    """Each pattern's runs: one, or as many as --repeat asked for."""
    other_end: dict[str, Trial] = field(default_factory=dict)
    """Offline: each pattern's run under the other setting of --hand-over."""

    @property
    def title(self) -> str:
        roles = "".join(f", {role} on {spec}" for role, spec in self.settings.role_models.items())
        return f"{self.job.scenario}: {self.job.case}, model {self.settings.model}{roles}"

    @property
    def all(self) -> list[Trial]:
        return [trial for trials in self.trials.values() for trial in trials]

    @property
    def good(self) -> list[str]:
        """The patterns that passed every time."""
        return [p for p, trials in self.trials.items() if all(passed(t.json) for t in trials)]

    def typical(self, pattern: str, figure: str) -> float | None:
        """The median over the runs that ended. One that was cut short would look like a saving."""
        runs = [t.json for t in self.trials[pattern] if t.json["status"] == "completed"]
        values = [value for run in runs if (value := FIGURES[figure].of(run)) is not None]
        return median(values) if values else None

    def columns(self, *, wide: bool) -> list[str]:
        def has(name: str) -> bool:
            return any(FIGURES[name].of(trial.json) is not None for trial in self.all)

        return [name for name, figure in FIGURES.items() if (wide or figure.in_table) and has(name)]

    def result(self, pattern: str) -> str:
        runs = [trial.json for trial in self.trials[pattern]]
        if len(runs) == 1 or runs[0]["status"] == "skipped":
            return result_word(runs[0])
        return f"{sum(map(passed, runs))}/{len(runs)} pass"


def other_hand_over(settings: Settings) -> str:
    return next(name for name in HAND_OVERS if name != settings.hand_over)


def try_the_other_end(
    comparison: Comparison, prices: Prices, starting: Callable[[str], None] = lambda _: None
) -> None:
    job, settings = comparison.job, comparison.settings
    if not (settings.is_offline and job.takes("hand_over")) or settings.remote:
        return
    for pattern, (trial, *_) in comparison.trials.items():
        if job.hands_over_freely(pattern):
            starting(pattern)
            run = execute(job, pattern, replace(settings, hand_over=other_hand_over(settings)))
            trial = Trial(run, summary(run, prices))
        comparison.other_end[pattern] = trial


def runs_of(comparisons: Sequence[Comparison]) -> list[Trial]:
    return [trial for comparison in comparisons for trial in comparison.all]
