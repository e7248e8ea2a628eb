"""The SDK's own words that the kit reads, such as what a Swarm or a Graph writes to its members.

A release may reword them. So in a live run each such message is held against what its team is known
to contain. After one that does not fit, whatever depends on that wording raises `SdkChanged`.
Scripts and assertions do not depend on it, and go on working.
"""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal

from strands.multiagent import Swarm
from strands.multiagent.graph import Graph

from . import changed

Span = tuple[int, int]

Form = Literal["swarm", "graph"]

DEFAULT_NAME = "Strands Agents"
OUTPUT_TOOL = "StructuredOutputTool"
"""It is in the description of the tool for structured output."""
BLOCKED = "Tool call cancelled", "DENIED"
"""How a result starts if a hook or an intervention stopped the call."""

GRAPH_TASK, _INPUTS = "Original Task:", "\nInputs from previous nodes:"
GRAPH_BLOCKS = GRAPH_TASK, _INPUTS, "\nFrom ", "  - "
"""How each block that a Graph writes to a node starts."""
_PARENT = re.compile(r"\nFrom (.*):", re.DOTALL)
_OUTPUT = re.compile(r"  - [^:\n]*: ")

_MESSAGE, _REQUEST = "Handoff Message: ", "User Request: "
_BLOCKS_FOLLOW = "Multi-modal task"
_ENDING = "\n\nYou have access to swarm coordination tools"
_OTHERS = "\n\nOther agents available for collaboration:\n"
_SHARED = "\n\nShared knowledge from previous agents:"
_PREVIOUS = "\n\nPrevious agents who worked on this: "
_CONTEXT = re.compile(r"\n• (.*?): (\{.*\})")
_MEMBER = re.compile(r"^Agent name: (.+?)\.(?: Agent description: |$)", re.MULTILINE)
_PATH = re.compile(rf"^{_PREVIOUS.lstrip()}(.*)$", re.MULTILINE)

_NEEDS: dict[Form, str] = {
    "swarm": "the known wording of a Swarm's message to its members",
    "graph": "the known wording of a Graph's message to its nodes",
}
_reworded: set[Form] = set()
"""What the installed SDK has been seen to word differently."""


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


def members_in(prompt: str) -> list[str]:
    """Return the agents that a Swarm offers its member to hand off to."""
    require("swarm")
    return list(dict.fromkeys(_MEMBER.findall(prompt)))


def path_in(prompt: str) -> list[str]:
    """Return the members that a Swarm says have run, in order."""
    require("swarm")
    paths = _PATH.findall(prompt)
    return paths[-1].split(" → ") if paths else []


def outputs_in(blocks: Sequence[str]) -> dict[str, str]:
    """Return each parent's output in one message from a Graph."""
    require("graph")
    found = graph_prompt(blocks)
    return {
        parent.node: "\n".join(blocks[block][start:].strip() for block, start in parent.outputs)
        for parent in (found.parents if found else ())
    }


def require(*forms: str) -> None:
    """Raise if the installed SDK has been seen to word one of these differently."""
    for form in _reworded:
        if form in forms:
            raise changed(_NEEDS[form])


def check_a_swarms_message(swarm: Swarm, member: str, prompt: Any) -> None:
    texts = _texts_in(prompt)
    if type(swarm) is not Swarm or not texts:  # A subclass may write its own.
        return
    text, found = next(((t, p) for t in texts if (p := swarm_prompt(t))), ("", None))
    path = " → ".join(node.node_id for node in swarm.state.node_history)
    others = {name for name in swarm.nodes if name != member and "\n" not in name}
    fits = (
        found
        and others <= set(_MEMBER.findall(text))
        and (not path or " → ".join(found.previous) == path)
        and (found.shared or not any(swarm.shared_context.context.values()))
    )
    if not fits:
        _reworded.add("swarm")


def check_a_graphs_message(graph: Graph, prompt: Any, outputs: Iterable[str | None]) -> None:
    """For a message in which no parent was found. `outputs` are those of the node's parents."""
    task = graph.state.task
    texts, own = _texts_in(prompt), [task] if isinstance(task, str) else _texts_in(task)
    if type(graph) is Graph and texts[len(texts) - len(own) :] != own:
        added = "\n".join(text for text in texts if text not in own)
        if any(output and output in added for output in outputs):
            _reworded.add("graph")


def check_the_output_tool(agent: Any) -> None:
    """Raise at once, as no reply could be right."""
    for tool in agent.tool_registry.dynamic_tools.values():
        if (
            tool.tool_type == "structured_output"
            and OUTPUT_TOOL not in tool.tool_spec["description"]
        ):
            raise changed("the known description of the tool for structured output")


def _texts_in(prompt: Any) -> list[str]:
    if isinstance(prompt, str):
        return [prompt]
    return [block["text"] for block in prompt or () if "text" in block]
