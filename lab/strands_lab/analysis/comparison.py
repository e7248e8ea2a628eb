"""Holds the runs of several patterns on one job."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from statistics import median

from ..catalog import WITH_EACH, Settings
from ..engine.job import Job
from ..engine.run import Run
from ..engine.runner import execute
from .prices import Prices
from .summary import FIGURES, Json, passed, result_word, summary

INFORMED_LEAD = "informed lead"


@dataclass(frozen=True)
class Trial:
    run: Run
    json: Json


@dataclass(eq=False)
class Comparison:
    job: Job
    settings: Settings
    trials: dict[str, list[Trial]]
    """Each pattern's runs: one, or as many as --repeat asked for."""
    reruns: dict[str, dict[str, Trial]] = field(default_factory=dict)
    """Offline only: each pattern's run with each other `--hand-over`, and with INFORMED_LEAD."""
    prices: Prices = field(default_factory=Prices)
    each: tuple[str, dict[str, Trial]] | None = None
    """Offline only: a role that has no `each`, and the runs that adding one would give."""
    facts_seen: list[str] = field(default_factory=list)
    """The facts that any agent was shown."""
    _repriced: dict[str, "Comparison"] = field(default_factory=dict, repr=False)

    @property
    def with_everything_passed_on(self) -> dict[str, Trial]:
        """The runs in which every agent passes on all that it can (`--hand-over everything`)."""
        if self.reruns and self.settings.hand_over == "everything":
            return {pattern: trials[0] for pattern, trials in self.trials.items()}
        return self.reruns.get("everything", {})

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
        return [p for p in self.trials if (runs := self.counted(p)) and all(map(passed, runs))]

    def counted(self, pattern: str) -> list[Json]:
        """Return the pattern's runs that count towards its pass rate.

        That leaves out skipped runs, and runs that the provider refused (for a bad key, say), which
        say nothing about the pattern.
        """
        runs = (trial.json for trial in self.trials[pattern])
        return [run for run in runs if run["status"] != "skipped" and "provider_failed" not in run]

    def with_trials(self, trials: Mapping[str, Trial]) -> "Comparison":
        """Return the comparison with other runs of those patterns."""
        others = {pattern: [trial] for pattern, trial in trials.items()}
        return replace(self, trials=self.trials | others, _repriced={})

    def at_the_prices_of(self, model: str) -> "Comparison":
        """Return the same runs as `--price MODEL` would count them."""
        if model not in self._repriced:
            prices = Prices({"": model}, recounts=self.prices.recounts)
            trials = {
                pattern: [Trial(t.run, t.json | summary(t.run, prices)) for t in own]
                for pattern, own in self.trials.items()
            }
            self._repriced[model] = replace(self, trials=trials, prices=prices, _repriced={})
        return self._repriced[model]

    def always_caches(self, pattern: str) -> bool:
        """Return whether the providers of all that pattern's agents cache by themselves."""
        agents = {charge.agent for charge in self.trials[pattern][0].run.charges}
        return bool(agents) and all(
            self.prices.tariff(a, self.settings).always_caches for a in agents
        )

    def typical(self, pattern: str, figure: str) -> float | None:
        """Return a figure's median over the completed runs.

        A run that stopped would look too cheap.
        """
        runs = [t.json for t in self.trials[pattern] if t.json["status"] == "completed"]
        values = [value for run in runs if (value := FIGURES[figure].of(run)) is not None]
        return median(values) if values else None

    def columns(self, *, wide: bool) -> list[str]:
        def has(name: str) -> bool:
            return any(FIGURES[name].of(trial.json) is not None for trial in self.all)

        names = [
            name for name, figure in FIGURES.items() if (wide or figure.in_table) and has(name)
        ]
        if not wide and "USD" in names:  # The advice uses dollars, so show those instead.
            names = [name for name in names if name not in ("cost", "cached")]
            names.insert(names.index("USD") + 1, "USD cached")
        return names

    def result(self, pattern: str) -> str:
        if len(self.trials[pattern]) == 1 or not (runs := self.counted(pattern)):
            return result_word(self.trials[pattern][0].json)
        return f"{sum(map(passed, runs))}/{len(runs)} pass"


def rerun_with_other_assumptions(
    comparison: Comparison, prices: Prices, starting: Callable[[str], None] = lambda _: None
) -> None:
    """Run the patterns again with each assumption changed, where that can make a difference."""
    job, settings = comparison.job, comparison.settings
    if not (settings.is_offline and job.takes("hand_over")) or settings.remote:
        return
    others = (name for name in job.what_ifs.hand_overs if name != settings.hand_over)
    variations = {name: (job, replace(settings, hand_over=name)) for name in others}
    if informed := job.what_ifs.with_informed_lead():
        variations[INFORMED_LEAD] = informed, settings
    if with_each := job.what_ifs.with_each():
        able = (p for p in WITH_EACH if p in comparison.trials and p in job.bundled_patterns)
        runs = (execute(with_each[1], pattern, settings) for pattern in able)
        comparison.each = with_each[0], {r.pattern: Trial(r, summary(r, prices)) for r in runs}
    for name, (other_job, other_settings) in variations.items():
        for pattern, (trial, *_) in comparison.trials.items():
            if job.what_ifs.hands_over_freely(pattern) and trial.json["status"] != "skipped":
                starting(pattern)
                run = execute(other_job, pattern, other_settings)
                trial = Trial(run, summary(run, prices))
            comparison.reruns.setdefault(name, {})[pattern] = trial


def runs_of(comparisons: Sequence[Comparison]) -> list[Trial]:
    return [trial for comparison in comparisons for trial in comparison.all]
