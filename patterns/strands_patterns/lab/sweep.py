"""Every fault at every step of every pattern, on all cores."""

import os
import shlex
import signal
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, replace
from multiprocessing import get_context

from strands_scenarios import RunFailed
from strands_testkit.faults import KINDS, possible_faults
from strands_testkit.injection import Injection, outcome_of

from .grid import Row
from .inputs import load_jobs
from .job import Job
from .quiet import silence_the_sdk
from .runner import Run, execute
from .settings import Settings


@dataclass(frozen=True)
class Batch:
    """One clean run and its faults. It holds names only, so that another process can take it."""

    scenario: str
    inputs: tuple[str, ...]
    pattern: str
    settings: Settings
    kinds: tuple[str, ...] = ()
    at: int | None = None

    def runs(self) -> Iterator[tuple[Row, Run]]:
        [job] = load_jobs(self.scenario, self.inputs)
        clean = execute(job, self.pattern, self.settings)
        if not clean.passed:
            problem = clean.error or f"it is {'wrong' if clean.correct is False else clean.status}"
            raise RunFailed(f"{self.pattern} does not pass {job.case} with no fault: {problem}")
        if not job.has_answer:
            job.expect(clean.outcome.result)
        for fault in possible_faults(clean.trace):
            if fault.kind not in (self.kinds or KINDS) or self.at not in (None, fault.at):
                continue
            run = execute(
                job, self.pattern, self.settings, injection=(injection := Injection(fault))
            )
            if not injection.happened:  # A real model took another way this time.
                continue
            outcome = outcome_of(
                harmed=run.outcome.harmful,
                capped=run.capped,
                completed=run.status == "completed",
                correct=bool(run.correct),
            )
            row = {
                "scenario": job.scenario,
                "case": job.case,
                "pattern": self.pattern,
                "rules": job.has_rules and self.settings.rules,
                "fault": fault.kind,
                "at": fault.at,
                "agent": fault.agent,
                "outcome": outcome,
                "rerun": self._command(fault.kind, fault.at),
            }
            yield row, run

    def _command(self, kind: str, at: int) -> str:
        words = ["strands-patterns", "faults", *self.inputs, "--scenario", self.scenario]
        words += ["--pattern", self.pattern, "--fault", kind, "--at", str(at)]
        if self.scenario == "refunds":
            words.append("--rules" if self.settings.rules else "--no-rules")
        for name in ("model", "base_url", "context_window", "max_turns", "max_tokens", "timeout"):
            if (value := getattr(self.settings, name)) != getattr(Settings, name):
                words += [f"--{name.replace('_', '-')}", str(value)]
        return shlex.join(words)


def batches(
    job: Job, inputs: Sequence[str], pattern: str, settings: Settings, rules: bool | None
) -> list[Batch]:
    """With the rules off and on, unless `rules` chooses or the job has none."""
    given = tuple(inputs) if job.scenario == "events" else (job.case,)
    modes = (False, True) if job.has_rules and rules is None else (bool(rules),)
    return [Batch(job.scenario, given, pattern, replace(settings, rules=mode)) for mode in modes]


def sweep(work: Sequence[Batch], on_batch: Callable[[int], None]) -> list[Row]:
    """`on_batch` is told how many runs each batch had, as it ends."""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    rows: list[Row] = []
    with ExitStack() as stack:
        done: Iterable[list[Row]] = map(_rows, work)
        if (workers := min(cores or 1, len(work))) > 1:
            done = stack.enter_context(get_context("spawn").Pool(workers, _prepare)).imap(
                _rows, work
            )
        for batch in done:
            rows += batch
            on_batch(len(batch))
    return rows


def _prepare() -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # The parent ends the pool on Ctrl-C.
    silence_the_sdk()


def _rows(batch: Batch) -> list[Row]:
    return [row for row, _ in batch.runs()]
