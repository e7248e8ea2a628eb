"""The `run`, `resume` and `list` commands."""

import shlex
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any, NoReturn

import click
from platformdirs import user_state_path

from strands_scenarios import BadInput

from ..catalog import DEFAULT_SCENARIO, ON_REQUEST, PATTERNS, SCENARIOS, scenario_module
from . import options
from .compare import exit_status, present
from .help import Grouped

if TYPE_CHECKING:
    from ..analysis.prices import Prices
    from ..engine.job import Job
    from ..engine.stored import StoredRun

_OWN_FORMATS = {form: name for name, entry in SCENARIOS.items() for form in entry.formats}


@click.command(cls=Grouped)
@click.argument("pattern")
@options.watch
@options.formats(*_OWN_FORMATS)
@options.price
@options.repeat
@options.record
@options.running
def run(
    pattern: str,
    inputs: tuple[str, ...],
    scenario: str | None,
    watch: bool,
    form: str,
    price: tuple[str, ...],
    repeat: int,
    parallel: int | None,
    record: Path | None,
    state: Path,
    **given: Any,
) -> None:
    """Run one pattern on one case.

    PATTERN is single, agents-as-tools, swarm, graph, workflow or a2a, or one that your task file
    defines. With no --scenario, the task is events.

    INPUT names a case, which is one example of the task. For events it is a URL, an HTML file or a
    folder, and for refunds it may be a JSON file. With no INPUT, the task's sample is used.
    """
    if form in _OWN_FORMATS and (
        (scenario or DEFAULT_SCENARIO) != _OWN_FORMATS[form] or repeat > 1
    ):
        raise BadInput(
            f"--format {form} works only for a single run of the {_OWN_FORMATS[form]} task."
        )
    if watch and (form != "text" or repeat > 1):
        raise BadInput("--watch works only for a single run, with --format text.")
    from ..analysis.summary import summary
    from ..engine.inputs import one_job, plans
    from ..engine.stored import StorableJob, StoredRun
    from ..views.terminal import tell
    from .measure import measure, prices_for, save_recording

    settings, job = options.settings_of(given), one_job(scenario, inputs)
    planned = plans([job], [pattern], settings)
    prices = prices_for(price, planned)
    if isinstance(job, StorableJob) and repeat == 1:
        stored = StoredRun.create(state, job, pattern, settings)
        tell(f"Stored as run {stored.id}.")
        _advance(stored, None, form, state, record, prices, watch=watch)
    with _watched(watch):
        [comparison] = measure(
            planned, prices, repeat=repeat, parallel=parallel, state=state, with_reruns=False
        )
    save_recording(record, comparison.all)
    if repeat > 1:
        present([comparison], form)
        sys.exit(exit_status([comparison]))
    _finish(summary(comparison.all[0].run, prices), job, form)


@click.command(cls=Grouped)
@click.argument("run_id")
@click.option("--approve", is_flag=True, help="Approve the refund.")
@click.option("--reject", is_flag=True, help="Reject the refund.")
@click.option("--edit", metavar="amount=VALUE", help="Approve the refund, but for this amount.")
@options.formats()
@options.model
@options.price
@options.limits
@options.variant("remote")
@options.state
def resume(
    run_id: str,
    approve: bool,
    reject: bool,
    edit: str | None,
    form: str,
    price: tuple[str, ...],
    state: Path,
    **given: Any,
) -> None:
    """Continue a stored run of the refunds task.

    If the run needs approval, give --approve, --reject or --edit. If it failed or was killed, give
    none of them. `list` shows each unfinished run's RUN_ID.

    The run keeps the model and the limits that it had, unless you give others.
    """
    if reject and (approve or edit is not None):
        raise BadInput("Give only one of --approve, --reject and --edit.")
    from ..analysis.prices import Prices
    from ..engine.stored import StoredRun

    stored = StoredRun(state, run_id)
    answer = (
        stored.job.read_answer(approve, edit) if approve or reject or edit is not None else None
    )
    changes = options.fields_of(
        {name: value for name, value in given.items() if options.is_given(name)}
    )
    if "model" in changes and "" not in options.by_role(given["model"]):
        changes["model"] = stored.record.settings.model
    _advance(stored, answer, form, state, None, Prices(options.by_role(price)), **changes)


def _advance(
    stored: "StoredRun",
    answer: Any,
    form: str,
    state: Path,
    record: Path | None,
    prices: "Prices",
    *,
    watch: bool = False,
    **changes: Any,
) -> NoReturn:
    from ..analysis.comparison import Trial
    from ..analysis.summary import continued, summary
    from ..views.terminal import Progress, safe, tell
    from .measure import save_recording

    def advance(answer: Any) -> dict[str, Any]:
        with _watched(watch), Progress() as progress:
            progress.start(f"run {stored.id}")
            return stored.advance(
                answer,
                progress.model_call,
                lambda run, so_far: continued(so_far, summary(run, prices)),
                **changes,
            )

    output = advance(answer)
    if answer and not stored.runs:
        tell(f"Run {stored.id} had finished already. Nothing was changed.")
    while output["status"] == "waiting" and sys.stdin.isatty() and sys.stderr.isatty():
        try:
            typed = click.prompt(safe(stored.job.prompt(output["pending"])), err=True)
            if not (answer := stored.job.read_reply(typed.strip().lower())):
                break
            output = advance(answer)
        except click.Abort:
            break
        except BadInput as error:
            tell(error)
    save_recording(record, [Trial(run, {}) for run in stored.runs])

    elsewhere = [] if state == user_state_path("strands-patterns") else ["--state", str(state)]
    command = shlex.join(["strands-patterns", "resume", stored.id, *elsewhere])
    hints = {
        "waiting": f"To answer: {command} {stored.job.answer_hint}",
        "failed": f"To try again: {command}",
    }
    _finish(output, stored.job, form, hints.get(output["status"]))


@contextmanager
def _watched(is_on: bool) -> Iterator[None]:
    from ..engine.watching import watching
    from ..views.watching import Watcher

    token = watching.set((watcher := Watcher()).on_call if is_on else None)
    try:
        yield
    finally:
        watching.reset(token)
        if is_on:
            watcher.finish()


def _finish(output: dict[str, Any], job: "Job", form: str, hint: str | None = None) -> NoReturn:
    from ..views.runs import show_run
    from ..views.terminal import say_json, tell

    if form == "json":
        say_json(output)
    elif form == "text" and (output["result"] or "error" not in output):
        show_run(output, job)
    elif form in _OWN_FORMATS and output["result"]:
        content, left_out = job.results.exported(output["result"], form)
        click.echo(content, nl=False)
        for line in left_out:
            tell(line)
    if form != "json":
        for caveat in output.get("caveats", ()):
            tell(caveat)
    if "error" in output:
        tell(f"Error: {output['error']}")
    if hint:
        tell(hint)
    sys.exit(options.EXIT_STATUS[output["status"]])


@click.command("list")
@options.formats()
@options.state
def list_(form: str, state: Path) -> None:
    """List the patterns, bundled tasks and unfinished runs."""
    from ..engine.stored import open_runs
    from ..views.terminal import say, say_json, say_table

    patterns = {name: pattern.summary for name, pattern in PATTERNS.items()} | ON_REQUEST
    scenarios: list[dict[str, Any]] = [
        {"name": name, "summary": entry.summary, "samples": scenario_module(name).samples(name)}
        for name, entry in SCENARIOS.items()
    ]
    runs = list(open_runs(state))
    if form == "json":
        listed = [{"name": name, "summary": text} for name, text in patterns.items()]
        say_json({"patterns": listed, "scenarios": scenarios, "open_runs": runs})
        return
    say_table([["pattern", "what it is"], *patterns.items()])
    for entry in scenarios:
        say(f"\n{entry['name']}: {entry['summary']}", "bold")
        say(", ".join(entry["samples"]))
    if runs:
        keys = ["run_id", "status", "pattern", "case"]
        say()
        say_table([keys, *([entry[key] for key in keys] for entry in runs)])
