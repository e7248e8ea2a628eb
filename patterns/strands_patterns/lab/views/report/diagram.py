"""The agents of one run in a column, and the hops that the run made between them."""

import textwrap
from collections import Counter
from typing import Any

from ...analysis.sightings import Sightings

_GAP, _LINE, _LETTER, _MOST_LETTERS, _MARGIN = 30, 16, 8.2, 22, 70


def diagram(sightings: Sightings) -> dict[str, Any]:
    names = {agent: textwrap.wrap(agent, _MOST_LETTERS) or [""] for agent in sightings.agents}
    width = 24 + _LETTER * max((len(line) for lines in names.values() for line in lines), default=0)
    width = max(width, 110)
    middle, top, nodes = _MARGIN + width / 2, 2, {}
    for row, (agent, lines) in enumerate(names.items()):
        height = 14 + _LINE * len(lines)
        is_aide = agent in sightings.aides
        nodes[agent] = {"lines": lines, "row": row, "y": top, "height": height, "aide": is_aide}
        top += height + _GAP
    hops = Counter((sent.agent, call.agent) for sent, call in sightings.steps)

    def edge(start: dict[str, Any], end: dict[str, Any], count: int) -> dict[str, Any]:
        """Straight down to the next row, round the right to a later one, round the left back."""
        label = f"\u00d7{count}" if count > 1 else ""
        if end["row"] - start["row"] == 1:
            path = f"M{middle} {start['y'] + start['height']} V{end['y'] - 2}"
            return {"path": path, "label": label, "x": middle + 16, "y": end["y"] - _GAP / 2 + 3}
        side = 1 if end["row"] > start["row"] else -1
        x = middle + side * (width / 2 + 2)
        one, two = (node["y"] + node["height"] / 2 for node in (start, end))
        bend = x + side * min(_MARGIN - 4, 8 + 16 * abs(end["row"] - start["row"]))
        path = f"M{x} {one} C{bend} {one} {bend} {two} {x} {two}"
        return {"path": path, "label": label, "x": x + (bend - x) * 0.75, "y": (one + two) / 2 + 3}

    return {
        "width": width + 2 * _MARGIN,
        "height": max(top - _GAP + 2, 1),
        "left": _MARGIN,
        "box": width,
        "nodes": list(nodes.values()),
        "edges": [edge(nodes[a], nodes[b], count) for (a, b), count in hops.items()],
        "words": ", ".join(f"{a} to {b}" for a, b in hops) or "no hop",
    }
