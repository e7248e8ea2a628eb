"""`new`."""

import shlex
from pathlib import Path

import click

from strands_scenarios import BadInput

from ..catalog import PATTERNS, PROJECT_SCENARIO, Settings


@click.command()
@click.argument("pattern", type=click.Choice(list(PATTERNS)))
@click.argument("folder", metavar="DIR", type=click.Path(file_okay=False, path_type=Path))
@click.option(
    "--scenario",
    default=PROJECT_SCENARIO,
    show_default=True,
    metavar="FILE",
    help="Your task file.",
)
@click.option("--case", metavar="NAME", help="The one case to make tests from. By default all.")
def new(pattern: str, folder: Path, scenario: str, case: str | None) -> None:
    """Write a project to start from: your roles in that pattern, in plain Strands, with tests."""
    if folder.exists() and any(not entry.name.startswith(".") for entry in folder.iterdir()):
        raise BadInput(f"{folder} is not empty, and nothing is overwritten. Name a new folder.")
    from ..analysis.prices import Prices
    from ..engine.inputs import load_jobs
    from ..task.job import TaskJob
    from ..task.writing.case_tests import Case
    from ..task.writing.project import project_of, write
    from ..views.terminal import say, tell
    from .measure import measure

    loaded = load_jobs(scenario, [case] if case else [], every_case=True)
    if not (
        jobs := [job for job in loaded if isinstance(job, TaskJob) and not job.fixed_hand_over]
    ):
        raise BadInput(f"`new` needs a task file with ROLES, which {scenario} is not.")
    if pattern not in jobs[0].bundled_patterns:
        raise BadInput(
            f"{scenario} wires {pattern} itself. `new` writes this project's patterns, from ROLES."
        )
    plans = [(job, [pattern], Settings()) for job in jobs]
    runs = [comparison.all[0].run for comparison in measure(plans, Prices(), both_ends=False)]
    for run in (run for run in runs if run.status != "completed" or run.mistake or run.harm):
        why = run.why or "It waits for a person, and the example gives no answer."
        where = f"On {run.job.case}: " if runs[1:] else ""
        raise BadInput(f"{pattern} does not do this task, so nothing was written. {where}{why}")
    cases = [Case(j.case, j.example, run, j.counts_as) for j, run in zip(jobs, runs, strict=True)]
    project = project_of(jobs[0].file, pattern, jobs[0].source.rules, cases)
    write(project.files, folder)
    for leak, name in {leak: run.job.case for run in runs for leak in run.leaks.values()}.items():
        tell(f"Warning, on {name}: {leak} Its test is marked as failing.")
    for name in project.untested:
        tell(f"No case gave a call for test_{name} to try. It is skipped until you write one.")
    say(f"Wrote {folder}, and its tests pass. Next:")
    say(f'  cd {shlex.quote(str(folder))} && pip install ".[test]" && pytest', wrap=False)
