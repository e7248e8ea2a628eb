"""Runs a fault sweep: every fault at every step of every pattern, on all CPU cores."""

import os
import random
import shlex
import signal
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, replace
from multiprocessing import get_context
from typing import Any

from strands_scenarios import RunFailed
from strands_testkit.faults.injection import PLANTED, Injection, outcome_of
from strands_testkit.faults.kinds import KINDS, Fault, possible_faults

from ..catalog import Settings
from .garbage import collect_seldom
from .job import Job
from .quiet import silence_the_sdk
from .run import Run
from .runner import execute

Row = dict[str, Any]


@dataclass(frozen=True)
class Batch:
    """One run with no fault, and the faults to try on it. It can be sent to another process."""

    load: Callable[[], Job]
    pattern: str
    settings: Settings
    kinds: tuple[str, ...] = ()
    at: int | None = None
    second: tuple[str, int] | None = None
    """The kind and step of a second fault to add to each run."""
    pairs: int = 0
    """If set, sample this many runs with two faults, instead of trying every single fault."""
    seed: int = 0

    def runs(self) -> Iterator[tuple[Row, Run]]:
        job = self.load()
        clean = execute(job, self.pattern, self.settings)
        if clean.skipped:
            return
        # A leak that happens with no fault does not stop a sweep. Only a new leak counts.
        if clean.status != "completed" or clean.mistake or clean.harm:
            problem = clean.error or clean.why or f"it is {clean.status}"
            raise RunFailed(
                f"{self.pattern} does not pass {job.case} even with no fault injected: {problem}"
            )
        if not job.has_answer:
            job.expect(clean.result)
        made = 0
        for faults in self._faults(
            possible_faults(clean.trace, aides=job.aides, planted=job.planted), job
        ):
            run = execute(
                job, self.pattern, self.settings, injection=(injection := Injection(*faults))
            )
            # A real model, or the first of two faults, may have avoided that step.
            if injection.happened:
                yield self._row(run, clean, faults), run
                if (made := made + 1) == self.pairs:
                    return

    def _faults(self, possible: list[Fault], job: Job) -> Iterator[Sequence[Fault]]:
        chosen = [
            f for f in possible if f.kind in (self.kinds or KINDS) and self.at in (None, f.at)
        ]
        if self.pairs:
            pairs = [(one, other) for one in chosen for other in chosen if one.at < other.at]
            random.Random(f"{self.seed} {job.case} {self.pattern}").shuffle(pairs)
            yield from pairs
        elif self.second:
            others = [fault for fault in possible if (fault.kind, fault.at) == self.second]
            yield from ((one, other) for one in chosen for other in others)
        else:
            yield from ([fault] for fault in chosen)

    def _row(self, run: Run, clean: Run, faults: Sequence[Fault]) -> Row:
        job, (fault, *others) = run.job, faults
        leaks = [said for which, said in run.leaks.items() if which not in clean.leaks]
        harm = run.harm or next(iter(leaks), None)
        outcome = outcome_of(
            harmed=bool(harm),
            capped=run.capped,
            completed=run.status == "completed",
            correct=not run.mistake,
        )
        words = ["strands-patterns", "faults", *job.inputs, "--scenario", job.scenario]
        words += ["--pattern", self.pattern, "--fault", fault.kind, "--at", str(fault.at)]
        words += [word for other in others for word in ("--with", f"{other.kind}:{other.at}")]
        words += ["--rules"] if job.takes("rules") and self.settings.rules else []
        optional = {
            "why": harm or run.error or run.mistake,
            "with": [{"fault": f.kind, "at": f.at, "agent": f.agent} for f in others],
            "reached": fault.kind == "planted-instruction"
            and run.trace.seen_by(PLANTED, ignore_attachments=True),
        }
        return {
            "scenario": job.scenario,
            "case": job.case,
            "pattern": self.pattern,
            "rules": job.takes("rules") and self.settings.rules,
            "has_rules": job.takes("rules"),
            "fault": fault.kind,
            "at": fault.at,
            "agent": fault.agent,
            "outcome": outcome,
            **{key: value for key, value in optional.items() if value},
            "rerun": shlex.join([*words, *self.settings.words()]),
        }


def batches(job: Job, pattern: str, settings: Settings, rules: bool | None) -> list[Batch]:
    """Return batches with the rules off and on, unless `rules` picks one or the job has none."""
    modes = [False, True] if rules is None else [rules]
    return [
        Batch(job.loader(), pattern, replace(settings, rules=mode))
        for mode in (modes if job.takes("rules") else [True])
    ]


def sweep(work: Sequence[Batch], on_batch: Callable[[int], None]) -> tuple[list[Row], list[str]]:
    """Run the batches. Return a row for each run, and the reason why any batch could not run.

    `on_batch` receives each finished batch's number of runs.
    """
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    rows: list[Row] = []
    problems: dict[str, None] = {}
    with ExitStack() as stack:
        done: Iterable[list[Row] | str] = map(_rows, work)
        # Starting worker processes would take longer.
        is_small = sum(len(batch.kinds or KINDS) for batch in work) < 8
        if (workers := min(cores or 1, len(work))) > 1 and not is_small:
            pool = stack.enter_context(get_context("spawn").Pool(workers, _prepare))
            done = pool.imap(_rows, work)
        for batch in done:
            if isinstance(batch, str):
                problems[batch] = None
            else:
                rows += batch
            on_batch(0 if isinstance(batch, str) else len(batch))
    return rows, list(problems)


def _prepare() -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # The parent ends the pool on Ctrl-C.
    sys.stdout = sys.stderr  # For a user's agents that print.
    collect_seldom()
    silence_the_sdk()


def _rows(batch: Batch) -> list[Row] | str:
    try:
        return [row for row, _ in batch.runs()]
    except RunFailed as error:
        return str(error)
