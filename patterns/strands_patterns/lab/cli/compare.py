"""`compare` and `context`."""

import sys
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from strands_scenarios import BadInput

from ..settings import OFFLINE_NOTE, Settings
from . import options

if TYPE_CHECKING:
    from ..comparison import Comparison
    from ..job import Job
    from ..runner import Run


def measure(
    jobs: Sequence["Job"], wanted: Sequence[str], settings: Settings, repeat: int = 1
) -> list["Comparison"]:
    from ..comparison import Comparison
    from ..inputs import patterns_for
    from ..runner import execute
    from ..terminal import Progress

    plans = [(job, patterns_for(job, wanted, settings)) for job in jobs]
    with Progress() as progress:

        def once(job: "Job", pattern: str) -> "Run":
            progress.start(f"{pattern} on {job.scenario}")
            return execute(job, pattern, settings, on_call=progress.model_call)

        return [
            Comparison(job, {p: [once(job, p) for _ in range(repeat)] for p in patterns})
            for job, patterns in plans
        ]


def save_recording(path: Path | None, runs: Sequence["Run"]) -> None:
    from strands_testkit import Recording

    if path and runs:
        Recording.save(path, *(run.trace for run in runs), model_name=runs[0].settings.model)


def present(comparisons: Sequence["Comparison"], form: str, record: Path | None) -> int:
    """Print the comparisons, and give the exit status."""
    from ..comparison import LEGEND
    from ..terminal import say, say_json
    from ..views import comparison_markdown, show_comparison

    runs = [run for c in comparisons for repeats in c.runs.values() for run in repeats]
    save_recording(record, runs)
    notes = [LEGEND, *[OFFLINE_NOTE] * (runs[0].settings.model == "offline")]
    if form == "json":
        repeats = [summary for c in comparisons for summary in c.repeats()]
        say_json({"runs": [r.to_json() for r in runs], **({"repeats": repeats} if repeats else {})})
    elif form == "markdown":
        click.echo("\n".join([*map(comparison_markdown, comparisons), " ".join(notes)]))
    else:
        for comparison in comparisons:
            show_comparison(comparison)
        say(" ".join(notes), "dim")
    statuses = {run.status for run in runs}
    return 1 if "failed" in statuses else 3 if "waiting" in statuses else 0


@click.command()
@options.patterns
@options.formats("markdown")
@options.output_file("--report", "Also write one self-contained HTML page.")
@click.option("--faults", "with_faults", is_flag=True, help="Put the fault grid in the report.")
@options.repeat
@options.record
@options.running
def compare(
    inputs: tuple[str, ...],
    scenario: str | None,
    wanted: tuple[str, ...],
    form: str,
    report: Path | None,
    with_faults: bool,
    repeat: int,
    record: Path | None,
    state: Path,
    **given: Any,
) -> None:
    """Run all six patterns on the same input.

    With no INPUT and no --scenario, on every scenario's sample.
    """
    if with_faults and not report:
        raise BadInput("--faults goes with --report FILE.html. The `faults` command prints a grid.")
    from ..inputs import load_all
    from ..terminal import tell
    from .decide import plan_sweep, run_sweep

    settings = options.settings_of(given)
    jobs = load_all(scenario, inputs, wanted)
    comparisons = measure(jobs, wanted, settings, repeat)
    status = present(comparisons, form, record)
    if report:
        from ..report import write_report

        write_report(report, comparisons, [])  # Kept, even if the sweep fails.
        if with_faults:
            rows = run_sweep(plan_sweep(jobs, inputs, wanted, settings, None))
            write_report(report, comparisons, rows)
        tell(f"Wrote {report}")
    sys.exit(status)


def one_job(scenario: str | None, inputs: Sequence[str]) -> "Job":
    from ..inputs import load_jobs

    job, *others = load_jobs(scenario or "events", inputs)
    if others:
        raise BadInput(f"This command takes one {scenario} case. `compare` takes several.")
    return job


@click.command()
@click.argument("pattern")
@click.option("--find", multiple=True, metavar="TEXT", help="Follow this text too.")
@click.option("--call", "numbers", multiple=True, type=int, metavar="N", help="Print this request.")
@click.option("--full", is_flag=True, help="Print every request.")
@options.formats()
@options.running
def context(
    pattern: str,
    inputs: tuple[str, ...],
    scenario: str | None,
    find: tuple[str, ...],
    numbers: tuple[int, ...],
    full: bool,
    form: str,
    state: Path,
    **given: Any,
) -> None:
    """Show who saw what, and any request in full."""
    if not all(text.strip() for text in find):
        raise BadInput("--find needs some text.")
    from ..sightings import Sightings
    from ..terminal import say_json, tell
    from ..views import context_json, show_call, show_context

    [comparison] = measure([one_job(scenario, inputs)], [pattern], options.settings_of(given))
    [run] = comparison.runs[pattern]
    sightings = Sightings(run, find)
    calls = dict(enumerate(sightings.calls, 1))
    if unknown := set(numbers) - set(calls):
        raise BadInput(f"There is no call {min(unknown)}. The run made {len(calls)}.")
    if form == "json":
        say_json(context_json(sightings, [calls[number] for number in numbers or calls]))
    else:
        if find or not numbers:
            show_context(run, sightings)
        for number in calls if full else numbers:
            show_call(number, calls[number])
    if run.outcome.elsewhere:
        tell("Calls made in another process are not shown.")
    if run.error:
        tell(f"Error: {run.error}")
    sys.exit({"completed": 0, "failed": 1, "waiting": 3}[run.status])
