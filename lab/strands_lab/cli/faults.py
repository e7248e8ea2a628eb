"""The `faults` command."""

import sys
from collections.abc import Sequence
from contextlib import redirect_stdout
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from strands_scenarios import BadInput, RunFailed

from . import options
from .help import Grouped

if TYPE_CHECKING:
    from ..engine.sweep import Batch, Row

LONG_CONVERSATION = 10

_FAILS_THE_CHECK = "harmful", "silent", "runaway"


def run_sweep(work: Sequence["Batch"]) -> tuple[list["Row"], list[str]]:
    from ..engine.sweep import sweep
    from ..views.terminal import Progress

    sizes: list[int] = []
    with Progress() as progress, redirect_stdout(sys.stderr):

        def on_batch(runs: int) -> None:
            sizes.append(runs)
            progress.step(f"faults: batch {len(sizes)} of {len(work)}, {sum(sizes):,} runs so far")

        return sweep(work, on_batch)


@click.command(cls=Grouped)
@options.patterns
@click.option(
    "--fault",
    "kinds",
    multiple=True,
    metavar="KIND",
    help="Inject only this kind of fault. May be repeated.",
)
@click.option(
    "--at",
    type=options.POSITIVE,
    metavar="STEP",
    help="Inject faults only at this step, and print each run's trace.",
)
@click.option(
    "--with",
    "second",
    metavar="KIND:STEP",
    help="Add this second fault to every run, as in tool-error:3.",
)
@click.option(
    "--pairs",
    type=options.POSITIVE,
    metavar="N",
    help="Run a random sample of N runs with two faults each. If the rules are tried both off "
    "and on, each gets N runs.",
)
@click.option("--seed", type=int, default=0, help="The random seed for --pairs.")
@click.option(
    "--check",
    is_flag=True,
    help="Exit with status 1 if any run is silently wrong, does harm or loops until a limit "
    "stops it. The rules stay on, unless you give --no-rules.",
)
@options.formats("markdown")
@options.running
def faults(
    inputs: tuple[str, ...],
    scenario: str | None,
    wanted: tuple[str, ...],
    kinds: tuple[str, ...],
    at: int | None,
    second: str | None,
    pairs: int | None,
    seed: int,
    check: bool,
    form: str,
    state: Path,
    **given: Any,
) -> None:
    """Show how each pattern copes when something goes wrong.

    A fault is a typical failure, such as a tool error or a model's mistake. This injects each kind
    of fault at each step, one per run, and reports the outcomes.

    With no INPUT and no --scenario it covers the bundled events, refunds, oncall and article tasks,
    which takes minutes. A task that has rules is run with them both off and on, unless you give
    --rules or --no-rules.
    """
    from strands_testkit.faults.kinds import KINDS

    from ..engine.inputs import load_all, plans
    from ..engine.sweep import batches
    from ..views.terminal import tell

    other, _, step = (second or "").partition(":")
    if unknown := {*kinds, *filter(None, [other])} - set(KINDS):
        raise BadInput(f"There is no fault {min(unknown)!r}. There are: {', '.join(KINDS)}.")
    if second and not step.isdigit():
        raise BadInput("--with takes a fault and its step, as in --with tool-error:3.")
    if pairs and (at or second):
        raise BadInput("--pairs chooses the steps itself. Leave out --at and --with.")
    settings = options.settings_of(given)
    rules = settings.rules if check or options.is_given("rules") or not settings.rules else None
    jobs = load_all(scenario, inputs, wanted, every_case=True)
    short = [job for job in jobs if len(job.messages) <= LONG_CONVERSATION] or jobs
    for job in (job for job in jobs if job not in short and not inputs):
        tell(
            f"Note: the case {job.case} of {job.scenario} is a long conversation, so it was left "
            "out. Give its name to include it."
        )
    planned = plans(jobs if inputs else short, wanted, settings)
    work = [b for job, patterns, s in planned for p in patterns for b in batches(job, p, s, rules)]
    also = (other, int(step)) if second else None
    work = [replace(batch, kinds=kinds, at=at, second=also, seed=seed) for batch in work]
    work = _share(pairs, work) if pairs else work

    with redirect_stdout(sys.stderr):
        traced = [pair for batch in work for pair in batch.runs()] if at else []
    rows, problems = (
        ([{**r, "trace": str(run.trace)} for r, run in traced], []) if at else run_sweep(work)
    )
    if not rows:
        if problems:
            raise RunFailed(problems[0])
        raise BadInput(
            "No such fault can happen at those steps. Leave out --at or --fault to try more."
        )
    _present(rows, traced, form, lists_runs=len(wanted) == len(kinds) == 1)
    for kind in (kind for kind in kinds if not pairs):
        hit = {row["pattern"] for row in rows if row["fault"] == kind}
        if missed := [p for p in dict.fromkeys(batch.pattern for batch in work) if p not in hit]:
            tell(f"Note: {kind} cannot apply to any step of {', '.join(missed)}.")
    for problem in problems:
        tell(f"Error: {problem}")
    if bad := [row for row in rows if check and row["outcome"] in _FAILS_THE_CHECK]:
        tell(f"The check failed: {len(bad):,} run(s) were silent, harmful or runaway.")
    sys.exit(1 if bad or problems else 0)


def _share(pairs: int, work: Sequence["Batch"]) -> list["Batch"]:
    """Spread the sample evenly over the cases and patterns."""
    shared = []
    for rules in (False, True):
        group = [batch for batch in work if batch.settings.rules == rules]
        counts = (len(range(n, pairs, len(group))) for n in range(len(group)))
        shared += [replace(b, pairs=count) for b, count in zip(group, counts, strict=True) if count]
    return shared


def _present(rows: list["Row"], traced: Sequence[Any], form: str, *, lists_runs: bool) -> None:
    from ..analysis.grid import NOTE, grids
    from ..analysis.summary import summary
    from ..views.grids import grid_table, show_grids
    from ..views.runs import show_run
    from ..views.terminal import markdown, markdown_table, say, say_json

    if form == "json":
        say_json({"runs": rows})
    elif form == "markdown":
        for grid in grids(rows):
            table = markdown_table(grid_table(grid))
            click.echo(f"### {markdown(grid.title)}\n\n{table}\n\n{grid.totals}\n")
        click.echo(NOTE)
    elif traced:
        for row, run in traced:
            say(run.trace, wrap=False)
            show_run(summary(run), run.job)
            say(f"Error: {run.error}\n" if run.error else "")
            say("{fault} at step {at}, by {agent}: {outcome}".format(**row), "bold")
    else:
        show_grids(rows)
        if lists_runs:
            say()
            for row in rows:
                say(f"{row['outcome']:<9}{row['rerun']}", wrap=False)
