"""Writes comparisons, or an app's recorded runs, as one HTML page that needs no network."""

import re
from collections import Counter
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup, escape

from strands_testkit.faults.kinds import KINDS
from strands_testkit.traces.record.entries import Entry
from strands_testkit.traces.scrubbing import scrubbed
from strands_testkit.traces.watching.diagram import STYLE, diagram

from ...analysis import grid
from ...analysis.across import cheapest_so_far, cost_so_far
from ...analysis.comparison import Comparison, Trial
from ...analysis.sightings import Sightings
from ...analysis.summary import Json, passed, priced, result_word
from ...analysis.verdict import decide, overall
from ...analysis.verdict.against_the_run import findings_in
from ...catalog import OFFLINE_NOTE, ON_REQUEST, PATTERNS
from ...engine.sweep import Row
from ...profiler.changes import Findings
from ...profiler.profile import Profile
from .. import comparisons as tables
from .. import findings
from ..breakdown import breakdown_chart
from ..grids import reach
from ..loaded_runs import LoadedRun
from ..runs import hops_table, matrix_table, reply_summary
from ..verdict import worded
from .payloads import Payloads

MAX_FAILED_RUNS = 10  # For each pattern, with --repeat.
STEPS_IN_A_ROW = 12

_SUMMARIES = {name: pattern.summary for name, pattern in PATTERNS.items()} | ON_REQUEST


def write_report(
    path: Path,
    comparisons: Sequence[Comparison],
    command: str,
    faults: Sequence[Row] = (),
    problems: Sequence[str] = (),
    *,
    ab: Sequence[Json] = (),
) -> None:
    """Write the page for `compare`.

    With `ab`, the comparisons are variant A's, then variant B's.
    """
    payloads, found = Payloads(), findings_in(comparisons)
    is_offline = any("offline" in comparison.settings.models for comparison in comparisons)
    one = overall(comparisons) if comparisons[1:] and not ab else None
    sections = [_section(f"job-{n}", c, payloads) for n, c in enumerate(comparisons, 1)]
    for n, section in enumerate(sections if ab else ()):
        section["title"] = f"Variant {'AB'[2 * n >= len(sections)]}, {section['title']}"
    _write(
        path,
        payloads,
        heading="Which pattern?",
        breakdown=None,
        findings=found and _findings(found, findings.OF_A_DRAFT),
        overall=one
        and {
            "verdict": worded(one),
            "title": tables.overall_title(comparisons),
            "table": tables.overall_table(comparisons),
        },
        command=command,
        sections=sections,
        versus=ab and tables.versus_table(ab),
        grids=[
            _grid(f"faults-{n}", g, payloads) for n, g in enumerate(grid.grids(list(faults)), 1)
        ],
        problems=problems,
        terms=tables.legend(comparisons, wide=True),
        note=OFFLINE_NOTE if is_offline else "",
    )


def write_runs(
    path: Path, runs: Sequence[LoadedRun], total: int, profile: Profile, command: str
) -> None:
    payloads, colours = Payloads(), _colours([run.sightings for run in runs])
    panels = [
        _panel(f"run-{n}", run.title, run.sightings, colours, payloads, {})
        | {"summary": run.remark, "why": run.failure, "result": run.failure and "failed"}
        for n, run in enumerate(runs, 1)
    ]
    more = f"These are the first {len(runs)} of {total:,} runs. --run N shows any other."
    section = {
        "id": "runs",
        "title": "Runs",
        "verdict": None,
        "tables": [],
        "turns": None,
        **_shared(panels, colours),
    }
    _write(
        path,
        payloads,
        heading="Where does the cost go, and who saw what?",
        breakdown=breakdown_chart(profile) if profile.total else None,
        findings=_findings(profile.findings, findings.HEADING) if profile.total else None,
        overall=None,
        command=command,
        sections=[section],
        versus=None,
        grids=[],
        problems=[],
        terms={},
        note=more if total > len(runs) else "",
    )


def _write(path: Path, payloads: Payloads, **values: Any) -> None:
    loader = PackageLoader(__name__, ".")
    environment = Environment(
        loader=loader, autoescape=True, undefined=StrictUndefined, trim_blocks=True
    )
    environment.filters["number"] = "{:,}".format
    environment.filters["prose"] = _prose
    environment.globals |= {"sequence_style": Markup(STYLE), "fault_kinds": KINDS}
    template = environment.get_template("page.html")
    page = template.render(**values, grid_notes=grid.NOTE, payloads=payloads.as_json())
    path.write_text(scrubbed(page), encoding="utf-8", errors="replace")


def _findings(found: Findings, heading: str) -> dict[str, Any]:
    each = findings.all_worded(found)
    return {"heading": heading, "each": each, "closing": findings.closing(found)}


def _prose(text: str) -> Markup:
    """Escape text for HTML, and show anything in backticks as code."""
    return Markup(re.sub(r"`([^`]+)`", r"<code>\1</code>", str(escape(text))))


def _section(key: str, comparison: Comparison, payloads: Payloads) -> dict[str, Any]:
    shown: list[tuple[str, Trial, Sightings]] = []
    for pattern, trials in comparison.trials.items():
        other = (
            comparison.with_everything_passed_on[pattern].run
            if pattern in comparison.with_everything_passed_on
            else None
        )
        failed = [n for n, trial in enumerate(trials) if n and not passed(trial.json)]
        for n in [0, *failed[:MAX_FAILED_RUNS]]:
            name = f"{pattern}, run {n + 1}" if len(trials) > 1 else pattern
            shown.append((name, trials[n], Sightings.of(trials[n].run, other)))
    colours = _colours([sightings for *_, sightings in shown])
    panels: list[dict[str, Any]] = []
    for number, (name, trial, sightings) in enumerate(shown, 1):
        run, is_ours = trial.json, trial.run.pattern in comparison.job.bundled_patterns
        sizes = {charge.point: charge.input for charge in priced(trial.run, comparison.prices)}
        panels.append(
            _panel(f"{key}-{number}", name, sightings, colours, payloads, sizes)
            | {"summary": _SUMMARIES.get(run["pattern"], "") if is_ours else "your own wiring"}
            | {"result": result_word(run), "why": run.get("why") or run.get("error")}
        )
    figures = tables.figures_table(comparison, wide=True), tables.repeats_table(comparison)
    return {
        "id": key,
        "title": comparison.title,
        "case": comparison.job.case,
        "options": " ".join(comparison.settings.words()),
        "verdict": worded(decide(comparison)),
        "tables": list(filter(None, figures)),
        "peaks": {p["name"]: p["largest"]["id"] for p in panels if p["calls"]},
        "turns": _turns(comparison),
        **_shared(panels, colours),
    }


def _shared(panels: list[dict[str, Any]], colours: dict[str, str]) -> dict[str, Any]:
    return {"panels": panels, "colours": colours, "peak": max([1, *(p["peak"] for p in panels)])}


def _colours(runs: Sequence[Sightings]) -> dict[str, str]:
    agents = dict.fromkeys(agent for sightings in runs for agent in sightings.agents)
    return {agent: f"lane{index % 8}" for index, agent in enumerate(agents)}


def _panel(
    key: str,
    name: str,
    sightings: Sightings,
    colours: dict[str, str],
    payloads: Payloads,
    sizes: Mapping[Any, int],
) -> dict[str, Any]:
    """Return the data for one run's panel.

    `sizes` has each call's tokens as `--price` counts them.
    """
    calls: list[dict[str, Any]] = []
    count = len(sightings.calls)
    rows: dict[int, dict[str, dict[int, list[dict[str, Any]]]]] = {}
    for number, call in enumerate(sightings.calls, 1):
        size = sizes.get(call.point) or call.size
        title = f"{name}, call {number}: {call.agent}, {size:,} tokens in"
        title += ", which overflowed" if call.overflowed else ""
        before, after = (
            f"{key}-call-{n}" if 1 <= n <= count else None for n in (number - 1, number + 1)
        )
        payloads.add_call(f"{key}-call-{number}", title, call, (before, after))
        entry = {
            "id": f"{key}-call-{number}",
            "number": number,
            "label": f"{title}; {reply_summary(call)}",
            "tokens": size,
            "colour": "overflowed" if call.overflowed else colours[call.agent],
        }
        calls.append(entry)
        lanes = rows.setdefault((call.depth - 1) // STEPS_IN_A_ROW, {})
        lanes.setdefault(call.agent, {}).setdefault(call.depth, []).append(entry)
    if calls:
        payloads.add_run(key, sightings)
    timeline = [
        {"steps": sorted({depth for steps in lanes.values() for depth in steps}), "lanes": lanes}
        for lanes in rows.values()
    ]
    return {
        "id": key,
        "name": name,
        "result": None,
        "why": None,
        "calls": calls,
        "agents": sightings.agents,
        "peak": max((call["tokens"] for call in calls), default=0),
        "largest": max(calls, key=lambda call: call["tokens"], default=None),
        "overflowed": any(call.overflowed for call in sightings.calls),
        "timeline": timeline,
        "matrix": matrix_table(sightings),
        "hops": hops_table(sightings),
        "diagram": _diagram(key, sightings),
        "facts": list(sightings.facts),
    }


def _diagram(key: str, sightings: Sightings) -> Markup:
    calls = {call: number for number, call in enumerate(sightings.calls, 1)}
    rows = {entry: number for number, entry in enumerate(sightings.record.entries)}

    def address(entry: Entry) -> dict[str, str]:
        return {"href": f"#{key}-call-{calls[entry.call]}-row-{rows[entry]}"}

    return Markup(diagram(sightings.record.entries, address))


def _turns(comparison: Comparison) -> dict[str, Any] | None:
    """Return the chart of the total cost after each turn, with one line for each pattern."""
    runs = {p: tables.finished_turns(trials[0].json) for p, trials in comparison.trials.items()}
    totals = {p: cost_so_far(comparison, p, turns, False) for p, turns in runs.items() if turns}
    count, most = max(map(len, runs.values())), max([1, *(line[-1] for line in totals.values())])
    if count < 2:
        return None

    def x(turn: int) -> float:
        return round(70 + 520 * (turn - 1) / (count - 1), 1)

    lines = [
        {
            "name": pattern,
            "fault": "" if pattern in comparison.good else comparison.result(pattern),
            "total": line[-1],
            "turns": len(line),
            "points": " ".join(f"{x(n)},{170 - 160 * y / most:.1f}" for n, y in enumerate(line, 1)),
        }
        for pattern, line in totals.items()
    ]
    return {
        "lines": lines,
        "changes": [(x(turn), turn, pattern) for turn, pattern in cheapest_so_far(comparison)[1:]],
        "count": count,
        "most": most,
        "table": tables.turns_table(comparison, None),
    }


def _grid(key: str, table: grid.Grid, payloads: Payloads) -> dict[str, Any]:
    def cell(kind: str, number: int, pattern: str) -> dict[str, Any]:
        rows, name = table.cell(kind, pattern), f"{key}-{kind}-{number}"
        payloads.add_cell(name, f"{kind} in {pattern} ({table.title})", rows)
        return {"id": name, "counts": Counter(row["outcome"] for row in rows)}

    rows = {
        k: [cell(k, n, pattern) for n, pattern in enumerate(table.patterns, 1)] for k in table.kinds
    }
    return {"id": key, "grid": table, "rows": rows, "reach": reach(table)}
