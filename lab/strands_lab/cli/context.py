"""The `context` command."""

import sys
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from strands_scenarios import BadInput

from . import options
from .help import Grouped

if TYPE_CHECKING:
    from strands_testkit.traces.calls import ModelCall

    from ..analysis.sightings import Sightings


@click.command(cls=Grouped)
@click.argument("pattern")
@options.requests
@click.option(
    "--turn", type=options.POSITIVE, metavar="N", help="Show only this turn of a conversation."
)
@options.formats()
@options.running
def context(
    pattern: str,
    inputs: tuple[str, ...],
    scenario: str | None,
    find: tuple[str, ...],
    numbers: tuple[int, ...],
    full: bool,
    turn: int | None,
    form: str,
    state: Path,
    **given: Any,
) -> None:
    """Run one pattern, and show what each agent saw.

    Shows which agent saw each of the task's facts, what each hand-off passed on, and every model
    call. PATTERN and INPUT are the same as for `run`.
    """
    check_find(find)
    from ..analysis.prices import Prices
    from ..analysis.sightings import Sightings
    from ..engine.inputs import one_job, plans
    from ..views.runs import context_json
    from ..views.terminal import say_json, tell
    from .measure import measure

    job = one_job(scenario, inputs)
    if turn and turn > len(job.messages):
        raise BadInput(f"There is no turn {turn}. The case has {len(job.messages)} turn(s).")
    [comparison] = measure(plans([job], [pattern], options.settings_of(given)), Prices())
    run, other = (
        comparison.trials[pattern][0].run,
        comparison.with_everything_passed_on.get(pattern),
    )
    sightings = Sightings.of(run, other.run if other else None, find, turn)
    if form == "json":
        say_json(context_json(sightings, list(chosen(sightings, numbers).values())))
    else:
        title = f"{pattern} on {job.scenario} ({job.case}{f', turn {turn}' if turn else ''})"
        show(title, sightings, find, numbers, full)
    if run.remote_charges:
        tell("Calls made in another process are not shown.")
    if run.error or run.why:
        tell(f"Error: {run.error}" if run.error else run.why)
    sys.exit(options.EXIT_STATUS[run.status])


def check_find(find: Sequence[str]) -> None:
    if not all(text.strip() for text in find):
        raise BadInput("--find needs some text.")


def chosen(sightings: "Sightings", numbers: Sequence[int]) -> dict[int, "ModelCall"]:
    calls = dict(enumerate(sightings.calls, 1))
    if unknown := set(numbers) - set(calls):
        raise BadInput(f"There is no call {min(unknown)}. The run made {len(calls)} model call(s).")
    return {number: calls[number] for number in numbers or calls}


def show(
    title: str, sightings: "Sightings", find: Sequence[str], numbers: Sequence[int], full: bool
) -> None:
    from ..views.runs import show_call, show_context

    calls = chosen(sightings, numbers)
    if find or not numbers:
        show_context(title, sightings)
    for number, call in (chosen(sightings, ()) if full else calls if numbers else {}).items():
        show_call(number, call)
