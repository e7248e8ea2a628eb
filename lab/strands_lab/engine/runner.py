"""Runs one pattern on one job."""

import asyncio
import threading
import time
from collections.abc import Callable

from opentelemetry.trace import get_tracer
from strands.models.model import Model
from strands.types.exceptions import EventLoopException

from strands_scenarios import ModelFor, RunFailed
from strands_team import sdk
from strands_testkit import OfflineError
from strands_testkit.errors import RequestNotRecorded, SdkChanged
from strands_testkit.faults.injection import Injection, SkippingLoop
from strands_testkit.model import causality
from strands_testkit.sdk import wording
from strands_testkit.traces import following

from ..catalog import Settings
from .budget import Budget
from .job import Job
from .models import models, window_of
from .provider_errors import advice
from .run import Run
from .watching import watching

REPLAY_MISMATCH = (
    "This run does not match the recording. A recording replays only with the same agents, "
    "prompts and input that it was made with. `view` and `draft` can still read it."
)


def execute(
    job: Job,
    pattern: str,
    settings: Settings,
    *,
    injection: Injection | None = None,
    on_call: Callable[[str], None] = lambda role: None,
    stop: threading.Event | None = None,
) -> Run:
    """Run the pattern on the job, and return the run even if it failed.

    This raises only if a model cannot be set up, or if the SDK has changed.
    """
    run = Run(job, pattern, settings)
    run.skipped, run.has_a_fault = job.cannot_express(pattern), bool(injection)
    if run.skipped:
        return run
    run.trace._on_call = watching.get()
    following.install()
    provided = models(settings, job, pattern)
    budget = Budget(run, on_call, stop)
    run.window = window_of(settings, provided)

    def model_for(role: str) -> Model:
        wrap = injection.wrap if injection else lambda role, model, trace: trace.wrap(role, model)
        return budget.wrap(role, wrap(role, provided(role), run.trace))

    async def solve() -> Exception | None:
        span = get_tracer(__name__).start_as_current_span(f"run {pattern} on {job.scenario}")
        with span, causality.tracking():
            try:
                await budget.in_time(_converse(run, model_for))
            except Exception as error:
                run.error = _describe(error)
                run.trace._end_turn(error=run.error)
                return error
        return None

    started = time.perf_counter()
    skipping = injection and settings.is_offline
    with asyncio.Runner(loop_factory=SkippingLoop if skipping else None) as runner:
        failure = runner.run(solve())
    _stop_if_the_sdk_has_changed(run, failure)
    run.measured_seconds = time.perf_counter() - started if settings.is_live else None
    run.capped = budget.exhausted
    run.error = budget.stopped or _cause(run) or run.error
    if injection:  # The fault is what went wrong.
        run.unplayable = None
    elif run.unplayable:
        run.error, run.mistake, run.harm, run.leaks = None, None, None, {}
    return run


def _stop_if_the_sdk_has_changed(run: Run, failure: BaseException | None) -> None:
    """Raise SdkChanged if the run failed because the SDK has changed.

    That is not the pattern's fault, so it must not be shown as a failed run in a table.
    """
    # The offline policies parse the SDK's wording of a team's messages.
    if run.settings.is_offline:
        inner = (call.invocation for call in run.trace.calls if call.invocation)
        wording.require(*{one.parent.kind for one in inner if one.parent})
    for error in (failure, *(call.error for call in run.trace.calls)):
        while error:
            if isinstance(error, SdkChanged | sdk.SdkChanged):
                raise SdkChanged(str(error)) from error
            error = error.__cause__


async def _converse(run: Run, model_for: ModelFor) -> None:
    async with run.job.open(run, model_for) as send:
        for message in run.job.messages:
            run.turns += 1
            run.trace.next_turn()
            run.waiting = await send(message)
            if run.waiting:
                run.note_the_wait(run.waiting)
            run.approvals.update(["a call"] if run.waiting else [])
            while run.waiting and (answer := run.job.answer(run, run.waiting)) is not None:
                run.waiting = await send(answer)
            if run.waiting:
                return


def _cause(run: Run) -> str | None:
    """Return the failed model call that explains the run's outcome, even if the SDK hid it."""
    calls = run.trace.calls
    last_of = {call.agent: call for call in calls}
    for call in calls:
        # An agent that trims its history and asks again has overcome an overflow.
        if call.overflowed and (run.error or run.mistake or last_of[call.agent] is call):
            run.overflowed = True
            return f"The {call.agent}'s context overflowed: {call.error}"
        if isinstance(call.error, RequestNotRecorded):
            return f"{REPLAY_MISMATCH}\n{call.agent}: {call.error}"
        if isinstance(call.error, OfflineError):
            return f"{call.agent}: {call.error}"
        if (
            run.error
            and call.error
            and (what_to_do := advice(call.error, run.settings, call.agent))
        ):
            run.provider_failed = True
            return what_to_do
    return None


def _describe(error: BaseException) -> str:
    if isinstance(error, EventLoopException):
        return _describe(error.original_exception)
    if isinstance(error, ExceptionGroup):
        return _describe(error.exceptions[0])
    return str(error) if isinstance(error, RunFailed) else f"{type(error).__name__}: {error}"
