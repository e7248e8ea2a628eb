"""`faults` and `choose`."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from strands_scenarios import BadInput

from ..settings import OFFLINE_NOTE, Settings
from . import options

if TYPE_CHECKING:
    from ..grid import Row
    from ..job import Job
    from ..sweep import Batch


def plan_sweep(
    jobs: Sequence["Job"],
    inputs: Sequence[str],
    wanted: Sequence[str],
    settings: Settings,
    rules: bool | None,
) -> list["Batch"]:
    from ..inputs import patterns_for
    from ..sweep import batches

    pairs = [(job, pattern) for job in jobs for pattern in patterns_for(job, wanted, settings)]
    return [b for job, pattern in pairs for b in batches(job, inputs, pattern, settings, rules)]


def run_sweep(work: Sequence["Batch"]) -> list["Row"]:
    from ..sweep import sweep
    from ..terminal import Progress

    sizes: list[int] = []
    with Progress() as progress:

        def on_batch(runs: int) -> None:
            sizes.append(runs)
            progress.step(f"faults: batch {len(sizes)} of {len(work)}, {sum(sizes):,} runs so far")

        return sweep(work, on_batch)


@click.command()
@options.inputs
@options.scenario
@options.patterns
@click.option(
    "--fault", "kinds", multiple=True, metavar="KIND", help="Only this one. May be repeated."
)
@click.option("--at", type=options.POSITIVE, metavar="STEP", help="Only this step, with its trace.")
@click.option("--rules/--no-rules", default=None, help="Only with the refund rules on, or off.")
@options.formats("markdown")
@options.model
@options.limits
@options.state
def faults(
    inputs: tuple[str, ...],
    scenario: str | None,
    wanted: tuple[str, ...],
    kinds: tuple[str, ...],
    at: int | None,
    rules: bool | None,
    form: str,
    state: Path,
    **given: Any,
) -> None:
    """Inject each fault at each step, and judge what comes of it.

    With no INPUT and no --scenario it sweeps every case of every scenario, which takes minutes.
    """
    from strands_testkit.faults import KINDS

    from ..grid import NOTE, grids
    from ..inputs import load_all
    from ..terminal import markdown_table, say, say_json
    from ..views import grid_table, show_grids, show_run

    if unknown := set(kinds) - set(KINDS):
        raise BadInput(f"There is no fault {min(unknown)!r}. There are: {', '.join(KINDS)}.")
    jobs = load_all(scenario, inputs, wanted, every_case=True)
    planned = plan_sweep(jobs, inputs, wanted, options.settings_of(given), rules)
    work = [replace(batch, kinds=kinds, at=at) for batch in planned]
    traced = [pair for batch in work for pair in batch.runs()] if at else []
    rows = [{**row, "trace": str(run.trace)} for row, run in traced] if at else run_sweep(work)
    if not rows:
        raise BadInput("That fault cannot happen there. Leave out --at or --fault to see more.")

    if form == "json":
        say_json({"runs": rows})
    elif form == "markdown":
        for grid in grids(rows):
            click.echo(f"### {grid.title}\n\n{markdown_table(grid_table(grid))}\n\n{grid.totals}\n")
        click.echo(NOTE)
    elif traced:
        for row, run in traced:
            say(run.trace, wrap=False)
            show_run(run.to_json())
            say(f"Error: {run.error}\n" if run.error else "")
            say("{fault} at step {at}, by {agent}: {outcome}".format(**row), "bold")
    else:
        show_grids(rows)
        if len(wanted) == len(kinds) == 1:
            say()
            for row in rows:
                say(f"{row['outcome']:<9}{row['rerun']}", wrap=False)


@click.command()
@click.option(
    "--shape",
    type=click.Choice(["wide", "sequential"]),
    default="wide",
    show_default=True,
    help="wide: items can be handled apart. sequential: each step needs them all.",
)
@click.option("--items", type=click.IntRange(1, 1000), default=10, show_default=True)
@click.option("--tokens-per-item", type=click.IntRange(1, 25_000), default=2000, show_default=True)
@options.window
@click.option(
    "--priority",
    type=click.Choice(["cost", "latency", "isolation"]),
    default="cost",
    show_default=True,
    help="What matters most.",
)
@click.option("--other-team", is_flag=True, help="Another team owns one of the agents.")
@options.formats()
def choose(form: str, **workload: Any) -> None:
    """Rank the patterns for the shape of your work."""
    from ..choose import Chooser, Workload
    from ..terminal import Progress, say, say_json
    from ..views import show_choice

    with Progress() as progress:
        advice = Chooser(Workload(**workload), progress.step).advise()
    if form == "json":
        say_json(advice)
        return
    show_choice(advice)
    if workload["other_team"]:
        say("If that team's part is a tool and not an agent, one agent with MCP is simpler.")
    say(OFFLINE_NOTE, "dim")
