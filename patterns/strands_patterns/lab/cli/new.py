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
@click.option(
    "--case", metavar="NAME", help="The case to make the tests from. By default the first."
)
def new(pattern: str, folder: Path, scenario: str, case: str | None) -> None:
    """Write a project to start from: your roles in that pattern, in plain Strands, with tests."""
    if folder.exists() and any(not entry.name.startswith(".") for entry in folder.iterdir()):
        raise BadInput(f"{folder} is not empty, and nothing is overwritten. Name a new folder.")
    from ..analysis.prices import Prices
    from ..engine.inputs import load_jobs, one_job
    from ..views.terminal import say, tell
    from .measure import measure

    job = one_job(scenario, [case] if case else [])
    if pattern not in job.bundled_patterns:
        raise BadInput(
            f"{scenario} wires {pattern} itself. `new` writes this project's patterns, from ROLES."
        )
    others = [] if case or not job.weights else load_jobs(scenario, (), every_case=True)[1:]
    plans = [(each, [pattern], Settings()) for each in (job, *others)]
    run, *more = (c.all[0].run for c in measure(plans, Prices(), both_ends=False))
    for each in (r for r in (run, *more) if r.status != "completed" or r.mistake or r.harm):
        why = each.why or "It waits for a person, and the example gives no answer."
        where = f"On {each.job.case}: " if more else ""
        raise BadInput(f"{pattern} does not do this task, so nothing was written. {where}{why}")
    for path, content in job.project(pattern, run).items():
        (folder / path).parent.mkdir(parents=True, exist_ok=True)
        with (folder / path).open("xb") as file:
            file.write(content)
    for leak in run.leaks.values():
        tell(f"Warning: {leak} Its test is marked as failing.")
    for each in more:
        for leak in each.leaks.values():
            tell(f"Warning, on {each.job.case}: {leak}")
    if more:
        tell(f"Its tests are made from the case {job.case} alone. --case NAME takes another.")
    say(f"Wrote {folder}. Next:")
    say(f'  cd {shlex.quote(str(folder))} && pip install ".[test]" && pytest', wrap=False)
