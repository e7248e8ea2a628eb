"""Where the cost of some runs goes, as a table, JSON and the data for a chart."""

from typing import Any

from ..analysis.ranking import listed
from ..analysis.summary import FIGURES, Json
from ..profiler.breakdown import Breakdown, Part
from ..profiler.profile import Profile
from .terminal import say, say_table

HEADING = "Where the cost goes"
MAX_AGENTS, MAX_TOOLS = 12, 8


def name_of(part: Part) -> str:
    return part.value.replace("_", " ")


def _parts(profile: Profile) -> list[Part]:
    is_whole = not any(parts[Part.NOT_RECORDED] for parts in profile.breakdown.values())
    return [part for part in Part if not (part is Part.NOT_RECORDED and is_whole)]


def _summed(breakdowns: list[Breakdown]) -> Breakdown:
    return {part: sum(one[part] for one in breakdowns) for part in Part}


def _rows(profile: Profile) -> list[tuple[str, Breakdown]]:
    """Return the most expensive agents, and then the others as one."""
    rows = list(profile.breakdown.items())
    if len(others := rows[MAX_AGENTS:]) > 1:
        rows[MAX_AGENTS:] = [(f"{len(others):,} others", _summed([own for _, own in others]))]
    return rows


def amount(cost: float, in_dollars: bool) -> str:
    """Format a cost.

    Under a tenth of a cent it gets more digits, so that costs can be told apart.
    """
    if not in_dollars:
        return f"{cost:,.0f}"
    return f"${cost:,.4f}" if cost >= 0.001 else f"${cost:.6f}"


def breakdown_table(profile: Profile) -> list[list[str]]:
    parts, rows = _parts(profile), _rows(profile)
    if rows[1:]:
        rows.append(("all", _summed([own for _, own in rows])))
    table = [["agent", "USD" if profile.in_dollars else "cost", *map(name_of, parts)]]
    for agent, own in rows:
        shares = (f"{own[part] / profile.total:.0%}" for part in parts)
        table.append([agent, amount(sum(own.values()), profile.in_dollars).lstrip("$"), *shares])
    return table


def legend(profile: Profile) -> str:
    unit = (
        "USD is at each model's list price"
        if profile.in_dollars
        else f"Cost is {FIGURES['cost'].meaning}"
    )
    sentences = [
        (
            f"{unit}. Each percentage is a share of the total for all agents. History is every "
            "message that is not a tool result."
        )
    ]
    if Part.NOT_RECORDED in _parts(profile):
        sentences.append(
            "The 'not recorded' part is input that was billed but is missing from the file."
        )
    if profile.assumes_caching:
        sentences.append(
            "Caching is on, but the run does not report its cache hits, so they are estimated."
        )
    for agent, _ in _rows(profile):
        if unused := profile.unused_tools.get(agent):
            more = [f"{len(unused) - MAX_TOOLS} more"] if unused[MAX_TOOLS:] else []
            sentences.append(
                f"Tools that {agent} never called: {listed([*unused[:MAX_TOOLS], *more])}."
            )
    return " ".join(sentences)


def show_breakdown(profile: Profile) -> None:
    say(f"{HEADING}\n", "bold")
    say_table(breakdown_table(profile))
    say(f"{legend(profile)}\n", "dim")


def breakdown_json(profile: Profile) -> Json:
    digits = 6 if profile.in_dollars else None
    agents = {
        agent: {part.value: round(own[part], digits) for part in Part}
        for agent, own in profile.breakdown.items()
    }
    return {
        "unit": "USD" if profile.in_dollars else "weighted tokens",
        "total": round(profile.total, digits),
        "agents": agents,
        "unused_tools": {agent: tools for agent, tools in profile.unused_tools.items() if tools},
    }


def breakdown_chart(profile: Profile) -> dict[str, Any]:
    """Return a stacked bar for each agent. The most expensive one fills the width."""
    parts, rows = _parts(profile), _rows(profile)
    longest = max(sum(own.values()) for _, own in rows)
    bars = [
        {
            "agent": agent,
            "share": f"{sum(own.values()) / profile.total:.0%}",
            "segments": [
                {
                    "colour": f"lane{number}",
                    "width": round(100 * own[part] / longest, 2),
                    "label": f"{name_of(part)}: {own[part] / profile.total:.0%}",
                }
                for number, part in enumerate(parts)
                if own[part] > 0
            ],
        }
        for agent, own in rows
    ]
    return {
        "heading": HEADING,
        "bars": bars,
        "parts": list(map(name_of, parts)),
        "table": breakdown_table(profile),
        "legend": legend(profile),
    }
