"""The `compare` command."""

import shlex
import sys
from collections import Counter
from collections.abc import Sequence
from dataclasses import asdict, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from strands_scenarios import BadInput

from . import options
from .help import Grouped

if TYPE_CHECKING:
    from ..analysis.baseline import Change
    from ..analysis.comparison import Comparison
    from ..analysis.trials import Plan
    from ..catalog import Settings
    from ..views.verdict import Verdict

MAX_CASES_SHOWN = 8


@click.command(cls=Grouped)
@options.patterns
@options.formats("markdown")
@click.option(
    "--explain",
    is_flag=True,
    help="Also print every note on the advice, and the figures for each case and turn.",
)
@options.output_file("--report", "Also write the results as a self-contained HTML page.")
@click.option(
    "--faults",
    "with_faults",
    is_flag=True,
    help="Also inject faults, and add their outcomes to the --report page.",
)
@options.price
@click.option(
    "--check",
    is_flag=True,
    help="Exit with status 1 if any run is not correct. With --baseline, do so only for a "
    "regression, or for a run that does harm or cannot be simulated.",
)
@click.option(
    "--baseline",
    type=click.Path(dir_okay=False, path_type=Path),
    help="Show what has changed since this saved output of `compare --format json`.",
)
@click.option(
    "--tolerance",
    type=options.Number(min=0),
    default=10,
    show_default=True,
    metavar="PERCENT",
    help="How far cost, time or the largest request may grow over the baseline before it counts "
    "as a regression.",
)
@click.option(
    "--versus",
    metavar="OPTIONS",
    help="Run an A/B test: run everything again with these options changed, and say which side "
    "passes more often.",
)
@options.repeat
@options.record
@options.running
def compare(
    inputs: tuple[str, ...],
    scenario: str | None,
    wanted: tuple[str, ...],
    form: str,
    explain: bool,
    report: Path | None,
    with_faults: bool,
    price: tuple[str, ...],
    check: bool,
    baseline: Path | None,
    tolerance: float,
    versus: str | None,
    repeat: int,
    parallel: int | None,
    record: Path | None,
    state: Path,
    **given: Any,
) -> None:
    """Run all six patterns on one task, and say which to use.

    INPUT names a case, which is one example of the task. For the events task it is a URL, an HTML
    file or a folder, and for refunds it may be a JSON file.

    With no INPUT and no --scenario, this compares the patterns on one sample each of the bundled
    events, refunds, oncall and article tasks.
    """
    if with_faults and not report:
        raise BadInput(
            "--faults needs --report FILE.html. To print the outcomes, use the `faults` command."
        )
    if options.is_given("tolerance") and not baseline:
        raise BadInput("--tolerance can be used only with --baseline FILE.")
    if versus and (baseline or with_faults):
        raise BadInput("--versus cannot be used with --baseline or --faults.")
    from ..analysis import versus as variants
    from ..analysis.baseline import OTHER_PRICE, changes, read_baseline
    from ..analysis.comparison import runs_of
    from ..engine.inputs import load_all, plans
    from ..views.terminal import tell
    from .measure import measure, prices_for, save_recording

    earlier = read_baseline(baseline) if baseline else None
    settings, jobs = options.settings_of(given), load_all(scenario, inputs, wanted)
    ones = plans(jobs, wanted, settings)
    others = _variant_b(versus, ones, inputs, wanted, settings) if versus else []
    prices = prices_for(price, ones)
    if versus:
        tell(variants.outlook(max(Counter(p for _, its, _ in ones for p in its).values()), repeat))
    comparisons = measure([*ones, *others], prices, repeat=repeat, parallel=parallel, state=state)
    trials = runs_of(comparisons)
    save_recording(record, trials)
    ab = variants.versus(comparisons[: len(ones)], comparisons[len(ones) :]) if versus else []
    if report:  # Write it first: if the output is piped, the reader may close the pipe early.
        _write_report(report, comparisons, ones if with_faults else [], ab)

    changed = changes(earlier, trials, tolerance / 100) if earlier else None
    if any(change.is_of_another_method for change in changed or ()):
        tell(OTHER_PRICE)
    present(comparisons, form, changed, ab, versus or "", explain=explain)
    if left_out := sum(bool(trial.json.get("provider_failed")) for trial in trials if repeat > 1):
        tell(f"The provider failed in {left_out} run(s). The pass rates leave those runs out.")
    if check and (failures := _failures(comparisons, changed)):
        tell(
            f"The check failed: {failures[0]}"
            + f" And {len(failures) - 1} more." * (len(failures) > 1)
        )
        sys.exit(1)
    sys.exit(0 if check else exit_status(comparisons))


def _failures(comparisons: Sequence["Comparison"], changed: Sequence["Change"] | None) -> list[str]:
    """Return the reasons why --check fails.

    With a baseline, a run that was already wrong is not a failure, but a harmful run always is.
    """
    from ..analysis.summary import passed

    runs = [trial.json for comparison in comparisons for trial in comparison.all]
    tried = [run for run in runs if run["status"] != "skipped" or run.get("cannot_simulate")]
    bad = [
        run
        for run in tried
        if run.get("harm") or run.get("cannot_simulate") or (changed is None and not passed(run))
    ]
    failures = [
        f"{run['pattern']}: {run.get('why') or run.get('error') or 'it stopped for approval.'}"
        for run in bad
    ]
    failures += [
        f"{c.pattern}: {what.rstrip('.')}." for c in changed or () for what in c.regressions
    ]
    return failures if tried else ["no pattern could express the task."]


def _variant_b(
    words: str,
    ones: Sequence["Plan"],
    inputs: Sequence[str],
    wanted: Sequence[str],
    settings: "Settings",
) -> list["Plan"]:
    from ..engine.inputs import load_all, plans

    parser = options.running(click.command(add_help_option=False)(lambda **_: None))
    try:
        context = parser.make_context("--versus", shlex.split(words))
    except (click.UsageError, ValueError) as error:
        raise BadInput(
            f"--versus takes options in quotes, such as --versus=--no-rules. {error}"
        ) from None
    changed = {
        k: v for k, v in context.params.items() if k != "inputs" and options.is_given(k, context)
    }
    if context.params["inputs"] or "state" in changed or not changed:
        raise BadInput('--versus takes options in quotes, such as --versus "--model openai:ID".')
    jobs = [job for job, *_ in ones]
    if scenario := changed.pop("scenario", None):
        jobs = load_all(scenario, inputs, wanted)
    fields = options.fields_of(changed)
    if "model" in fields:
        if "" not in options.by_role(changed["model"]):
            fields |= {
                "model": settings.model,
                "role_models": settings.role_models | fields["role_models"],
            }
        elif fields["model"].partition(":")[0] != settings.model.partition(":")[0]:
            fields = {
                "base_url": None
            } | fields  # Never send one provider's key to another's address.
    others = plans(jobs, wanted, replace(settings, **fields))
    if [(job.case, patterns) for job, patterns, _ in ones] != [
        (job.case, p) for job, p, _ in others
    ]:
        raise BadInput("--versus needs the same cases and patterns on both sides.")
    return list(others)


def _write_report(
    path: Path,
    comparisons: Sequence["Comparison"],
    to_sweep: Sequence["Plan"],
    ab: Sequence[dict[str, Any]],
) -> None:
    from ..engine.sweep import batches
    from ..views.report import write_report
    from ..views.terminal import tell
    from .faults import run_sweep

    # Write the page now, so that it exists even if the user stops the fault sweep.
    write_report(path, comparisons, options.command_line(), ab=ab)
    if to_sweep:
        rules = (
            to_sweep[0][2].rules
            if options.is_given("rules") or to_sweep[0][2].prompt == "sop"
            else None
        )
        work = [
            b for job, patterns, s in to_sweep for p in patterns for b in batches(job, p, s, rules)
        ]
        write_report(path, comparisons, options.command_line(), *run_sweep(work))
    tell(f"Wrote {path}")


def present(
    comparisons: Sequence["Comparison"],
    form: str,
    changed: Sequence["Change"] | None = None,
    ab: Sequence[dict[str, Any]] | None = None,
    variant_b: str = "",
    *,
    explain: bool = True,
) -> None:
    from ..analysis.baseline import VERSION
    from ..analysis.repeats import repeats
    from ..analysis.verdict import decide, overall
    from ..analysis.verdict.against_the_run import findings_in, in_short
    from ..views import comparisons as view
    from ..views.findings import OF_A_DRAFT, findings_json, findings_markdown, show_findings
    from ..views.terminal import markdown, markdown_table, say, say_json, say_table
    from ..views.verdict import worded

    sides = [
        {"variant": "AB"[2 * n >= len(comparisons)]} if ab else {} for n in range(len(comparisons))
    ]
    titles = [f"Variant {side['variant']}, " if side else "" for side in sides]
    ab_title = f"B ({variant_b}) against A"
    decision, found = None if ab else overall(comparisons), findings_in(comparisons)
    one = worded(decision) if decision else None
    opening = one if comparisons[1:] else None  # This replaces each case's own advice.

    def verdict(comparison: "Comparison") -> "Verdict":
        return one if one and not opening else worded(decide(comparison))

    if form == "json":
        each = list(zip(comparisons, sides, strict=True))
        optional = {
            "overall": one and one.json(),
            "repeats": [summary | side for c, side in each for summary in repeats(c)],
            "changes": [asdict(change) for change in changed or ()],
            "versus": ab,
        }
        whole = {
            "version": VERSION,
            "runs": [trial.json | side for c, side in each for trial in c.all],
            "verdicts": [
                {"scenario": c.job.scenario, "case": c.job.case, **verdict(c).json(), **side}
                | ({"as_it_ran": in_short(c.job.as_it_ran)} if c.job.as_it_ran else {})
                for c, side in each
            ],
        }
        whole |= findings_json(found) if found else {}
        say_json(whole | {key: value for key, value in optional.items() if value})
    elif form == "markdown":
        parts = [
            *([findings_markdown(found, OF_A_DRAFT)] if found else []),
            *([view.overall_markdown(comparisons, opening)] if opening else []),
            *(
                view.comparison_markdown(c, t, None if opening else verdict(c))
                for c, t in zip(comparisons, titles, strict=True)
            ),
            view.footnote(comparisons, wide=True),
        ]
        if changed is not None:  # In a pull request, the changes matter most.
            parts = [
                view.changes_markdown(changed),
                "<details><summary>All figures</summary>\n",
                *parts,
                "\n</details>",
            ]
        if ab:
            parts.insert(0, f"## {markdown(ab_title)}\n\n{markdown_table(view.versus_table(ab))}\n")
        click.echo("\n".join(parts))
    else:
        if found:
            show_findings(found, OF_A_DRAFT)
        if said := opening:
            view.show_overall(comparisons, opening, explain=explain)
        most = len(comparisons) if not opening else MAX_CASES_SHOWN if explain else 0
        for comparison, title in zip(comparisons[:most], titles, strict=False):
            # A task's cases get no advice of their own, which could contradict the overall advice.
            said = opening or verdict(comparison)
            view.show_comparison(comparison, title, None if opening else said, explain=explain)
        if explain and (rest := comparisons[most:]):
            say(
                f"{len(rest)} more cases are not shown. To see one, give its name, such as "
                f"{rest[0].job.case}.\n"
            )
        say(view.footnote(comparisons, explain=explain), "dim")
        if changed is None and not ab:
            say(f"Next: {view.next_command(comparisons, said)}", wrap=False)
        if changed is not None:
            say()
            view.show_changes(changed)
        if ab:
            say(f"\n{ab_title}, with 95% intervals\n", "bold")
            say_table(view.versus_table(ab))


def exit_status(comparisons: Sequence["Comparison"]) -> int:
    statuses = {trial.json["status"] for comparison in comparisons for trial in comparison.all}
    if "failed" in statuses:
        return 1
    if "waiting" in statuses:
        return 3
    return 0 if all(comparison.good for comparison in comparisons) else 1
