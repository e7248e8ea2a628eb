"""The form in which a Swarm and a Graph write to their members, for the record to read.

If the SDK changes that form, these readers find nothing. The whole message then counts as the app's
own, apart from what it quotes.
"""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

Span = tuple[int, int]

_TASK, _INPUTS = "Original Task:", "\nInputs from previous nodes:"
_PARENT = re.compile(r"\nFrom (.*):", re.DOTALL)
_OUTPUT = re.compile(r"  - [^:\n]*: ")

_MESSAGE, _REQUEST = "Handoff Message: ", "User Request: "
_BLOCKS_FOLLOW = "Multi-modal task"
_ENDING = "\n\nYou have access to swarm coordination tools"
_OTHERS = "\n\nOther agents available for collaboration:\n"
_SHARED = "\n\nShared knowledge from previous agents:"
_PREVIOUS = "\n\nPrevious agents who worked on this: "
_CONTEXT = re.compile(r"\n• (.*?): (\{.*\})")


@dataclass
class Parent:
    """One parent's output, in a message from a Graph."""

    node: str
    header: int
    """The block that names it."""
    outputs: list[tuple[int, int]] = field(default_factory=list)
    """Each block, and where in it the output starts."""


@dataclass(frozen=True)
class GraphPrompt:
    task: range
    """The blocks that have the Graph's task, and the SDK's words around it."""
    task_starts: int
    """Where in the first of those the task starts."""
    parents: list[Parent]
    end: int
    """The first block after the parents' outputs."""


@dataclass(frozen=True)
class SwarmPrompt:
    """Where the parts of a message from a Swarm are in its one block."""

    message: Span | None
    task: Span | None
    """None where the task is in the blocks that follow."""
    previous: list[str]
    shared: list[tuple[str, Span]]


def graph_prompt(blocks: Sequence[str]) -> GraphPrompt | None:
    """The last match is the innermost Graph's, as a nested Graph's task has its parent's form."""
    inputs = next((n for n in reversed(range(len(blocks))) if blocks[n] == _INPUTS), 0)
    start = next((n for n in range(inputs) if blocks[n].startswith(_TASK)), None)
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
    return GraphPrompt(range(start, inputs + 1), len(_TASK), parents, end)


def parents_in(prompt: Any) -> list[str]:
    """Return the ids of the nodes whose output is in what a Graph gives to a node."""
    blocks = prompt if isinstance(prompt, list) else ()
    found = graph_prompt([block.get("text", "") for block in blocks])
    return [parent.node for parent in found.parents if parent.outputs] if found else []


def swarm_prompt(text: str) -> SwarmPrompt | None:
    """It is read from the end, because the task and the message may hold any text."""
    start = len("Context:\n") if text.startswith("Context:\n") else 0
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
