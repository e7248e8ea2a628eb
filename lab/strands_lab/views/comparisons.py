"""Comparisons as tables, text and Markdown."""

import shlex
from collections.abc import Sequence

from ..analysis.across import across, weighted
from ..analysis.baseline import WATCHED, Change
from ..analysis.comparison import Comparison
from ..analysis.repeats import repeats
from ..analysis.summary import ESTIMATE, FIGURES, Json
from ..analysis.verdict.against_the_run import figures
from ..catalog import OFFLINE_NOTE
from .terminal import markdown, markdown_table, say, say_table
from .verdict import Verdict

Table = list[list[str]]

MAX_TURNS, MAX_CAUTIONS, MAX_INPUTS = 12, 3, 3
TURNS = "The cost of each turn, with no caching:"


def figures_table(comparison: Comparison, *, wide: bool = False) -> Table:
    """Return the table of figures. Without `wide`, it has only the columns that fit a terminal."""
    names = comparison.columns(wide=wide)
    rows = [["pattern", "result", *names], *_as_it_ran([comparison], names)]
    for pattern in comparison.trials:
        values = ((name, comparison.typical(pattern, name)) for name in names)
        cells = [
            "-" if value is None else FIGURES[name].form.format(value) for name, value in values
        ]
        rows.append([pattern, comparison.result(pattern), *cells])
    return rows


def _as_it_ran(cases: Sequence[Comparison], names: Sequence[str]) -> Table:
    """Return the row for the user's real runs, if every case was drafted from one."""
    runs = [case.job.as_it_ran for case in cases if case.job.as_it_ran]
    if len(runs) < len(cases):
        return []
    remarks = {
        "leaked": any(ran.leaks for ran in runs),
        "later turns only": any(ran.from_turn > 1 for ran in runs),
        "tokens estimated": any(ran.estimated for ran in runs),
    }
    row = ["as it ran", ", ".join(word for word, holds in remarks.items() if holds) or "-"]
    by_case = {case.job.case: figures(case, ran) for case, ran in zip(cases, runs, strict=True)}

    def cell(name: str) -> str:
        values = {case: FIGURES[name].of(run) for case, run in by_case.items()}
        if None in values.values():
            return "-"
        mean = weighted(cases, lambda case: values[case.job.case])
        return FIGURES[name].form.format(max(values.values()) if name == "peak" else mean)

    return [[*row, *map(cell, names)]]


def finished_turns(run: Json) -> list[Json]:
    """Return the turns that finished. The turn in which a run stopped would look too cheap."""
    return list(run.get("turns", []))[: None if run["status"] == "completed" else -1]


def turns_table(comparison: Comparison, most: int | None = MAX_TURNS) -> Table:
    """Return each turn's cost. A long conversation shows evenly spaced turns, and the last."""
    runs = {
        pattern: finished_turns(trials[0].json) for pattern, trials in comparison.trials.items()
    }
    count = max(map(len, runs.values()))
    step = -(-count // most) if most and count else 1
    shown = sorted({0, *range(count - 1, 0, -step)}) if count > 1 else []
    rows = [
        [
            str(n + 1),
            *(f"{t[n]['cost']['uncached']:,}" if n < len(t) else "-" for t in runs.values()),
        ]
        for n in shown
    ]
    return [["turn", *runs], *rows] if rows else []


def _rate(side: Json) -> str:
    return (
        "{:.0%} ({:.0%}-{:.0%})".format(side["pass_rate"], *side["interval"]) if side["n"] else "-"
    )


def repeats_table(comparison: Comparison) -> Table:
    summaries = repeats(comparison)
    k = str(min(3, *(summary["n"] for summary in summaries), 3))
    rows = [["pattern", "pass rate (95%)", f"pass^{k}", "calls", "input"]]
    for summary in summaries:
        spreads = (
            "{min:,}-{max:,}".format(**summary["spread"][key])
            for key in ("model_calls", "input_tokens")
        )
        rows.append([summary["pattern"], _rate(summary), f"{summary['pass_k'][k]:.0%}", *spreads])
    return rows if summaries else []


def versus_table(results: Sequence[Json]) -> Table:
    rows = [["pattern", "runs", "A passes", "B passes", "B - A, points", "finding"]]
    for result in results:
        points = (100 * value for value in (result["difference"] or 0, *result["interval"]))
        difference = "{:+.0f} ({:+.0f} to {:+.0f})".format(*points)
        rows.append(
            [
                result["pattern"],
                "{a[n]} and {b[n]}".format_map(result),
                _rate(result["a"]),
                _rate(result["b"]),
                difference if result["n"] else "-",
                result["finding"],
            ]
        )
    return rows


def changes_tables(changes: Sequence[Change]) -> dict[str, Table]:
    def moved(change: Change, name: str) -> str:
        if name not in change.figures:
            return "-"
        was, now = change.figures[name]
        return FIGURES[name].form.format(now) + (f" ({now / was - 1:+.0%})" if now != was else "")

    tables: dict[str, Table] = {}
    for change in changes:
        title = ": ".join(filter(None, (change.scenario, change.case)))
        result = (
            change.now if change.now == change.before else f"{change.now} (was {change.before})"
        )
        result = f"{change.now} (new)" if change.before == "new" else result
        row = [change.pattern, result, *(moved(change, name) for name in WATCHED)]
        tables.setdefault(title, [["pattern", "result", *WATCHED]]).append(row)
    return tables


def changes_lines(changes: Sequence[Change]) -> tuple[str, list[str]]:
    """Return the headline, and a line for each change."""
    lines = []
    for change in changes:
        where = f"{change.pattern} on {' '.join(filter(None, (change.scenario, change.case)))}"
        lines += [f"Worse, {where}: {what}" for what in change.regressions]
        lines += [
            f"Better, {where}: {what.replace(' sees ', ' no longer sees ', 1)}"
            for what in change.no_longer_seen
        ]
    count = sum(len(change.regressions) for change in changes)
    return f"{count or 'No'} regression{'s' * (count != 1)} against the baseline", lines


def legend(comparisons: Sequence[Comparison], *, wide: bool = False) -> dict[str, str]:
    names = dict.fromkeys(name for c in comparisons for name in c.columns(wide=wide))
    terms = {name: FIGURES[name].meaning for name in names}
    is_live = any(comparison.settings.is_live for comparison in comparisons)
    return terms | {"seconds": "measured" if is_live else ESTIMATE}


def footnote(comparisons: Sequence[Comparison], *, wide: bool = False, explain: bool = True) -> str:
    each = (f"{name}: {meaning}." for name, meaning in legend(comparisons, wide=wide).items())
    is_priced = all("USD" in comparison.columns(wide=False) for comparison in comparisons)
    unit = "USD is at list price" if is_priced else f"Cost is {FIGURES['cost'].meaning}"
    terms = " ".join(each) if explain else f"{unit}. --explain defines the other columns."
    is_offline = any("offline" in comparison.settings.models for comparison in comparisons)
    return f"{terms} {OFFLINE_NOTE}" if is_offline else terms


def overall_table(cases: Sequence[Comparison]) -> Table:
    has_dollars = "USD" in cases[0].columns(wide=False)
    costs = ["USD", "USD cached"] if has_dollars else ["cost", "cached"]
    rows = [["pattern", "correct on", "calls", "peak", *costs, "seconds"]]
    rows += _as_it_ran(cases, rows[0][2:])
    for pattern in cases[0].trials:
        count = sum(pattern in case.good for case in cases)
        has_ended = all(case.typical(pattern, "cost") is not None for case in cases)
        cells = (FIGURES[n].form.format(across(cases, pattern, n)) for n in rows[0][2:])
        right = "every case" if count == len(cases) else f"{count} of {len(cases)}"
        rows.append([pattern, right, *(figure if has_ended else "-" for figure in cells)])
    return rows


def overall_title(cases: Sequence[Comparison]) -> str:
    return cases[0].title.replace(f": {cases[0].job.case},", f": {len(cases)} cases,", 1)


def _tables(comparison: Comparison, *, wide: bool, turns: bool = True) -> list[Table]:
    tables = figures_table(comparison, wide=wide), repeats_table(comparison)
    return list(filter(None, [*tables, turns_table(comparison) if turns else []]))


def show_overall(cases: Sequence[Comparison], said: Verdict, *, explain: bool) -> None:
    _show(overall_title(cases), said, [overall_table(cases)], explain)


def show_comparison(case: Comparison, prefix: str, said: Verdict | None, *, explain: bool) -> None:
    _show(prefix + case.title, said, _tables(case, wide=False, turns=explain), explain)


def _show(title: str, said: Verdict | None, tables: Sequence[Table], explain: bool) -> None:
    say(title, "bold")
    for paragraph in said.paragraphs if said else ():
        say()
        say(paragraph, "bold")
    for table in tables:
        say()
        if table[0][0] == "turn":
            say(TURNS)
        say_table(table)
    lines = [] if not said else said.notes if explain else _in_short(said)
    for line in ["", *lines] if lines else ():
        say(line)
    say()


def _in_short(said: Verdict) -> list[str]:
    lines = said.cautions[:MAX_CAUTIONS]
    if more := len(said.limits) + len(said.cautions) - len(lines):
        lines.append(
            f"--explain shows {more} more note{'s' * (more > 1)} that could change this advice."
        )
    return lines


def next_command(cases: Sequence[Comparison], said: Verdict | None) -> str:
    """Return the command to suggest next: to get rules, start a project or look inside a run."""
    job = cases[0].job
    if len({case.job.scenario for case in cases}) > 1:
        return "strands-patterns context swarm --scenario refunds"
    choice, compared = (
        (said.decision.choice, said.decision.against_the_run) if said else (None, None)
    )
    is_a_rewrite = not (compared and compared.keeps_the_wiring)
    if choice and choice.hides:
        words = ["rules"]
    elif (
        choice
        and is_a_rewrite
        and job.can_start_a_project
        and choice.winner in job.bundled_patterns
    ):
        words = ["new", choice.winner, "my-agents"]
    elif not is_a_rewrite and job.as_it_ran:
        words = ["context", job.as_it_ran.nearest, job.case]
    else:
        tried = [(c, p) for c in cases for p in c.trials if c.counted(p)] or [(cases[0], "single")]
        case, pattern = min(tried, key=lambda one: one[1] in one[0].good)
        words = ["context", pattern, *case.job.inputs[:MAX_INPUTS]]
    return shlex.join(["strands-patterns", *words, "--scenario", job.scenario])


def overall_markdown(cases: Sequence[Comparison], said: Verdict) -> str:
    return _markdown(overall_title(cases), said, [overall_table(cases)])


def comparison_markdown(comparison: Comparison, prefix: str, said: Verdict | None) -> str:
    return _markdown(prefix + comparison.title, said, _tables(comparison, wide=True))


def _markdown(title: str, said: Verdict | None, tables: Sequence[Table]) -> str:
    parts = [f"### {markdown(title)}", *([f"**{markdown(said.advice)}**"] if said else [])]
    for table in tables:
        parts += [TURNS] * (table[0][0] == "turn") + [markdown_table(table)]
    notes = "\n".join(f"- {markdown(line)}" for line in (said.notes if said else ()))
    return "\n\n".join([*parts, notes]).strip() + "\n"


def show_changes(changes: Sequence[Change]) -> None:
    for title, table in changes_tables(changes).items():
        say(f"Against the baseline, {title}", "bold")
        say()
        say_table(table)
        say()
    headline, lines = changes_lines(changes)
    for line in lines:
        say(line)
    say(f"{headline}.", "bold")


def changes_markdown(changes: Sequence[Change]) -> str:
    headline, lines = changes_lines(changes)
    parts = [f"## {headline}", "\n".join(f"- {markdown(line)}" for line in lines)]
    for title, table in changes_tables(changes).items():
        parts += [f"**{markdown(title)}**", markdown_table(table)]
    return "\n\n".join(filter(None, parts)) + "\n"
