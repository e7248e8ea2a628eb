"""The comparison as one HTML page that needs no network."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined

from strands_testkit.calls import ModelCall
from strands_testkit.request import texts_of, to_json

from .. import grid
from ..comparison import LEGEND, Comparison
from ..settings import OFFLINE_NOTE, PATTERNS
from ..sightings import Sightings
from ..views import gist
from .diagram import diagram


class _Payloads:
    """Every request and reply, for the page's script. Each distinct text is held once."""

    def __init__(self) -> None:
        self.texts: dict[str, int] = {}
        self.calls: list[dict[str, Any]] = []

    def add(self, title: str, call: ModelCall) -> int:
        setup, *messages = call.links()
        parts = [("system", setup.texts[0]), *(("tool", spec) for spec in setup.texts[1:])]
        parts += [("tool choice", to_json(call.tool_choice))] if call.tool_choice else []
        for link in messages:
            for block in link.value["content"]:
                result = block.get("toolResult")
                label = f"tool result, {result.get('status')}" if result else link.value["role"]
                parts.append((label, "\n".join(texts_of([block]))))
        reply = "\n".join(texts_of(call.reply.content)) if call.reply else repr(call.error)
        parts.append(("reply", reply))
        held = [(label, self.texts.setdefault(text, len(self.texts))) for label, text in parts]
        self.calls.append({"title": title, "parts": held})
        return len(self.calls) - 1


def write_report(path: Path, comparisons: Sequence[Comparison], faults: list[grid.Row]) -> None:
    loader = PackageLoader(__name__, ".")
    environment = Environment(
        loader=loader, autoescape=True, undefined=StrictUndefined, trim_blocks=True
    )
    environment.filters["number"] = "{:,}".format
    payloads = _Payloads()
    sections = [_section(comparison, payloads) for comparison in comparisons]
    offline = all(run["run"].settings.model == "offline" for s in sections for run in s["runs"])
    page = environment.get_template("page.html").render(
        sections=sections,
        grids=grid.grids(faults),
        grid_notes=[grid.LEGEND, grid.NOTE],
        legend=LEGEND,
        note=OFFLINE_NOTE if offline else "",
        payloads={"texts": list(payloads.texts), "calls": payloads.calls},
    )
    path.write_text(page, encoding="utf-8", errors="replace")


def _section(comparison: Comparison, payloads: _Payloads) -> dict[str, Any]:
    runs: list[dict[str, Any]] = []
    agents = (agent for run, *_ in comparison.runs.values() for agent in run.trace.agents)
    colours = {agent: f"lane{index % 8}" for index, agent in enumerate(dict.fromkeys(agents))}
    for pattern, (run, *_) in comparison.runs.items():
        sightings = Sightings(run)
        lanes: dict[str, dict[int, list[dict[str, Any]]]] = {a: {} for a in sightings.agents}
        calls = []
        for number, call in enumerate(sightings.calls, 1):
            title = f"{pattern}, call {number}: {call.agent}, {call.input_tokens:,} tokens in"
            entry = {
                "id": payloads.add(title, call),
                "number": number,
                "label": f"{title}; {gist(call)}",
                "tokens": call.input_tokens,
                "colour": colours[call.agent],
            }
            calls.append(entry)
            lanes[call.agent].setdefault(call.depth, []).append(entry)
        runs.append(
            {
                "run": run,
                "summary": PATTERNS.get(pattern, ""),
                "calls": calls,
                "lanes": lanes,
                "matrix": sightings.matrix(),
                "diagram": diagram(run),
            }
        )
    peak = max([1, *(call["tokens"] for run in runs for call in run["calls"])])
    return {"comparison": comparison, "runs": runs, "peak": peak, "colours": colours}
