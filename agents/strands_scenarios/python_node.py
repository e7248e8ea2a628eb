"""A Graph node that runs a function and no model."""

from collections.abc import Awaitable, Callable
from typing import Any

from strands.agent import AgentResult
from strands.multiagent.base import MultiAgentBase, MultiAgentResult, NodeResult, Status
from strands.telemetry.metrics import EventLoopMetrics

_PARENT_OUTPUT = "  - Agent: "  # How a Graph introduces each parent's output.


class PythonNode(MultiAgentBase):
    """Calls `function` with its parents' outputs, and passes on the text that it returns."""

    def __init__(self, function: Callable[[list[str]], Awaitable[str]]) -> None:
        super().__init__()
        self.function = function

    async def invoke_async(self, task: Any, *_: Any, **__: Any) -> MultiAgentResult:
        blocks = [] if isinstance(task, str) else [block.get("text", "") for block in task]
        inputs = [b.removeprefix(_PARENT_OUTPUT) for b in blocks if b.startswith(_PARENT_OUTPUT)]
        text = await self.function(inputs)
        # A Graph passes on only what is wrapped as an AgentResult.
        message: Any = {"role": "assistant", "content": [{"text": text}]}
        result = NodeResult(AgentResult("end_turn", message, EventLoopMetrics(), {}))
        return MultiAgentResult(Status.COMPLETED, {"output": result})


def output_of(node: NodeResult) -> str:
    """The text that a finished node passes on."""
    return "".join(str(result) for result in node.get_agent_results()).strip()
