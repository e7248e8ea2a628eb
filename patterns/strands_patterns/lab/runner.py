"""Runs one pattern on one job, and measures it."""

import asyncio
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, reduce
from typing import Any

from opentelemetry.trace import get_tracer
from strands.models.model import Model
from strands.types.exceptions import ContextWindowOverflowException, EventLoopException

from strands_scenarios import RunFailed
from strands_scenarios.usage import Usage
from strands_testkit import OfflineError, Trace, causality
from strands_testkit.injection import Injection, SkippingLoop

from .budget import Budget
from .job import Job, Outcome
from .models import advice, cost, models
from .settings import Settings


@dataclass
class Run:
    job: Job
    pattern: str
    settings: Settings
    outcome: Outcome
    trace: Trace
    error: str | None = None
    overflowed: bool = False
    capped: bool = False

    @property
    def status(self) -> str:
        return "failed" if self.error else "waiting" if self.outcome.pending else "completed"

    @property
    def correct(self) -> bool | None:
        if not self.job.has_answer or self.status == "waiting":
            return None
        return self.status == "completed" and bool(self.outcome.correct)

    @property
    def passed(self) -> bool:
        return self.status == "completed" and self.correct is not False

    @cached_property
    def metrics(self) -> Usage:
        calls = self.trace.calls
        here = Usage(
            model_calls=len(calls),
            input_tokens=sum(call.input_tokens for call in calls),
            fresh_input_tokens=sum(call.fresh_input_tokens for call in calls),
            output_tokens=sum(call.output_tokens for call in calls),
            peak_context_tokens=max((call.input_tokens for call in calls), default=0),
            depth=max((call.depth for call in calls), default=0),
        )
        return reduce(Usage.beside, self.outcome.elsewhere, here)

    @cached_property
    def cost(self) -> float | None:
        return None if self.outcome.elsewhere else cost(self.trace, self.settings)

    def to_json(self) -> dict[str, Any]:
        optional = {
            "case": None if self.job.scenario == "events" else self.job.case,
            "error": self.error,
            "pending": None if self.error else self.outcome.pending,
            "cost_usd": self.cost,
        }
        return {
            "pattern": self.pattern,
            "scenario": self.job.scenario,
            "model": self.settings.model,
            "status": self.status,
            "correct": self.correct,
            "result": self.outcome.result,
            "metrics": self.metrics.model_dump(),
            **{key: value for key, value in optional.items() if value is not None},
        }


def execute(
    job: Job,
    pattern: str,
    settings: Settings,
    *,
    injection: Injection | None = None,
    on_call: Callable[[str], None] = lambda role: None,
) -> Run:
    """A failed run is returned like any other. Only a model that cannot be set up raises."""
    provided = models(settings, job.policies)
    budget = Budget(settings, job.size, on_call)
    run = Run(job, pattern, settings, Outcome(), Trace())

    def model_for(role: str) -> Model:
        if injection:
            return budget.wrap(role, injection.wrap(role, provided(role), run.trace))
        return budget.wrap(role, run.trace.wrap(role, provided(role)))

    async def solve() -> None:
        span = get_tracer(__name__).start_as_current_span(f"run {pattern} on {job.scenario}")
        with span, causality.tracking():
            try:
                await budget.in_time(job.solve(pattern, model_for, settings, run.outcome))
            except Exception as error:
                run.error = _describe(error)

    skipping = injection and settings.model == "offline"
    with asyncio.Runner(loop_factory=SkippingLoop if skipping else None) as runner:
        runner.run(solve())
    run.capped = budget.exhausted
    run.error = budget.stopped or _cause(run) or run.error
    return run


def _cause(run: Run) -> str | None:
    """A model's failure is the cause of what follows, even where the SDK swallowed it."""
    for call in run.trace.calls:
        if isinstance(call.error, ContextWindowOverflowException):
            run.overflowed = True
            return f"The {call.agent}'s context overflowed: {call.error}"
        if isinstance(call.error, OfflineError):
            return f"{call.agent}: {call.error}"
        if run.error and call.error and (what_to_do := advice(call.error, run.settings)):
            return what_to_do
    return None


def _describe(error: BaseException) -> str:
    if isinstance(error, EventLoopException):
        return _describe(error.original_exception)
    if isinstance(error, ExceptionGroup):
        return _describe(error.exceptions[0])
    return str(error) if isinstance(error, RunFailed) else f"{type(error).__name__}: {error}"
