"""The `view` and `draft` commands, which read the recorded runs of a user's own app."""

from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING

import click

from strands_scenarios import BadInput

from . import options
from .context import check_find, chosen, show

if TYPE_CHECKING:
    from strands_testkit import Trace

MAX_SHOWN = 50

file = click.argument("path", metavar="FILE", type=click.Path(exists=True, path_type=Path))
which = click.option(
    "--run", "wanted", metavar="N", help="Use only this run. Give its number or its trace id."
)


@click.command()
@file
@which
@options.requests
@options.watch
@click.option(
    "--price",
    multiple=True,
    metavar="[AGENT=]MODEL",
    help="Use this model's prices and caching rules, for all agents or for one. By default, "
    "each call is priced by the model that the file names.",
)
@options.formats()
@options.output_file("--report", "Also write the results as a self-contained HTML page.")
def view(
    path: Path,
    wanted: str | None,
    find: tuple[str, ...],
    numbers: tuple[int, ...],
    full: bool,
    watch: bool,
    price: tuple[str, ...],
    form: str,
    report: Path | None,
) -> None:
    """Show what your app's runs cost, and what to change.

    Shows where the cost goes, which changes would lower it, and what each agent saw. It calls no
    model.

    FILE holds a Strands app's OpenTelemetry spans, messages or sessions, a recording, or an
    OpenAI-style chat log. It may also be a folder of such files.
    """
    check_find(find)
    from ..analysis.prices import Prices
    from ..analysis.sightings import Sightings, found
    from ..profiler.profile import Profiler
    from ..views import loaded_runs
    from ..views.breakdown import breakdown_json, show_breakdown
    from ..views.findings import findings_json, show_findings
    from ..views.report import write_runs
    from ..views.runs import context_json
    from ..views.terminal import say_json, tell
    from ..views.watching import Watcher

    shown: list[loaded_runs.LoadedRun] = []
    total, saw, totals = 0, Counter[tuple[str, str]](), Counter[str]()
    prices = Prices(options.by_role(price))
    profiler = Profiler(prices.of_a_recorded_call)
    is_about_requests = bool(numbers or full or watch)
    for number, trace in _runs(path, wanted, and_later=False):
        run = loaded_runs.LoadedRun(number, trace, Sightings(trace.calls, found(find)))
        if report or form == "json" or not is_about_requests:
            profiler.add(trace)
        total += 1
        saw.update(run.who_saw_each_text())
        totals.update(run.totals)
        if total <= MAX_SHOWN:
            shown.append(run)
    if total > 1 and is_about_requests:
        raise BadInput(f"{path} holds {total:,} runs. Choose one with --run N.")
    profile = profiler.profile()
    for agent in sorted(set(prices.given) - {"", *profile.breakdown}) if profile.total else ():
        tell(f"No agent called {agent!r} ran, so the --price given for it had no effect.")
    if form == "text" and profile.total and not is_about_requests:
        show_breakdown(profile)
        show_findings(profile.findings)
    if report:
        write_runs(report, shown, total, profile, options.command_line())
        tell(f"Wrote {report}")
    if form == "json":
        runs = [
            {"run": r.number, "id": r.trace.name, "lacks": r.gaps, "failure": r.failure}
            | context_json(r.sightings, list(chosen(r.sightings, numbers).values()))
            for r in shown
        ]
        costs = {"breakdown": breakdown_json(profile), **findings_json(profile.findings)}
        say_json({"total": total, "totals": dict(totals), **costs, "runs": runs})
    elif watch:
        Watcher().show_all(shown[0].sightings.record.entries)
    elif total == 1:
        show(shown[0].title, shown[0].sightings, find, numbers, full)
    else:
        loaded_runs.show_runs(shown, total, saw)
    if form != "json" and not (numbers or full):
        loaded_runs.show_totals(total, totals)
    if total > MAX_SHOWN:
        tell(f"These are the first {MAX_SHOWN} of {total:,} runs. --run N shows any other.")
    for run in (run for run in shown if run.failure):
        tell(f"Run {run.number} failed. {run.failure}")
    for remark in dict.fromkeys(run.remark for run in shown if run.remark):
        tell(f"Note: {remark}")


@click.command()
@file
@which
def draft(path: Path, wanted: str | None) -> None:
    """Turn your app's recorded runs into a task file.

    Prints a task file that you can give to `compare --scenario`. FILE is the same as for `view`.
    Each conversation in it becomes a case. With --run, only that run's conversation does.
    """
    from ..task.writing.conversations import MOST_CASES, conversations
    from ..task.writing.draft import task_file
    from ..views.terminal import tell

    left_out: list[str] = []
    traces = (trace for _, trace in _runs(path, wanted, and_later=True))
    found = conversations(traces, left_out.append, 1 if wanted else MOST_CASES)
    try:
        compile(text := task_file(found, left_out.append, tell), "draft", "exec")
    except (SyntaxError, RecursionError, MemoryError):
        raise BadInput("A value in that run is nested too deeply for a Python file.") from None
    click.echo(text.encode(), nl=False)  # Python reads it as UTF-8.
    for what, count in Counter(left_out).items():
        tell(f"Left out{f' {count} times' * (count > 1)}: {what}.")
    unseen = (why for turns in found for v in turns[0].visits for why in v.trace._unseen.values())
    for why in dict.fromkeys(unseen):
        tell(f"The draft may cost less than the run did, because {why}.")
    tell(
        "The draft contains the run's data, including any secrets in it. Read it before you "
        "share it."
    )


def _runs(path: Path, wanted: str | None, *, and_later: bool) -> Iterator[tuple[int, "Trace"]]:
    from strands_testkit import Runs

    from ..views.terminal import tell

    number, has_begun = 0, not wanted
    try:
        for number, trace in enumerate(Runs(path, note=tell), 1):
            if has_begun := has_begun or wanted in (str(number), trace.name):
                yield number, trace
                if wanted and not and_later:
                    return
    except ValueError as error:
        raise BadInput(str(error)) from error
    if not has_begun:
        raise BadInput(f"There is no run {wanted}. {path} holds {number:,} run(s).")
