"""Replays the real model's recordings, and holds the offline figures against them."""

import json
from collections import Counter
from datetime import datetime
from functools import cache
from typing import Any

from recordings.record import FOLDER, ROOT, SETS, run

from strands_patterns.lab.analysis.summary import result_word
from strands_patterns.lab.views.terminal import markdown_table

FITTED = {  # The runs that the range's constants were chosen from.
    "events": ("single", "swarm"),
    "eligible": ("single", "workflow"),
    "too-late": ("single",),
    "oncall": ("single",),
}
TWINS = {("events", "a2a")}  # These have the replies of agents-as-tools, so they count once.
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


def tables() -> str:
    rows = [
        ["job", "pattern", "tries", "last outcome", "calls", "peak", "input", "range", "inside"]
    ]
    counts = Counter((line["set"], line["pattern"]) for line in tries())
    held_out: list[bool] = []
    costs: dict[str, dict[str, tuple[int, int]]] = {}
    for name, pattern in recorded():
        both = offline, real = run(name, pattern), replayed(name, pattern)
        pairs = [
            ", ".join(f"{made['metrics'][key]:,}" for made in both)
            for key in ("model_calls", "peak_context_tokens", "input_tokens")
        ]
        (low, high), sent = offline["range"]["input_tokens"], real["metrics"]["input_tokens"]
        is_inside = low <= sent <= high
        inside = "yes" if is_inside else "no"
        if real["status"] != "completed":
            inside = "unfinished"
        elif pattern in FITTED.get(name, ()):
            inside += ", fitted"
        elif (name, pattern) in TWINS:
            inside += ", not counted"
        else:
            held_out.append(is_inside)
        if real["status"] == "completed":
            costs.setdefault(name, {})[pattern] = (
                offline["cost"]["uncached"],
                real["cost"]["uncached"],
            )
        tried = str(counts[name, pattern])
        rows.append([name, pattern, tried, outcome(real), *pairs, f"{low:,} to {high:,}", inside])

    rankings = [["job", "cheapest first, offline", "cheapest first, real"]]
    for name, by_pattern in costs.items():
        if len(by_pattern) > 1:
            ends = (sorted(by_pattern, key=lambda p, n=n: by_pattern[p][n]) for n in (0, 1))
            rankings.append([name, *map(", ".join, ends)])
    lost = [f"{n} with {p} ({counts[n, p]})" for n, p in counts if (n, p) not in recorded()]
    said = f"Tried, with no recording of today's wiring: {', '.join(lost)}. " if lost else ""
    said += (
        f"The real input is inside the range for {sum(held_out)} of the {len(held_out)} finished "
        "runs that the range was not fitted to. Among the runs that finished:"
    )
    return f"{markdown_table(rows)}\n\n{said}\n\n{markdown_table(rankings)}"
