"""A Graph node that runs a Python function in place of an agent."""

from collections.abc import Awaitable, Callable
from typing import Any

from strands.agent import AgentResult
from strands.multiagent.base import MultiAgentBase, MultiAgentResult, NodeResult, Status
from strands.telemetry.metrics import EventLoopMetrics

from strands_team.teams import output_of as output_of

_OUTPUT = "  - Agent: "  # A Graph puts this before each parent's output in a node's input.


class PythonNode(MultiAgentBase):
    """Calls `function` with its parents' outputs, and passes on the text that it returns."""

    def __init__(self, function: Callable[[list[str]], Awaitable[str]]) -> None:
        super().__init__()
        self.function = function

    async def invoke_async(self, task: Any, *_: Any, **__: Any) -> MultiAgentResult:
        texts = [] if isinstance(task, str) else [block.get("text", "") for block in task[1:]]
        inputs = [text.removeprefix(_OUTPUT) for text in texts if text.startswith(_OUTPUT)]
        message: Any = {"role": "assistant", "content": [{"text": await self.function(inputs)}]}
        # A Graph passes a node's output on only if it is an AgentResult.
        output = NodeResult(AgentResult("end_turn", message, EventLoopMetrics(), {}))
        return MultiAgentResult(Status.COMPLETED, {"0": output})
