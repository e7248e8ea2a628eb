"""What a Graph's node is given, and what it gives."""

from collections.abc import Iterable
from typing import Any

from strands.agent import AgentResult
from strands.multiagent.base import MultiAgentResult, NodeResult, Status
from strands.telemetry.metrics import EventLoopMetrics

_FROM, _OUTPUT = "\nFrom ", "  - Agent: "  # How a Graph introduces a parent, and its output.


def inputs_of(task: Any) -> dict[str, list[str]]:
    """The outputs of each parent, from what a Graph gives a node."""
    inputs: dict[str, list[str]] = {}
    parent = ""
    for text in () if isinstance(task, str) else (block.get("text", "") for block in task[1:]):
        if text.startswith(_FROM):
            parent = text.removeprefix(_FROM).removesuffix(":")
        elif text.startswith(_OUTPUT):
            inputs.setdefault(parent, []).append(text.removeprefix(_OUTPUT))
    return inputs


def outputs(texts: Iterable[str]) -> MultiAgentResult:
    """The result of a node that is no agent. A Graph passes on only an AgentResult."""
    results = {}
    for number, text in enumerate(texts):
        message: Any = {"role": "assistant", "content": [{"text": text}]}
        results[str(number)] = NodeResult(AgentResult("end_turn", message, EventLoopMetrics(), {}))
    return MultiAgentResult(Status.COMPLETED, results)


def output_of(node: NodeResult) -> str:
    """The text that a finished node passes on."""
    return "\n".join(str(result).strip() for result in node.get_agent_results())
