"""Turns command-line input into jobs, and reports the user's mistakes before any model runs."""

from collections.abc import Sequence
from dataclasses import replace

from strands_scenarios import BadInput

from ..catalog import DEFAULT_SCENARIO, ON_REQUEST, SCENARIOS, VARIANTS, Settings, scenario_module
from .extras import require
from .job import Job


def load_jobs(scenario: str, inputs: Sequence[str], *, every_case: bool = False) -> list[Job]:
    """Load a scenario's jobs. With no inputs, load its sample, or all its cases if `every_case`."""
    return list(scenario_module(scenario).load(scenario, inputs, every_case=every_case))


def load_all(
    scenario: str | None, inputs: Sequence[str], wanted: Sequence[str], *, every_case: bool = False
) -> list[Job]:
    """Load the jobs for `compare` and `faults`, which by default run all the usual scenarios."""
    if scenario or inputs or set(wanted) & set(ON_REQUEST):
        name = scenario or DEFAULT_SCENARIO
        is_a_file = name not in SCENARIOS or SCENARIOS[name].is_a_file
        return load_jobs(name, inputs, every_case=every_case or is_a_file)
    usual = [name for name, entry in SCENARIOS.items() if not entry.on_request]
    return [job for name in usual for job in load_jobs(name, (), every_case=every_case)]


def one_job(scenario: str | None, inputs: Sequence[str]) -> Job:
    job, *others = load_jobs(scenario or DEFAULT_SCENARIO, inputs)
    if others:
        raise BadInput(f"This command takes one {scenario} case. `compare` takes several.")
    return job


def plans(
    jobs: Sequence[Job], wanted: Sequence[str], settings: Settings
) -> list[tuple[Job, list[str], Settings]]:
    """Return each job with its patterns and settings, after checking that they fit together.

    Every option that was given must apply to at least one of the jobs.
    """
    given = [name for name in VARIANTS if getattr(settings, name) != getattr(Settings, name)]
    planned = [(job, _patterns(job, wanted)) for job in jobs]
    for name in given:
        variant, option = VARIANTS[name], " ".join(settings.words(name))
        scenarios = " or ".join(variant.scenarios)
        if variant.pattern and any(p != [variant.pattern] or not j.takes(name) for j, p in planned):
            option = option.split()[0] if variant.metavar else option
            raise BadInput(
                f"{option} is for the {variant.pattern} pattern on the {scenarios} task only."
            )
        if not any(job.takes(name) for job in jobs):
            where = f" It is for {scenarios}." if scenarios else ""
            where = " That task has no RULES." if name == "rules" else where
            raise BadInput(f"{option} does not apply to {jobs[0].scenario}.{where}")
        if variant.extra:
            require(variant.extra)
    if "hand_over" in given and "offline" not in settings.models:
        raise BadInput(
            "--hand-over is for the offline model only. A real model decides for itself what to "
            "pass on."
        )
    if settings.remote and not settings.remote.lower().startswith(("http://", "https://")):
        raise BadInput("--remote takes the service's URL, such as http://127.0.0.1:9000.")
    check_roles("--model", list(settings.role_models), jobs)
    for job, patterns in planned:
        job.check(patterns, settings)

    def settings_of(job: Job) -> Settings:
        return replace(settings, **{n: getattr(Settings, n) for n in given if not job.takes(n)})

    return [(job, patterns, settings_of(job)) for job, patterns in planned]


def check_roles(option: str, roles: Sequence[str], jobs: Sequence[Job]) -> None:
    known = sorted({role for job in jobs for role in job.roles or ()})
    if all(job.roles for job in jobs) and (unknown := set(roles) - set(known)):
        raise BadInput(
            f"{option}: there is no role {min(unknown)!r}. There are: {', '.join(known)}."
        )


def _patterns(job: Job, wanted: Sequence[str]) -> list[str]:
    if unknown := [name for name in wanted if name not in job.patterns]:
        known = ", ".join(job.patterns)
        raise BadInput(f"{job.scenario} has no pattern {unknown[0]!r}. It has: {known}.")
    return list(dict.fromkeys(wanted)) or job.usual_patterns
