"""Replays the real model's recordings, and holds the offline figures against them."""

import json
from collections import Counter
from datetime import datetime
from functools import cache
from itertools import combinations
from typing import Any

from printing import ROOT, data
from recordings.record import FOLDER, SETS

from strands_patterns.lab.analysis.ranking import is_tie
from strands_patterns.lab.analysis.summary import result_word
from strands_patterns.lab.views.terminal import markdown_table

EVENTS = [  # What the two pages say. Neither gives an end.
    ("Saltmere Quartet", datetime(2027, 3, 12, 19, 30), None, "Corn Exchange"),
    ("Seed swap", datetime(2027, 3, 20, 10), None, "Old Chapel"),
]


def tries() -> list[dict[str, Any]]:
    return list(map(json.loads, (ROOT / FOLDER / "tries.jsonl").read_text("utf-8").splitlines()))


def recorded() -> list[tuple[str, str]]:
    each = ((name, pattern) for name, (_, patterns) in SETS.items() for pattern in patterns)
    return [(name, p) for name, p in each if (ROOT / FOLDER / name / f"{p}.json").exists()]


@cache
def run(name: str, pattern: str, *options: str) -> Any:
    return data("run", pattern, *SETS[name][0].split(), *options)


def replayed(name: str, pattern: str) -> Any:
    return run(name, pattern, "--model", f"replay:{FOLDER}/{name}")


def outcome(real: Any) -> str:
    if (word := result_word(real)) != "completed":
        return word
    found = [
        (e["title"], datetime.fromisoformat(e["start"]), e["end"], e["venue"])
        for e in real["result"]["events"]
    ]
    return "correct" if found == EVENTS else "wrong"


@cache
def costs() -> dict[str, dict[str, list[int]]]:
    """By job and pattern, the offline and the real cost of each run that finished."""
    found: dict[str, dict[str, list[int]]] = {}
    for name, pattern in recorded():
        if (real := replayed(name, pattern))["status"] == "completed":
            both = run(name, pattern), real
            found.setdefault(name, {})[pattern] = [made["cost"]["uncached"] for made in both]
    return found


def leads() -> list[tuple[float, bool]]:
    """For each two patterns on one job that do not tie offline: the lead, and whether it held."""
    pairs = (sorted(pair) for job in costs().values() for pair in combinations(job.values(), 2))
    return [(b[0] / a[0] - 1, a[1] < b[1]) for a, b in pairs if not is_tie(a[0], b[0])]


def tables() -> str:
    rows = [["job", "pattern", "tries", "last outcome", "calls", "peak", "input"]]
    counts = Counter((line["set"], line["pattern"]) for line in tries())
    for name, pattern in recorded():
        both = run(name, pattern), replayed(name, pattern)
        pairs = [
            ", ".join(f"{made['metrics'][key]:,}" for made in both)
            for key in ("model_calls", "peak_context_tokens", "input_tokens")
        ]
        rows.append([name, pattern, str(counts[name, pattern]), outcome(both[1]), *pairs])

    rankings = [["job", "cheapest first, offline", "cheapest first, real"]]
    for name, by_pattern in costs().items():
        if len(by_pattern) > 1:
            ends = (sorted(by_pattern, key=lambda p, n=n: by_pattern[p][n]) for n in (0, 1))
            rankings.append([name, *map(", ".join, ends)])
    lost = [f"{n} with {p} ({counts[n, p]})" for n, p in counts if (n, p) not in recorded()]
    said = f"Tried, with no recording of today's wiring: {', '.join(lost)}. " if lost else ""
    turned = [lead for lead, has_held in leads() if not has_held]
    said += (
        f"Of {len(leads())} offline leads of one pattern over another, the real runs reversed "
        f"{len(turned)}. The largest of those was {max(turned):.0%}."
    )
    return f"{markdown_table(rows)}\n\n{said}\n\n{markdown_table(rankings)}"
