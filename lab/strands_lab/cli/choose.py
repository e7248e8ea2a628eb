"""The `choose` command."""

import sys
from contextlib import redirect_stdout
from functools import partial
from typing import TYPE_CHECKING, Any

import click

from strands_scenarios import BadInput

from ..catalog import OFFLINE_NOTE, SCENARIOS, WINDOW, Settings, scenario_module
from . import options

if TYPE_CHECKING:
    from ..engine.job import Growth

MAX_TOKENS = 3_000_000
SEARCHED_ITEMS = 128

_SHAPES = {entry.shape: name for name, entry in SCENARIOS.items() if entry.shape}


@click.command()
@click.option(
    "--shape",
    type=click.Choice(list(_SHAPES)),
    default=next(iter(_SHAPES)),
    show_default=True,
    help="The kind of work. wide: each item can be handled on its own. sequential: every step "
    "needs all the items.",
)
@click.option(
    "--items",
    type=click.IntRange(1, 1000),
    default=10,
    show_default=True,
    help="The number of inputs, such as pages or documents.",
)
@click.option(
    "--tokens-per-item",
    type=click.IntRange(1, 25_000),
    default=2000,
    show_default=True,
    help="The size of each item.",
)
@options.inputs
@click.option(
    "--scenario",
    metavar="FILE",
    help="Scale up your own task file, instead of using --shape, --items and --tokens-per-item.",
)
@click.option(
    "--grow",
    type=click.Choice(["payloads", "items", "turns"]),
    multiple=True,
    help="What to scale up in that task: the size of its tool results (payloads), its number of "
    "items, or its number of turns. By default, each of these that it has.",
)
@options.window
@click.option(
    "--priority",
    type=click.Choice(["cost", "latency", "isolation"]),
    default="cost",
    show_default=True,
    help="What to rank by: the lowest cost, the shortest time (latency), or the smallest peak "
    "request size (isolation).",
)
@click.option(
    "--other-team",
    is_flag=True,
    help="Another team owns one of the agents, so it must be called over A2A.",
)
@options.variant("hand_over")
@options.price
@options.formats()
def choose(
    form: str,
    inputs: tuple[str, ...],
    scenario: str | None,
    grow: tuple[str, ...],
    hand_over: str,
    price: tuple[str, ...],
    **workload: Any,
) -> None:
    """Rank the patterns for the size of your workload.

    Runs every pattern on the offline model, and also finds the sizes at which the advice changes.
    With --scenario, INPUT names the case to scale up.
    """
    from ..analysis.choose import Chooser
    from ..analysis.prices import Prices
    from ..views.choice import show_choice
    from ..views.terminal import Progress, say, say_json

    workload["context_window"] = workload["context_window"] or WINDOW
    if (grow or inputs) and not scenario:
        raise BadInput("--grow and a case's name can be used only with --scenario FILE.")
    growths = (
        _of_a_task(scenario, inputs, grow, workload) if scenario else [_of_a_shape(**workload)]
    )
    settings = Settings(context_window=workload["context_window"], hand_over=hand_over)
    prices, asked = (
        Prices(options.by_role(price)),
        {key: workload[key] for key in ("priority", "other_team")},
    )
    with Progress() as progress, redirect_stdout(sys.stderr):
        out = _wrong_on_a_case(scenario, settings) if scenario and not inputs else {}
        choosers = [Chooser(g, settings, prices, progress.step, out=out, **asked) for g in growths]
        ranking = choosers[0].ranking()
        advice = {
            "workload": workload,
            "winner": ranking[0]["pattern"] if ranking[0]["usable"] else None,
            "caching": ranking[0]["caching"],
            "ranking": ranking,
            "searched_up_to": growths[0].most,
            "searched": {growth.unit: growth.most for growth in growths},
            "changes": [change for chooser in choosers for change in chooser.changes()],
        }
    if form == "json":
        say_json(advice)
        return
    show_choice(advice)
    if workload["other_team"]:
        say("If the other team's part is a tool and not an agent, single with MCP is simpler.")
    if not scenario:
        say(
            "These figures are for a bundled task at your sizes. For your own task, use "
            "--scenario FILE."
        )
    else:
        say(
            f"These figures are for the case {workload['case']} only. `compare` covers all the "
            "cases."
        )
    say(OFFLINE_NOTE, "dim")


def _wrong_on_a_case(scenario: str, settings: Settings) -> dict[str, str]:
    """Return the patterns that fail on the task's other cases, each with the reason.

    Only the first case is scaled up, but a pattern must be correct on the others too.
    """
    from ..analysis.summary import passed, summary
    from ..engine.inputs import load_jobs
    from ..engine.runner import execute

    out: dict[str, str] = {}
    for job in load_jobs(scenario, (), every_case=True)[1:]:
        for pattern in (p for p in job.usual_patterns if p not in out and job.weights):
            if not passed(run := summary(execute(job, pattern, settings))):
                out[pattern] = (
                    f"On {job.case}: {run.get('why') or run.get('error') or 'it needs approval'}"
                )
    return out


def _of_a_shape(
    shape: str, items: int, tokens_per_item: int, context_window: int, **_: Any
) -> "Growth":
    from strands_testkit.model.request import CHARACTERS_PER_TOKEN

    from ..engine.job import Growth

    if items * tokens_per_item > MAX_TOKENS:
        raise BadInput(
            f"The items may total {MAX_TOKENS:,} tokens at most. Lower --items or "
            "--tokens-per-item."
        )
    sized = partial(
        scenario_module(_SHAPES[shape]).sized, characters=tokens_per_item * CHARACTERS_PER_TOKEN
    )
    # From one item to just past what fills a window, if that is within reach.
    most = min(context_window // tokens_per_item + 1, SEARCHED_ITEMS, MAX_TOKENS // tokens_per_item)
    return Growth("items", sized, items, (1, 3), max(most, items))


def _of_a_task(
    scenario: str, inputs: tuple[str, ...], grow: tuple[str, ...], workload: dict[str, Any]
) -> list["Growth"]:
    from ..engine.inputs import one_job

    for name in ("shape", "items", "tokens_per_item"):
        if options.is_given(name):
            raise BadInput(f"--{name.replace('_', '-')} cannot be used with --scenario.")
        del workload[name]
    job = one_job(scenario, inputs)
    workload |= {"scenario": scenario, "case": job.case}
    growths = job.what_ifs.growths(workload["context_window"])
    if not growths:
        raise BadInput(
            f"`choose` cannot scale up {scenario}. It needs a task file with ROLES and an example."
        )
    if missing := set(grow) - set(growths):
        raise BadInput(f"{job.case} has no {min(missing)} to grow. It has: {', '.join(growths)}.")
    return [growths[name] for name in grow or growths]
