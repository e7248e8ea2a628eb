"""Runs each pattern's minimal.py for the docs, and draws the run.

generate.py uses this module for the code, output and diagram on each pattern's page. The cells of
tour.ipynb call `offline_models` and `show`.
"""

import base64
import inspect
import re
import subprocess
import sys
import textwrap
from collections.abc import Callable
from dataclasses import dataclass
from html import escape
from importlib import import_module
from typing import Any

from strands.models.model import Model

from strands_lab.workshop.slides import run_of_the_sample
from strands_testkit import Trace
from strands_testkit.traces.record.entries import Kind
from strands_testkit.traces.record.recorder import Record
from strands_testkit.traces.watching.lines import label, names

KEY_FUNCTIONS = {
    "single": ["build_assistant"],
    "agents-as-tools": ["extract_events"],
    "swarm": ["build_swarm"],
    "graph": ["build_graph"],
    "workflow": ["build_dag", "vet_supplier"],
    "a2a": ["build_server", "tool_for"],
}

# The sizes of the notebook's diagrams, in pixels.
WIDTH, MARGIN, LINE_HEIGHT, CHARACTER_WIDTH = 920, 12, 15, 6.7


@dataclass(frozen=True)
class Row:
    """One row of a sequence diagram: an arrow, or a note if the sender is also the receiver."""

    sender: str
    receiver: str
    text: str
    is_reply: bool
    is_note: bool


def package_of(pattern: str) -> str:
    return f"strands_patterns.{pattern.replace('-', '_')}"


def sample_of(pattern: str) -> Any:
    return import_module(f"{package_of(pattern)}.minimal")


def key_lines(pattern: str) -> str:
    sample = sample_of(pattern)
    functions = (inspect.unwrap(getattr(sample, name)) for name in KEY_FUNCTIONS[pattern])
    return "```py\n" + "\n\n".join(map(inspect.getsource, functions)) + "```"


def output(pattern: str) -> str:
    command = [sys.executable, "-m", package_of(pattern)]
    printed = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    return f"```text\n{printed.strip()}\n```"


def diagram(pattern: str) -> str:
    """Draw the run of the sample's QUESTION, and of its FOLLOW_UP if it has one."""
    # Unless long labels wrap, they make the diagram so wide that it is too small to read.
    wrap = '%%{init: {"sequence": {"wrap": true, "width": 140}}}%%'
    lines = ["```mermaid", wrap, "sequenceDiagram"]
    for row in rows_of(pattern, run_of_the_sample(pattern), 90):
        sender, receiver = (name.replace(" #", "_") for name in (row.sender, row.receiver))
        words = re.sub("[#;]", " ", row.text)  # Both characters are special in Mermaid.
        if row.is_note:
            lines.append(f"    Note over {sender}: {words}")
        else:
            lines.append(f"    {sender}{'-->>' if row.is_reply else '->>'}{receiver}: {words}")
    return "\n".join([*lines, "```"])


def slide(pattern: str) -> str:
    """Draw the same diagram, with the pattern's name for the renderer of the workshop's slides."""
    return diagram(pattern).replace("```mermaid", f"```mermaid {pattern}")


def rows_of(pattern: str, trace: Trace, longest_text: int) -> list[Row]:
    """Return the rows of a run's diagram, in time order."""
    rows = []
    for entry in Record.of(trace.calls).entries:
        if entry.is_routine:
            continue
        # In a Swarm, a name that comes again is the same member, so it gets no number.
        ends = [entry.sender.name, entry.receiver.name] if pattern == "swarm" else names(entry)
        is_note = entry.sender == entry.receiver
        if is_note and entry.kind is Kind.STATUS:
            ends = ["user", "user"]
        is_reply = entry.kind in (Kind.ANSWER, Kind.REPLY)
        rows.append(Row(*ends, label(entry, longest_text), is_reply, is_note))
    return rows


def offline_models(pattern: str) -> tuple[Callable[[str], Model], Trace]:
    """Return the sample's `model_for`, and a new trace that records the models it gives out."""
    sample = sample_of(pattern)
    sample.trace = Trace()
    return sample.model_for, sample.trace


def show(pattern: str, trace: Trace, answer: str) -> None:
    """In a notebook, print the answer and a summary of the run, and then display its diagram."""
    from IPython.display import display  # Only a notebook has IPython.

    trace._end_turn(reply=answer)  # The sample's code may have chosen which text the user gets.
    print(f"Answer: {answer}\n{trace.summary(sample_of(pattern).FACTS)}")
    # A Trace can display itself, but as HTML with a style sheet, which GitHub's viewer removes.
    # The viewer also alters SVG markup, so the picture goes inside an <img>.
    picture = base64.b64encode(svg(rows_of(pattern, trace, 160)).encode()).decode()
    title = f"A sequence diagram of the {pattern} run"
    image = f'<img alt="{title}" src="data:image/svg+xml;base64,{picture}">'
    display({"text/html": image, "text/plain": trace.story()}, raw=True)


def svg(rows: list[Row]) -> str:
    """Draw a sequence diagram, with a vertical line for each agent and time running downwards."""
    lanes = list(dict.fromkeys(name for row in rows for name in (row.sender, row.receiver)))
    spacing = WIDTH // len(lanes)
    x_of = {name: spacing // 2 + spacing * number for number, name in enumerate(lanes)}

    shapes, y = [], 50
    for row in rows:
        start, end = x_of[row.sender], x_of[row.receiver]
        room = 420 if row.is_note else max(abs(end - start) - 2 * MARGIN, 300)
        owner = f"{row.sender}: " if row.is_note and row.sender != "user" else ""
        lines = textwrap.wrap(owner + row.text, int(room / CHARACTER_WIDTH)) or [""]
        shapes.append(_text_box(lines, (start + end) // 2, y, is_shaded=row.is_note))
        y += LINE_HEIGHT * len(lines) + 10
        if not row.is_note:
            shapes.append(_arrow(start, end, y, is_dashed=row.is_reply))
            y += 6
        y += 6

    heads = [
        f'<path d="M{x} 34V{y}" stroke="#c4c9d0"/>'
        f'<rect x="{x - 54}" y="8" width="108" height="26" rx="5" fill="#dce8fa"/>'
        f'<text x="{x}" y="25" font-weight="bold">{escape(name)}</text>'
        for name, x in x_of.items()
    ]
    return (
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{WIDTH}" height="{y + MARGIN}" '
        f'viewBox="0 0 {WIDTH} {y + MARGIN}" font-family="monospace" font-size="11" '
        f'text-anchor="middle"><rect width="100%" height="100%" fill="white"/>'
        f"{''.join(heads + shapes)}</svg>"
    )


def _text_box(lines: list[str], x: int, top: int, *, is_shaded: bool) -> str:
    """Draw lines of text that are centred on `x`, or as near to it as the picture's edges allow."""
    half = int(max(map(len, lines)) * CHARACTER_WIDTH / 2) + 5
    x = min(max(x, half + MARGIN), WIDTH - half - MARGIN)
    box = (
        f'<rect x="{x - half}" y="{top}" width="{2 * half}" height="{LINE_HEIGHT * len(lines) + 5}"'
        f' rx="3" fill="{"#fdf3d0" if is_shaded else "white"}"/>'
    )
    return box + "".join(
        f'<text x="{x}" y="{top + LINE_HEIGHT * number - 1}">{escape(line)}</text>'
        for number, line in enumerate(lines, 1)
    )


def _arrow(start: int, end: int, y: int, *, is_dashed: bool) -> str:
    back = -9 if start < end else 9
    dashes = ' stroke-dasharray="5 4"' if is_dashed else ""
    return (
        f'<path d="M{start} {y}H{end}" stroke="#2f6fd0" stroke-width="1.5"{dashes}/>'
        f'<path d="M{end} {y}l{back} -4v8z" fill="#2f6fd0"/>'
    )
