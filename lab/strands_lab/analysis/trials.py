"""Executes a comparison's runs. Paid repeats are saved until all are done, so none is paid twice.

sets/SET_ID/N.json             a finished run's JSON
sets/SET_ID/N.recording.json   its requests and replies
"""

import hashlib
import json
import shutil
import threading
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from strands_testkit import Recording

from ..catalog import Settings
from ..engine.job import Job
from ..engine.run import Run
from ..engine.runner import execute
from .comparison import Comparison, Trial
from .prices import Prices
from .sightings import Sightings
from .summary import summary

VERSION = 1

Plan = tuple[Job, Sequence[str], Settings]


@dataclass(frozen=True)
class ProgressCallbacks:
    """The callbacks that report progress while the runs execute."""

    starting: Callable[[str], None] = lambda subject: None
    model_call: Callable[[str], None] = lambda role: None
    finished: Callable[[Trial, bool], None] = lambda trial, was_kept: None


def compare(
    plans: Sequence[Plan],
    prices: Prices,
    watch: ProgressCallbacks,
    *,
    repeat: int = 1,
    at_once: int = 1,
    state: Path | None = None,
) -> list[Comparison]:
    work = [
        (n, pattern)
        for n, (_, patterns, _) in enumerate(plans)
        for pattern in patterns
        for _ in range(repeat)
    ]
    is_paid = any(settings.is_live for _, _, settings in plans) and len(work) > 1
    folder = (
        state / "sets" / _name(plans, prices, repeat) if state and is_paid and repeat > 1 else None
    )
    stop = threading.Event()

    def make(number: int) -> Trial:
        (job, _, settings), pattern = plans[work[number][0]], work[number][1]
        file = folder / f"{number}.json" if folder else None
        if file and (kept := _kept(file, Run(job, pattern, settings))):
            watch.finished(kept, True)
            return kept
        watch.starting(f"{pattern} on {job.scenario}")
        run = execute(job, pattern, settings, on_call=watch.model_call, stop=stop)
        for_a_baseline = {"seen_by": Sightings.of(run).seen_by(), "approvals": dict(run.approvals)}
        trial = Trial(run, summary(run, prices) | for_a_baseline)
        if file and not (stop.is_set() or run.provider_failed):
            _keep(file, trial)
        watch.finished(trial, False)
        return trial

    if at_once == 1:
        trials = list(map(make, range(len(work))))
    else:
        with ThreadPoolExecutor(at_once) as pool:
            try:
                trials = list(pool.map(make, range(len(work))))
            finally:
                stop.set()
                pool.shutdown(cancel_futures=True)
    if folder and not any(trial.run.provider_failed for trial in trials):
        shutil.rmtree(folder, ignore_errors=True)

    comparisons = [
        Comparison(job, settings, {p: [] for p in patterns}, prices=prices)
        for job, patterns, settings in plans
    ]
    for (n, pattern), trial in zip(work, trials, strict=True):
        comparisons[n].trials[pattern].append(trial)
    for comparison in comparisons:
        seen = (pair for trial in comparison.all for pair in trial.json.get("seen_by", {}).items())
        comparison.facts_seen = list(dict.fromkeys(fact for fact, agents in seen if agents))
    return comparisons


def _name(plans: Sequence[Plan], prices: Prices, repeat: int) -> str:
    """Return an id that is the same for the same command and files, so that its runs are reused."""
    jobs = [
        (j.scenario, j.case, list(j.inputs), j.fingerprint(), list(p), s.words())
        for j, p, s in plans
    ]
    return hashlib.sha256(
        repr((jobs, prices.given, repeat, Path.cwd())).encode(errors="replace")
    ).hexdigest()[:16]


def _keep(file: Path, trial: Trial) -> None:
    file.parent.mkdir(parents=True, exist_ok=True, mode=0o700)
    Recording.save(
        file.with_suffix(".recording.json"), trial.run.trace, model_name=trial.run.settings.model
    )
    file.write_text(json.dumps({"version": VERSION, "window": trial.run.window, "run": trial.json}))


def _kept(file: Path, run: Run) -> Trial | None:
    """Load a saved run. Return None if it is missing, or if a crash left its file incomplete."""
    with suppress(OSError, ValueError, KeyError):
        saved = json.loads(file.read_bytes())
        if saved["version"] == VERSION:
            run.trace = Recording(file.with_suffix(".recording.json")).traces()[0]
            run.window, run.error = saved["window"], saved["run"].get("error")
            run.overflowed = saved["run"].get("overflowed", False)
            return Trial(run, saved["run"])
    return None
