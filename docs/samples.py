"""The generated parts of a pattern's page: its sample's key lines, diagram and output."""

import inspect
import re
import subprocess
import sys
from dataclasses import replace
from importlib import import_module
from typing import Any

from strands_testkit import Trace
from strands_testkit.traces.watching.lines import label, names
from strands_testkit.traces.watching.story import CODE, happenings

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
    *steps, last = happenings(sample.trace.calls)
    if last.text.strip() != answer:  # The sample's code chose the answer, which no trace records.
        steps.append(replace(last, receiver=CODE))
        last = replace(last, sender=CODE, text=answer)

    # Unless long labels wrap, they make the diagram so wide that it is too small to read.
    wrap = '%%{init: {"sequence": {"wrap": true, "width": 140}}}%%'
    lines = ["```mermaid", wrap, "sequenceDiagram"]
    for one in (*steps, last):
        ends = [one.sender, one.receiver]
        if pattern != "swarm":  # There, a name that comes again is the same member.
            ends = [name.replace(" #", "_") for name in names(one)]
        arrow = "-->>" if one.kind == "answers" else "->>"
        words = re.sub("[#;]", " ", label(one, 90))  # Mermaid reads these two.
        lines.append(f"    {arrow.join(ends)}: {words}")
    return "\n".join([*lines, "```"])
