"""A pattern's diagram, laid out in a column, with the path that one run took.

The nodes and edges come from the Mermaid block in the pattern's README, so the two cannot differ.
An agent that is not there, such as a rule's judge or a user's own, is drawn from the trace.
"""

import re
from dataclasses import dataclass
from importlib.resources import files
from typing import Any

from ..runner import Run
from ..settings import PATTERNS, SCENARIOS

_EDGE = re.compile(r"^ *(\w+)\S* -->(?:\|(.*)\|)? (\w+)", re.MULTILINE)
_ROW, _HALF_WIDTH, _HALF_HEIGHT, _MIDDLE = 62, 60, 15, 170


@dataclass(frozen=True)
class _Edge:
    start: str
    label: str
    end: str


def diagram(run: Run) -> dict[str, Any]:
    calls = run.trace.calls
    at_depth: dict[int, set[str]] = {}
    for call in calls:
        at_depth.setdefault(call.depth, set()).add(call.agent)
    steps = [(a, call.agent) for call in calls for a in sorted(at_depth.get(call.depth - 1, ()))]
    source = _mermaid(run)
    edges = [_Edge(*found) for found in _EDGE.findall(source)]
    drawn = {name for edge in edges for name in (edge.start, edge.end)}
    edges += [_Edge(a, "", b) for a, b in dict.fromkeys(steps) if a != b and {a, b} - drawn]
    plain = set(re.findall(r"(\w+)\{\{", source))  # Hexagons are plain Python.

    # An agent follows itself along an edge only when it is told something new.
    moves = {(a, b) for a, b in steps if a != b} | {
        (call.agent, call.agent)
        for call in calls
        if call.previous and any("text" in block for block in call.last.value["content"])
    }
    taken = {edge for move in moves for edge in _route(*move, edges, plain)}
    names = list(dict.fromkeys([*(n for e in edges for n in (e.start, e.end)), *run.trace.agents]))
    y = {name: 20 + _ROW * index for index, name in enumerate(names)}
    visited = {*run.trace.agents, *(edge.end for edge in taken)}
    return {
        "height": _ROW * len(names) - 20,
        "nodes": [
            {"name": n, "y": y[n], "plain": n in plain, "visited": n in visited} for n in names
        ],
        "edges": [
            {**_curve(y[e.start], y[e.end]), "label": e.label, "taken": e in taken} for e in edges
        ],
        "words": ", ".join(f"{e.start} to {e.end}" for e in edges if e in taken) or "one agent",
    }


def _mermaid(run: Run) -> str:
    if run.pattern not in PATTERNS or run.job.scenario not in SCENARIOS:
        return ""
    readme = files("strands_patterns") / run.pattern.replace("-", "_") / "README.md"
    return readme.read_text("utf-8").partition(f"%% {run.job.scenario}")[2].partition("```")[0]


def _route(start: str, end: str, edges: list[_Edge], plain: set[str]) -> list[_Edge]:
    """The edges from one agent to the next: directly, or through a plain-Python node."""
    for first in (edge for edge in edges if edge.start == start):
        if first.end == end:
            return [first]
        for second in edges:
            if first.end in plain and (second.start, second.end) == (first.end, end):
                return [first, second]
    return []


def _curve(start: int, end: int) -> dict[str, Any]:
    """Straight down to the next row, round the right to a later one, round the left to go back."""
    middle = (start + end) / 2
    if end - start == _ROW:
        path = f"M{_MIDDLE} {start + _HALF_HEIGHT} V{end - _HALF_HEIGHT - 2}"
        return {"path": path, "x": _MIDDLE + 6, "y": middle + 3, "anchor": "start"}
    side = 1 if end > start else -1
    edge = _MIDDLE + side * (_HALF_WIDTH + 2)
    bulge = side * (14 + abs(end - start) / 5)
    path = f"M{edge} {start} C{edge + bulge} {start} {edge + bulge} {end} {edge} {end}"
    anchor = "start" if side > 0 else "end"
    return {"path": path, "x": edge + bulge * 0.75 + side * 4, "y": middle + 3, "anchor": anchor}
