"""Parses text that the SDK writes, such as the prompt that a Swarm or a Graph gives a member.

A release may reword that text. So each parser is first tried on a sample prompt from the installed
SDK, and raises `SdkChanged` if it gets the sample wrong. Scripts and assertions do not depend on
any wording, and keep working.
"""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cache
from typing import Any

from . import changed, samples

Span = tuple[int, int]

DEFAULT_NAME = "Strands Agents"
OUTPUT_TOOL = "StructuredOutputTool"
"""A marker in the description of the structured-output tool."""
BLOCKED = "Tool call cancelled", "DENIED"
"""How a result starts if a hook or an intervention stopped the call."""

SUMMARISED = "[Summarized"
LEFT_OUT_OF_A_SPAN = "<replaced>"
INTERRUPT_ID = re.compile(r"v1:(?:before_)?tool_call:([^:]+):")
"""Matches an interrupt's id, and captures the id of the interrupted tool use."""

GRAPH_TASK, _INPUTS = "Original Task:", "\nInputs from previous nodes:"
GRAPH_BLOCKS = GRAPH_TASK, _INPUTS, "\nFrom ", "  - "
"""How each block that a Graph writes to a node starts."""
_PARENT = re.compile(r"\nFrom (.*):", re.DOTALL)
_OUTPUT = re.compile(r"  - [^:\n]*: ")

_HEADING = re.compile(r"[A-Z][\w ]{,30}:\n")  # Today it is "Context:".
_MESSAGE, _REQUEST = "Handoff Message: ", "User Request: "
_BLOCKS_FOLLOW = "Multi-modal task"
_ENDING = "\n\nYou have access to swarm coordination tools"
_OTHERS = "\n\nOther agents available for collaboration:\n"
_SHARED = "\n\nShared knowledge from previous agents:"
_PREVIOUS = "\n\nPrevious agents who worked on this: "
_CONTEXT = re.compile(r"\n• (.*?): (\{.*\})")
_MEMBER = re.compile(r"^Agent name: (.+?)\.(?: Agent description: |$)", re.MULTILINE)
_PATH = re.compile(rf"^{_PREVIOUS.lstrip()}(.*)$", re.MULTILINE)


@dataclass
class Parent:
    """One parent's output, in a message from a Graph."""

    node: str
    header: int
    """The index of the block that names the parent."""
    outputs: list[tuple[int, int]] = field(default_factory=list)
    """For each block of output, its index and the offset at which the output starts."""


@dataclass(frozen=True)
class GraphPrompt:
    task: range
    """The blocks that have the Graph's task, and the SDK's words around it."""
    task_starts: int
    """The offset at which the task starts in the first of those blocks."""
    parents: list[Parent]
    end: int
    """The first block after the parents' outputs."""


@dataclass(frozen=True)
class SwarmPrompt:
    """The positions of the parts of a Swarm's prompt, which is a single text block."""

    message: Span | None
    task: Span | None
    """None where the task is in the blocks that follow."""
    previous: list[str]
    shared: list[tuple[str, Span]]


def graph_prompt(blocks: Sequence[str]) -> GraphPrompt | None:
    """Parse a Graph's prompt to a node, or return None if these blocks are not one.

    A nested Graph's task is itself such a prompt, so the last match is the innermost Graph's.
    """
    inputs = next((n for n in reversed(range(len(blocks))) if blocks[n] == _INPUTS), 0)
    start = next((n for n in range(inputs) if blocks[n].startswith(GRAPH_TASK)), None)
    if start is None:
        return None
    parents: list[Parent] = []
    end = inputs + 1
    for text in blocks[end:]:
        if header := _PARENT.fullmatch(text):
            parents.append(Parent(header[1], end))
        elif parents and (label := _OUTPUT.match(text)):
            parents[-1].outputs.append((end, label.end()))
        else:
            break
        end += 1
    return GraphPrompt(range(start, inputs + 1), len(GRAPH_TASK), parents, end)


def parents_in(prompt: Any) -> list[str]:
    """Return the ids of the nodes whose output is in what a Graph gives to a node."""
    blocks = prompt if isinstance(prompt, list) else ()
    found = graph_prompt([block.get("text", "") for block in blocks])
    return [parent.node for parent in found.parents if parent.outputs] if found else []


def swarm_prompt(text: str) -> SwarmPrompt | None:
    """Parse a Swarm's prompt to a member, or return None if this text is not one.

    Parsing starts from the end, because the task and the hand-off message may hold any text.
    """
    start = heading.end() if (heading := _HEADING.match(text)) else 0
    if (end := text.rfind(_ENDING)) < 0 or not text.startswith((_MESSAGE, _REQUEST), start):
        return None
    if (at := text.rfind(_OTHERS, 0, end)) >= 0:
        end = at
    shared = []
    if (at := text.rfind(_SHARED, 0, end)) >= 0 and "\n\n" not in text[at + 2 : end]:
        shared = [(line[1], line.span(2)) for line in _CONTEXT.finditer(text, at, end)]
        end = at
    previous = []
    if (at := text.rfind(_PREVIOUS, 0, end)) >= 0 and "\n" not in text[at + 2 : end]:
        previous = text[at + len(_PREVIOUS) : end].split(" → ")
        end = at
    message = None
    if text.startswith(_MESSAGE, start):
        if (at := text.find(f"\n\n{_REQUEST}", start, end)) < 0:
            return None
        message, start = (start + len(_MESSAGE), at), at + 2
    task = start + len(_REQUEST), end
    return SwarmPrompt(
        message, None if text[task[0] : end] == _BLOCKS_FOLLOW else task, previous, shared
    )


def members_in(prompt: str) -> list[str]:
    """Return the agents that a Swarm offers its member to hand off to."""
    require("swarm")
    return _members_in(prompt)


def _members_in(prompt: str) -> list[str]:
    """Parse the last list of agents. An earlier one would be part of the task or the message."""
    _, heading, listed = prompt.rpartition(_OTHERS)
    return _MEMBER.findall(listed.partition(_ENDING)[0]) if heading else []


def path_in(prompt: str) -> list[str]:
    """Return the members that a Swarm says have run, in order."""
    require("swarm")
    return _path_in(prompt)


def _path_in(prompt: str) -> list[str]:
    paths = _PATH.findall(prompt)
    return paths[-1].split(" → ") if paths else []


def outputs_in(blocks: Sequence[str]) -> dict[str, str]:
    """Return each parent's output in one message from a Graph."""
    require("graph")
    return _outputs_in(blocks)


def _outputs_in(blocks: Sequence[str]) -> dict[str, str]:
    found = graph_prompt(blocks)
    return {
        parent.node: "\n".join(blocks[block][start:].strip() for block, start in parent.outputs)
        for parent in (found.parents if found else ())
    }


def require(*teams: str) -> None:
    """Raise if the installed SDK's "swarm" or "graph" words its messages in an unknown way."""
    for team in teams:
        if team in _READS and not _reads(team, samples.writer_of(team)):
            raise changed(f"the known wording of a {team.title()}'s messages")


@cache
def _reads(team: str, write: Any) -> bool:
    try:
        return _READS[team](write)
    except Exception:  # The SDK has changed how it builds the message.
        return False


def _reads_a_swarm(write: Any) -> bool:
    text = samples.from_a_swarm(write, "TASK")
    found, of_blocks = (
        swarm_prompt(text),
        swarm_prompt(samples.from_a_swarm(write, [{"text": "?"}])),
    )
    if not (found and found.message and found.task and of_blocks and of_blocks.task is None):
        return False
    shared = [(name, text[slice(*span)]) for name, span in found.shared]
    said = text[slice(*found.task)], text[slice(*found.message)], shared
    team = found.previous, _path_in(text), _members_in(text)
    return (said, team) == (
        ("TASK", "MESSAGE", [("a", "{'KEY': 'VALUE'}")]),
        (["a", "b"], ["a", "b"], ["a", "b"]),
    )


def _reads_a_graph(write: Any) -> bool:
    blocks = samples.from_a_graph(write, "TASK", "OUTPUT: MORE")
    found = graph_prompt(blocks)
    has_the_task = found and blocks[found.task[0]][found.task_starts :].strip() == "TASK"
    return bool(has_the_task) and _outputs_in(blocks) == {"a": "OUTPUT: MORE"}


_READS = {"swarm": _reads_a_swarm, "graph": _reads_a_graph}


def check_the_output_tool(agent: Any) -> None:
    """Raise `SdkChanged` if the kit can no longer recognise the structured-output tool."""
    for tool in agent.tool_registry.dynamic_tools.values():
        if (
            tool.tool_type == "structured_output"
            and OUTPUT_TOOL not in tool.tool_spec["description"]
        ):
            raise changed("the known description of the tool for structured output")
