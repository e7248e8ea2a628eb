"""`run`, `resume` and `list`."""

import shlex
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Any, NoReturn

import click
from click.core import ParameterSource
from platformdirs import user_state_path

from strands_scenarios import BadInput

from ..settings import LEGACY, PATTERNS, SCENARIOS
from . import options
from .compare import measure, one_job, present, save_recording

if TYPE_CHECKING:
    from strands_scenarios.refunds.records import Answer

    from ..stored import StoredRun


@click.command()
@click.argument("pattern")
@options.formats("ics")
@options.repeat
@options.record
@options.running
def run(
    pattern: str,
    inputs: tuple[str, ...],
    scenario: str | None,
    form: str,
    repeat: int,
    record: Path | None,
    state: Path,
    **given: Any,
) -> None:
    """Run one pattern, on the bundled sample if there is no INPUT.

    An events INPUT is a URL, an HTML file or a folder. A refunds INPUT is a sample case's name
    or a JSON file.
    """
    if form == "ics" and (scenario not in (None, "events") or repeat > 1):
        raise BadInput("--format ics is for one run of the events scenario.")
    from ..refunds_job import RefundsJob
    from ..stored import StoredRun
    from ..terminal import tell

    settings, job = options.settings_of(given), one_job(scenario, inputs)
    if repeat > 1:
        sys.exit(present(measure([job], [pattern], settings, repeat), form, record))
    if isinstance(job, RefundsJob):
        stored = StoredRun.create(state, job, pattern, settings)
        tell(f"Stored as run {stored.id}.")
        _advance(stored, None, form, state, record)
    [comparison] = measure([job], [pattern], settings)
    save_recording(record, comparison.runs[pattern])
    _finish(comparison.runs[pattern][0].to_json(), form)


@click.command()
@click.argument("run_id")
@click.option("--approve", is_flag=True, help="Pay the refund.")
@click.option("--reject", is_flag=True, help="Decline it, and tell the customer.")
@click.option("--edit", metavar="amount=VALUE", help="Pay this amount in its place.")
@options.formats()
@options.model
@options.limits
@options.remote
@options.state
def resume(
    run_id: str, approve: bool, reject: bool, edit: str | None, form: str, state: Path, **given: Any
) -> None:
    """Continue a stored run: with an answer, or with none after a crash.

    The run keeps the model and the limits that it had, unless you give others.
    """
    if reject and (approve or edit is not None):
        raise BadInput("Give only one of --approve, --reject and --edit.")
    from strands_scenarios.refunds.records import Answer

    from ..stored import StoredRun

    answer = Answer(approved=approve) if approve or reject else None
    if edit is not None:
        key, _, value = edit.partition("=")
        if key.strip() != "amount":
            raise BadInput("Only the amount can be edited, as in --edit amount=150.00.")
        answer = _edited(value)
    source = click.get_current_context().get_parameter_source
    changes = {k: v for k, v in given.items() if source(k) == ParameterSource.COMMANDLINE}
    _advance(StoredRun(state, run_id), answer, form, state, None, **changes)


def _edited(value: str) -> "Answer":
    from strands_scenarios.refunds.records import Answer, amount_of

    if not (amount := amount_of(value.strip())):
        raise BadInput(f"{value!r} is not an amount. Write a positive sum such as 150.00.")
    return Answer(approved=True, amount=amount)


def _ask(pending: dict[str, str]) -> "Answer | None":
    from strands_scenarios.refunds.records import Answer

    from ..terminal import safe

    question = "Refund {amount} for order {order}? (yes, no, later, or another amount)"
    try:
        said = click.prompt(safe(question.format(**pending)), err=True).strip().lower()
    except click.Abort:
        return None
    if said in ("y", "yes", "n", "no"):
        return Answer(approved=said.startswith("y"))
    return None if said == "later" else _edited(said)


def _advance(
    stored: "StoredRun",
    answer: "Answer | None",
    form: str,
    state: Path,
    record: Path | None,
    **changes: Any,
) -> NoReturn:
    from ..terminal import Progress, tell

    def advance(answer: "Answer | None") -> dict[str, Any]:
        with Progress() as progress:
            progress.start(f"run {stored.id}")
            return stored.advance(answer, progress.model_call, **changes)

    output = advance(answer)
    if answer and not stored.runs:
        tell(f"Run {stored.id} had finished already. Nothing was changed.")
    while output["status"] == "waiting" and sys.stdin.isatty() and sys.stderr.isatty():
        try:
            if not (answer := _ask(output["pending"])):
                break
            output = advance(answer)
        except BadInput as error:
            tell(error)
    save_recording(record, stored.runs)

    elsewhere = [] if state == user_state_path("strands-patterns") else ["--state", str(state)]
    command = shlex.join(["strands-patterns", "resume", stored.id, *elsewhere])
    hints = {
        "waiting": f"To answer: {command} --approve (or --reject, or --edit amount=VALUE)",
        "failed": f"To try again: {command}",
    }
    _finish(output, form, hints.get(output["status"]))


def _finish(output: dict[str, Any], form: str, hint: str | None = None) -> NoReturn:
    from ..terminal import say_json, tell
    from ..views import show_run

    if form == "json":
        say_json(output)
    elif form == "text" and (output["result"] or "error" not in output):
        show_run(output)
    elif form == "ics" and output["result"]:
        from strands_scenarios.events.calendar import Calendar
        from strands_scenarios.events.ics import to_ics

        calendar = Calendar(**output["result"])
        click.echo(to_ics(calendar), nl=False)
        for skipped in calendar.skipped:
            tell(f"Skipped {skipped.source}: {skipped.reason}")
    if "error" in output:
        tell(f"Error: {output['error']}")
    if hint:
        tell(hint)
    sys.exit({"completed": 0, "failed": 1, "waiting": 3}[output["status"]])


@click.command("list")
@options.formats()
@options.state
def list_(form: str, state: Path) -> None:
    """List the patterns, the scenarios with their samples, and open runs."""
    from strands_scenarios.events.sample import sample_pages
    from strands_scenarios.refunds.cases import CASES

    from ..stored import open_runs
    from ..terminal import say, say_json, say_table

    patterns = {**PATTERNS, LEGACY: "the same tasks on the deprecated tool (events only)"}
    samples = {"events": list(sample_pages().sources), "refunds": list(CASES)}
    runs = list(open_runs(state))
    if form == "json":
        say_json(
            {
                "patterns": [{"name": n, "summary": text} for n, text in patterns.items()],
                "scenarios": [
                    {"name": n, "summary": text, "samples": samples[n]}
                    for n, text in SCENARIOS.items()
                ],
                "open_runs": runs,
            }
        )
        return
    say_table([["pattern", "what it is"], *patterns.items()])
    for name, summary in SCENARIOS.items():
        say(f"\n{name}: {summary}", "bold")
        say(", ".join(samples[name]))
    if runs:
        keys = ["run_id", "status", "pattern", "case"]
        say()
        say_table([keys, *([entry[key] for key in keys] for entry in runs)])
