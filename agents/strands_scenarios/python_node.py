"""A Graph node that runs a function and no model."""

from collections.abc import Awaitable, Callable
from typing import Any

from strands.multiagent.base import MultiAgentBase, MultiAgentResult

from strands_team.parts.nodes import inputs_of, outputs
from strands_team.parts.nodes import output_of as output_of


class PythonNode(MultiAgentBase):
    """Calls `function` with its parents' outputs, and passes on the text that it returns."""

    def __init__(self, function: Callable[[list[str]], Awaitable[str]]) -> None:
        super().__init__()
        self.function = function

    async def invoke_async(self, task: Any, *_: Any, **__: Any) -> MultiAgentResult:
        inputs = [text for texts in inputs_of(task).values() for text in texts]
        return outputs([await self.function(inputs)])
