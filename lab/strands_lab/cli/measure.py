"""Executes the runs that a command asks for, and shows progress on stderr."""

import sys
from collections.abc import Sequence
from contextlib import redirect_stdout
from pathlib import Path

from strands_testkit import Recording

from ..analysis.comparison import Comparison, Trial, rerun_with_other_assumptions, runs_of
from ..analysis.prices import Prices, prices_of_a_draft
from ..analysis.summary import Json
from ..analysis.trials import Plan, ProgressCallbacks, compare
from ..catalog import LEAD, LEADS
from ..engine.inputs import check_roles
from ..views.terminal import Progress, tell
from .options import by_role

AT_ONCE_ON_A_REAL_MODEL = 4


def prices_for(given: Sequence[str], plans: Sequence[Plan]) -> Prices:
    drafted = [job.as_it_ran for job, _, settings in plans if job.as_it_ran and settings.is_offline]
    prices = prices_of_a_draft(by_role(given), drafted)
    roles = [role for role in by_role(given) if role not in ("", LEAD)]
    check_roles("--price", roles, [job for job, *_ in plans])
    if prices.given and "" not in prices.given:  # Fail now, before a run is paid for.
        for job, _, settings in plans:
            for role in (role for role in job.roles or () if settings.is_live):
                prices.tariff(role, settings)
    return prices


def measure(
    plans: Sequence[Plan],
    prices: Prices,
    *,
    repeat: int = 1,
    parallel: int | None = None,
    state: Path | None = None,
    with_reruns: bool = True,
) -> list[Comparison]:
    is_live = any(settings.is_live for *_, settings in plans)
    total = repeat * sum(len(patterns) for _, patterns, _ in plans)
    done: list[Json] = []
    kept: list[Json] = []
    # What a user's agents or hooks print must not get into the results.
    with Progress() as progress, redirect_stdout(sys.stderr):

        def finished(trial: Trial, was_kept: bool) -> None:
            (kept if was_kept else done).append(trial.json)
            if repeat > 1:
                tokens = sum(run["cost"]["uncached"] for run in done + kept)
                dollars = sum(run.get("cost_usd", 0) for run in done + kept)
                spend = f"${dollars:.4f}" if dollars else f"{tokens:,} weighted tokens"
                progress.totals = f"{len(done + kept)} of {total} runs, {spend} so far"
                progress.step(progress.totals)

        watch = ProgressCallbacks(progress.start, progress.model_call, finished)
        at_once = parallel or (AT_ONCE_ON_A_REAL_MODEL if is_live and repeat > 1 else 1)
        try:
            comparisons = compare(plans, prices, watch, repeat=repeat, at_once=at_once, state=state)
        except KeyboardInterrupt:
            if is_live and repeat > 1:
                tell("The finished runs are saved. Run the same command again to continue.")
            raise
        for comparison in comparisons if with_reruns else ():
            rerun_with_other_assumptions(comparison, prices, progress.start)
    if is_live and repeat > 1:
        tell(f"Finished {progress.totals.removesuffix(' so far')}.")
    if kept:
        tell(f"{len(kept)} finished run(s) were reused from an earlier attempt.")
    asked = {role for *_, settings in plans for role in settings.role_models}
    asked |= set() if prices.are_the_runs_own else set(prices.given)
    ran = {"", *(charge.agent for trial in runs_of(comparisons) for charge in trial.run.charges)}
    ran |= {LEAD} if not ran.isdisjoint(LEADS) else set()
    for role in sorted(asked - ran):
        tell(f"No agent called {role!r} ran, so the --model or --price given for it had no effect.")
    return comparisons


def save_recording(path: Path | None, trials: Sequence[Trial]) -> None:
    if path and trials:
        name = ", ".join(trials[0].run.settings.models)
        Recording.save(path, *(trial.run.trace for trial in trials), model_name=name)
