"""The `rules` command."""

import click

from strands_scenarios import BadInput

from . import options


@click.command()
@click.argument("cases", nargs=-1, metavar="[CASE]...")
@options.task_file
def rules(cases: tuple[str, ...], scenario: str) -> None:
    """Propose rules for your task file.

    A rule is code that blocks a wrong call, requires a step or hides a secret. This prints RULES,
    worked out from the examples in your cases, for you to paste into the file.
    """
    from ..engine.inputs import load_jobs
    from ..task.job import TaskJob
    from ..task.writing.rules import as_source, proposed
    from ..views.terminal import tell

    jobs = load_jobs(scenario, cases, every_case=True)
    if not (examples := [job.example for job in jobs if isinstance(job, TaskJob)]):
        raise BadInput(f"`rules` needs a task file with ROLES, which {scenario} is not.")
    click.echo(as_source(proposed(examples)).encode(), nl=False)
    if not examples[0].team.effects:
        tell(
            "The task file has no EFFECTS. To get rules for the tools that have side effects, "
            "such as a payment, list those tools in EFFECTS."
        )
