"""The `new` and `update` commands."""

import shlex
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

import click

from strands_scenarios import BadInput

from ..catalog import PATTERNS, Settings
from . import options

if TYPE_CHECKING:
    from ..analysis.comparison import Comparison
    from ..task.job import TaskJob
    from ..task.writing.project import Tests

_FOLDER, _FILE = click.Path(file_okay=False, path_type=Path), click.Path(path_type=Path)


@click.command()
@click.argument("pattern", type=click.Choice(list(PATTERNS)))
@click.argument("folder", metavar="DIR", type=_FOLDER)
@options.task_file
@click.option(
    "--case", metavar="NAME", help="Write tests for this case only. By default, for every case."
)
def new(pattern: str, folder: Path, scenario: str, case: str | None) -> None:
    """Write a starter project from your task file.

    The project goes in DIR, which must be new or empty. It has your roles connected in the chosen
    pattern, in plain Strands, and tests made from your cases.
    """
    if folder.exists() and any(not entry.name.startswith(".") for entry in folder.iterdir()):
        raise BadInput(f"{folder} is not empty, and nothing is overwritten. Name a new folder.")
    from ..analysis.across import best_cost
    from ..task.writing.project import project_of, write
    from ..task.writing.wirings import team_file
    from ..views.terminal import say, tell

    jobs = _jobs(scenario, [case] if case else [])
    if jobs[0].file.project:
        raise BadInput(f"{scenario} is a project already. Run `strands-patterns update` in it.")
    if pattern not in jobs[0].bundled_patterns:
        raise BadInput(
            f"{scenario} has its own code for {pattern}. `new` can write only our built-in "
            "patterns, from the file's ROLES."
        )
    measured = _measured(jobs, pattern)
    tests, caching = (
        _tests(jobs, measured),
        best_cost(measured, pattern, False).must_ask_for_caching,
    )
    team = partial(team_file, pattern, jobs[0].team.listed, jobs[0].shape)
    write(project_of(jobs[0].file, folder.absolute().name, pattern, team, tests, caching), folder)
    say(f"Wrote {folder}, and its tests pass{', except for these:' if tests.left_to_do else '.'}")
    for sentence in tests.left_to_do:
        tell(sentence)
    if caching:
        say("Its model has prompt caching on, because your cases cost less that way.")
    say("Next:")
    say(f"  cd {shlex.quote(str(folder))} && pytest", wrap=False)


@click.command()
@click.argument("folder", metavar="[DIR]", default=".", type=_FOLDER)
@click.option(
    "--keep",
    multiple=True,
    type=_FILE,
    metavar="FILE",
    help="Keep this file as you edited it. May be repeated.",
)
@click.option(
    "--overwrite",
    multiple=True,
    type=_FILE,
    metavar="FILE",
    help="Write this file again, and discard your edits. May be repeated.",
)
def update(folder: Path, keep: Sequence[Path], overwrite: Sequence[Path]) -> None:
    """Update a project after its roles or cases change.

    Brings team.py and the tests up to date in a project that `new` wrote. DIR is the current folder
    by default.
    """
    from ..task.reading.projects import project_in
    from ..task.writing.update import Update
    from ..task.writing.wirings import team_file
    from ..views.terminal import say, tell

    if not (project := project_in(folder)):
        raise BadInput(f"{folder.absolute()} is not a project that `new` wrote.")
    jobs, pattern = _jobs(str(folder), []), project.pattern
    work, job = Update(folder, keep, overwrite), jobs[0]
    try:
        team = team_file(pattern, job.team.listed, job.shape, project.modules["roles"])
    except ValueError as error:
        raise BadInput(
            f"The {pattern} pattern cannot be built from these roles. {error}"
        ) from error
    if work.offer(project.path("team").relative_to(folder), team):
        del job.source.wirings[pattern]  # The pattern's own wiring makes the same requests.
        for one in jobs:
            one.bundled_patterns = [pattern]
    tests = _tests(jobs, _measured(jobs, pattern))
    work.add_tests(tests.files)
    accepted, changed = work.check(), work.write()
    say(f"Wrote {', '.join(map(Path.as_posix, changed))}." if changed else "It is up to date.")
    for path in work.kept:
        say(f"{path.as_posix()} was kept as you edited it.")
    for change in accepted:
        tell(f"The tests now allow this change, so check that you meant it: {change}.")
    for sentence in tests.left_to_do:
        tell(sentence)


def _jobs(scenario: str, cases: Sequence[str]) -> list["TaskJob"]:
    from ..engine.inputs import load_jobs
    from ..task.job import TaskJob

    loaded = load_jobs(scenario, cases, every_case=True)
    if not (jobs := [j for j in loaded if isinstance(j, TaskJob) and not j.fixed_hand_over]):
        raise BadInput(f"This needs a task file with ROLES, which {scenario} is not.")
    return jobs


def _measured(jobs: Sequence["TaskJob"], pattern: str) -> list["Comparison"]:
    """Run each case offline."""
    from ..analysis.prices import Prices
    from .measure import measure

    return measure([(job, [pattern], Settings()) for job in jobs], Prices(), with_reruns=False)


def _tests(jobs: Sequence["TaskJob"], measured: Sequence["Comparison"]) -> "Tests":
    from ..task.writing.case_tests import Case
    from ..task.writing.project import tests_of
    from ..views.terminal import tell

    runs = [comparison.all[0].run for comparison in measured]
    for run in (run for run in runs if run.status != "completed" or run.mistake or run.harm):
        why = (
            run.why
            or run.error
            or "The run stopped for approval, and the example does not say what the person answers."
        )
        where = f"On {run.job.case}: " if runs[1:] else ""
        raise BadInput(
            f"{run.pattern} does not complete this task correctly, so nothing was written. "
            f"{where}{why}"
        )
    for leak, name in {leak: run.job.case for run in runs for leak in run.leaks.values()}.items():
        tell(f"Warning, on {name}: {leak} Its test is marked as failing.")
    cases = [Case(j.case, j.example, run, j.counts_as) for j, run in zip(jobs, runs, strict=True)]
    return tests_of(jobs[0].source.rules, cases)
