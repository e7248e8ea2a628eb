"""The generated parts of a pattern's page: its sample's key lines, diagram and output."""

import inspect
import re
import subprocess
import sys
from importlib import import_module
from typing import Any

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


def package_of(pattern: str) -> str:
    return f"strands_patterns.{pattern.replace('-', '_')}"


def key_lines(pattern: str) -> str:
    sample = import_module(f"{package_of(pattern)}.minimal")
    functions = (inspect.unwrap(getattr(sample, name)) for name in KEY_FUNCTIONS[pattern])
    return "```py\n" + "\n\n".join(map(inspect.getsource, functions)) + "```"


def output(pattern: str) -> str:
    command = [sys.executable, "-m", package_of(pattern)]
    printed = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    return f"```text\n{printed.strip()}\n```"


def diagram(pattern: str) -> str:
    """Draw the run of the sample's QUESTION, and of its FOLLOW_UP if it has one."""
    sample: Any = import_module(f"{package_of(pattern)}.minimal")
    sample.trace = Trace()
    with sample.trace.tracking():
        if pattern == "single":
            assistant = sample.build_assistant()
            sample.answer(sample.QUESTION, assistant)
            answer = sample.answer(sample.FOLLOW_UP, assistant)
        else:
            answer = sample.answer(sample.QUESTION)
    sample.trace._end_turn(reply=answer)  # The sample's code may have chosen it.
    entries = [entry for entry in Record.of(sample.trace.calls).entries if not entry.is_routine]

    # Unless long labels wrap, they make the diagram so wide that it is too small to read.
    wrap = '%%{init: {"sequence": {"wrap": true, "width": 140}}}%%'
    lines = ["```mermaid", wrap, "sequenceDiagram"]
    for entry in entries:
        ends = [entry.sender.name, entry.receiver.name]
        if pattern != "swarm":  # There, a name that comes again is the same member.
            ends = [name.replace(" #", "_") for name in names(entry)]
        words = re.sub("[#;]", " ", label(entry, 90))  # Mermaid reads these two.
        if entry.sender == entry.receiver:
            lines.append(
                f"    Note over {'user' if entry.kind is Kind.STATUS else ends[0]}: {words}"
            )
        else:
            arrow = "-->>" if entry.kind in (Kind.ANSWER, Kind.REPLY) else "->>"
            lines.append(f"    {arrow.join(ends)}: {words}")
    return "\n".join([*lines, "```"])
