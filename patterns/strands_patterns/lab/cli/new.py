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
    from ..analysis.cost import Prices
    from ..engine.inputs import one_job
    from ..views.terminal import say, tell
    from .measure import measure

    job = one_job(scenario, [case] if case else [])
    if pattern not in job.bundled_patterns:
        raise BadInput(
            f"{scenario} wires {pattern} itself. `new` writes this project's patterns, from ROLES."
        )
    [comparison] = measure([(job, [pattern], Settings())], Prices(), both_ends=False)
    run = comparison.all[0].run
    if run.status != "completed" or run.mistake or run.harm:
        why = run.why or "It waits for a person, and the example gives no answer."
        raise BadInput(f"{pattern} does not do this task, so nothing was written. {why}")
    for path, content in job.project(pattern, run).items():
        (folder / path).parent.mkdir(parents=True, exist_ok=True)
        with (folder / path).open("xb") as file:
            file.write(content)
    for leak in run.leaks.values():
        tell(f"Warning: {leak} Its test is marked as failing.")
    say(f"Wrote {folder}. Next:")
    say(f'  cd {shlex.quote(str(folder))} && pip install ".[test]" && pytest', wrap=False)
