"""From what the user typed to jobs, with every mistake caught before a model runs."""

from collections.abc import Sequence
from pathlib import Path

from strands_scenarios import BadInput
from strands_scenarios.events.sample import sample_answer, sample_pages
from strands_scenarios.events.tools import Pages, is_url
from strands_scenarios.refunds.cases import CASES
from strands_scenarios.refunds.records import RefundRequest

from .events_job import EventsJob
from .extras import require
from .job import Job
from .own_job import OwnJob, load_module
from .refunds_job import RefundsJob
from .settings import LEGACY, SCENARIOS, Settings


def load_jobs(scenario: str, inputs: Sequence[str], *, every_case: bool = False) -> list[Job]:
    """With no inputs, the scenario's sample, or else `every_case` that it has."""
    if scenario == "events":
        if not inputs:
            return [EventsJob(sample_pages(), sample_answer())]
        if inputs[0] in CASES and not Path(inputs[0]).exists():
            raise BadInput(f"{inputs[0]} is a refunds case. Add --scenario refunds.")
        return [EventsJob(Pages.from_inputs(inputs))]
    if scenario == "refunds":
        return [_refund(name) for name in inputs or (CASES if every_case else ["eligible"])]
    module = load_module(scenario)
    cases = list(module["CASES"])
    if unknown := set(inputs) - set(cases):
        raise BadInput(f"{scenario} has no case {min(unknown)!r}. It has: {', '.join(cases)}.")
    return [OwnJob(scenario, module, c) for c in inputs or (cases if every_case else cases[:1])]


def load_all(
    scenario: str | None, inputs: Sequence[str], wanted: Sequence[str], *, every_case: bool = False
) -> list[Job]:
    """For `compare` and `faults`, which take every scenario when they are given nothing."""
    scenarios = [scenario or "events"] if scenario or inputs or LEGACY in wanted else SCENARIOS
    every_case = every_case or scenario not in (None, *SCENARIOS)
    return [job for name in scenarios for job in load_jobs(name, inputs, every_case=every_case)]


def _refund(name: str) -> RefundsJob:
    if name in CASES:
        return RefundsJob(name, CASES[name].request)
    if not Path(name).is_file():
        raise BadInput(f"{name!r} is neither a JSON file nor a sample case: {', '.join(CASES)}.")
    return RefundsJob(name, RefundRequest.from_file(Path(name)))


def patterns_for(job: Job, wanted: Sequence[str], settings: Settings) -> list[str]:
    """The wanted patterns, or the default ones, once they and the options are known to fit."""
    if unknown := [name for name in wanted if name not in job.patterns]:
        known = ", ".join(job.patterns)
        raise BadInput(f"{job.scenario} has no pattern {unknown[0]!r}. It has: {known}.")
    patterns = list(dict.fromkeys(wanted)) or [name for name in job.patterns if name != LEGACY]
    for option, given, pattern, scenarios in (
        ("--tools mcp", settings.tools == "mcp", "single", ["refunds"]),
        ("--prompt sop", settings.prompt == "sop", "single", ["refunds"]),
        ("--engine temporal", settings.engine == "temporal", "workflow", ["events"]),
        ("--remote", settings.remote, "a2a", list(SCENARIOS)),
    ):
        if given and (patterns != [pattern] or job.scenario not in scenarios):
            raise BadInput(f"{option} is for the {pattern} pattern on {' or '.join(scenarios)}.")
    if settings.remote and not is_url(settings.remote):
        raise BadInput("--remote takes the service's URL, such as http://127.0.0.1:9000.")
    if settings.remote and isinstance(job, EventsJob) and not all(map(is_url, job.pages.sources)):
        raise BadInput("With --remote the sources must be URLs: the service reads no local file.")
    for extra, needed in (
        ("legacy", LEGACY in patterns),
        ("cedar", settings.cedar),
        ("temporal", settings.engine == "temporal"),
    ):
        if needed:
            require(extra)
    return patterns
